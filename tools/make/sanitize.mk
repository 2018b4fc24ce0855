# The unit tests and the acceptance cases under AddressSanitizer and UndefinedBehaviorSanitizer.
SANITIZE_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
    -fno-sanitize-recover=all
SANITIZE_PYTEST_ARGS ?= tests/cli/test_cases.py
SANITIZED = BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_FLAGS)'

# A finding must not exit with 1, which tests take for a refusal of bad input.
sanitize: export ASAN_OPTIONS := exitcode=99
sanitize: export UBSAN_OPTIONS := exitcode=99:print_stacktrace=1
sanitize: export LSAN_OPTIONS := suppressions=$(CURDIR)/tests/driver-leaks.txt:print_suppressions=0

.PHONY: sanitize
sanitize:
	@sh tools/setup.sh build run test
	@$(MAKE) $(PARALLEL) $(SANITIZED) setup-python $(BUILD)/sanitize/tickrank test-unit
	@$(MAKE) $(SANITIZED) TEST_NEEDS= PYTEST_ARGS='$(SANITIZE_PYTEST_ARGS)' test-python
