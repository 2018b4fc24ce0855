# Runs unit tests on Oclgrind's simulated device, which reports data races and bad accesses.
# Another .mk adds a program with `OCLGRIND_TESTS += test_name`.
# It cannot run what its compiler makes of `restrict` in an inlined function.
OCLGRIND = oclgrind --data-races --check-api --build-options -Drestrict=

.PHONY: test-oclgrind
.SECONDEXPANSION:
test-oclgrind: $$(patsubst %,$(BUILD)/tests/%.oclgrind,$$(OCLGRIND_TESTS))

# With no cache folder, each program is built with the options given here.
$(BUILD)/tests/%.oclgrind: $(BUILD)/tests/%
	@XDG_CACHE_HOME=/dev/null TICKRANK_TEST_DEVICES=0 TICKRANK_TEST_SMALL=1 \
	    $(OCLGRIND) --log $<.log $< 2>&1
	@if [ -s $<.log ]; then head -n 60 $<.log; exit 1; fi
