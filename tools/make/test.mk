# Each tests/unit/test_*.c is a cmocka program; the other C files there support them all.
UNIT_SOURCES := $(call files,tests/unit,test_*.c)
UNIT_SUPPORT := $(call objects,$(filter-out $(UNIT_SOURCES),$(call files,tests/unit,*.c)))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(UNIT_SOURCES))

$(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o $(UNIT_SUPPORT) $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -lcmocka $(LDLIBS)

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@set -e; for program in $^; do $$program; done
