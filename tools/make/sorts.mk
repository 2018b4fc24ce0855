OCLGRIND_TESTS += test_sorts test_sections test_histograms

# The serial ranks and aggregates are written for the vectoriser.
ifneq ($(filter -O2,$(CFLAGS)),)
$(call objects,engine/section/stretches.c): override CFLAGS += -O3
endif
