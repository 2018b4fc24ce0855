# Each tests/unit/test_*.c is a cmocka program; the other C files there support them all.
UNIT_SOURCES := $(call files,tests/unit,test_*.c)
UNIT_SUPPORT := $(call objects,$(filter-out $(UNIT_SOURCES),$(call files,tests/unit,*.c)))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(UNIT_SOURCES))

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(ARCHIVE)
	$(LINK) $^ -lcmocka $(LDLIBS)

UNIT_RUNS := $(UNIT_TESTS:=.run)
PYTEST_ARGS ?= tests
TEST_NEEDS := all manuals python

.PHONY: test test-unit test-python $(UNIT_RUNS)
test:
	@sh tools/setup.sh build run deb test
	@$(MAKE) $(PARALLEL) setup-python $(TEST_NEEDS) test-unit test-oclgrind
	@$(MAKE) test-python

test-unit: $(UNIT_RUNS)
$(UNIT_RUNS): %.run: %
	@$< 2>&1

test-python: setup-python $(TEST_NEEDS)
	TICKRANK_BIN=$(BUILD)/tickrank $(PYTHON) -m pytest -n $(JOBS) --dist worksteal $(PYTEST_ARGS)
