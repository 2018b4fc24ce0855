BENCHES += bench-read

$(BUILD)/bench/read: $(call objects,tools/bench/read.c) $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

.PHONY: bench-read
bench-read: $(BUILD)/bench/read $(BUILD)/tickrank setup-python
	@$(PYTHON) tools/bench/read.py $(BUILD)/tickrank $<
