BENCHES += bench-windows
BENCH_DEVICES ?= scalar cpu

$(BUILD)/bench/windows: $(BUILD)/obj/tools/bench/windows.o $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

.PHONY: bench-windows
bench-windows: $(BUILD)/bench/windows
	@$< $(BENCH_DEVICES)
