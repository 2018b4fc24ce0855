SOURCE_FOLDERS := engine feeds kernels tests tools
LINT_SOURCES := $(call files,$(SOURCE_FOLDERS),*.c)
FORMATTED := $(LINT_SOURCES) $(call files,$(SOURCE_FOLDERS),*.h) $(call files,kernels,*.cl)
TIDY_RUNS := $(LINT_SOURCES:%=tidy/%)
# One at a time, since scripts import their neighbours by names that other folders use too.
TYPED_FOLDERS := $(sort $(dir $(call files,tools,*.py)))

# How far the analyser follows a function's paths. Its own default, 225000, takes four times as long.
TIDY_NODES ?= 30000
TIDY_FLAGS = $(LANGUAGE) $(DEFINES) -Iengine -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)

.PHONY: lint lint-c lint-format lint-python format $(TIDY_RUNS)
lint: lint-python lint-c

lint-c:
	@sh tools/setup.sh build test lint
	@$(MAKE) $(PARALLEL) --keep-going lint-format $(TIDY_RUNS)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

# It counts the warnings that it hides in system headers, so a pass prints nothing.
$(TIDY_RUNS): tidy/%:
	@said=$$(clang-tidy --quiet $* -- $(TIDY_FLAGS) $(CPPFLAGS) 2>&1) || \
	    { printf '%s\n' "$$said"; exit 1; }

lint-python: setup-python
	@$(PYTHON) -m ruff check --quiet .
	@$(PYTHON) -m ruff format --quiet --diff tests tools
	@set -e; for folder in $(TYPED_FOLDERS); do \
	    $(PYTHON) -m mypy --cache-dir $(BUILD)/mypy $$folder*.py; \
	done

format: setup-python
	@sh tools/setup.sh lint
	clang-format -i $(FORMATTED)
	$(PYTHON) -m ruff format tests tools
