BENCHES += bench-store

$(BUILD)/bench/store: $(call objects,tools/bench/store.c) $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

.PHONY: bench-store
bench-store: $(BUILD)/bench/store $(BUILD)/tickrank setup-python
	@$< $(BUILD)/bench/store.db
	@$(PYTHON) tools/bench/store.py $(BUILD)/tickrank
