BENCHES += bench-live
LIVE_DEVICE ?= auto

$(BUILD)/bench/live: $(BUILD)/obj/tools/bench/live.o $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

# Its journals and databases take up to 3 GB while it runs.
.PHONY: bench-live
bench-live: $(BUILD)/bench/live $(BUILD)/tickrank
	@mkdir -p $(BUILD)/bench/live-files
	@$^ $(BUILD)/bench/live-files $(LIVE_DEVICE); status=$$?; \
	    rm -rf $(BUILD)/bench/live-files; exit $$status
