# Fuzzes each parser for FUZZ_SECONDS. A finding is saved in $(BUILD)/fuzz; to see it again, run
# TICKRANK_FUZZ=TARGET $(BUILD)/fuzz/fuzzer FILE.
FUZZ_TARGETS ?= files decimals times formulas wire state archive journal
FUZZ_SECONDS ?= 60
FUZZ_OPTIONS ?= -max_total_time=$(FUZZ_SECONDS)
FUZZ_BUILD ?= $(BUILD)/fuzz
FUZZ_LEVEL ?= -O1
FUZZ_FLAGS := $(FUZZ_LEVEL) -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined \
    -fno-sanitize-recover=all -Wno-missing-field-initializers
FUZZ_CC ?= clang

$(BUILD)/fuzzer: $(call objects,$(call files,tests/fuzz,*.c)) $(ARCHIVE)
	$(LINK) -fsanitize=fuzzer -Wl,--wrap=XXH3_64bits $^ $(LDLIBS)

.PHONY: fuzz fuzz-short
fuzz:
	@sh tools/setup.sh build fuzz
	@$(MAKE) $(PARALLEL) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' CFLAGS='$(FUZZ_FLAGS)' \
	    $(FUZZ_TARGETS:%=fuzz-target/%)

# The same inputs every time, from the seeds alone. They are too few to repay optimising.
fuzz-short:
	@rm -rf $(BUILD)/fuzz-short/corpus
	@$(MAKE) fuzz FUZZ_BUILD=$(BUILD)/fuzz-short FUZZ_LEVEL=-O0 FUZZ_OPTIONS='-seed=1 -runs=1500'

fuzz-target/files: FUZZ_SEEDS := tests/cases
fuzz-target/%: $(BUILD)/fuzzer
	@mkdir -p $(BUILD)/corpus/$*
	@TICKRANK_FUZZ=$* $< $(BUILD)/corpus/$*/ $(FUZZ_SEEDS) $(FUZZ_OPTIONS) -max_len=4096 \
	    -timeout=30 -artifact_prefix=$(BUILD)/$*- > $(BUILD)/$*.log 2>&1 || \
	    { tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"
