# Runs unit tests on Oclgrind's simulated device, which reports data races and bad accesses.
# Another .mk adds a program with `OCLGRIND_TESTS += test_name`.
OCLGRIND = oclgrind --data-races --check-api

.PHONY: test-oclgrind
.SECONDEXPANSION:
test-oclgrind: $$(addprefix $(BUILD)/tests/,$$(OCLGRIND_TESTS))
	@set -e; for program in $^; do \
	    TICKRANK_TEST_DEVICES=0 TICKRANK_TEST_SMALL=1 $(OCLGRIND) --log $$program.log $$program; \
	    if [ -s $$program.log ]; then head -n 60 $$program.log; exit 1; fi; \
	done
