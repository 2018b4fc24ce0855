BENCHES += bench-sweep

$(BUILD)/bench/sweep: $(BUILD)/obj/tools/bench/sweep.o $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

.PHONY: bench-sweep
bench-sweep: setup-python all $(BUILD)/bench/sweep
	@$(PYTHON) tools/bench/sweep_vectorbt.py $(BUILD)/tickrank
	@$(PYTHON) tools/bench/sweep_torch.py $(BUILD)/bench/sweep
