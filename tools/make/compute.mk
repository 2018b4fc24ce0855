OCLGRIND_TESTS += test_promises test_strategies

# The scalar device's operators, ranks and aggregates are written for the vectoriser.
ifneq ($(filter -O2,$(CFLAGS)),)
$(call objects,engine/formula/operators.c engine/cross_section/cpu.c): override CFLAGS += -O3
endif
