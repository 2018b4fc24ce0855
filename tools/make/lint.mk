SOURCE_FOLDERS := engine feeds kernels tests tools
LINT_SOURCES := $(call files,$(SOURCE_FOLDERS),*.c)
FORMATTED := $(LINT_SOURCES) $(call files,$(SOURCE_FOLDERS),*.h) $(call files,kernels,*.cl)
TIDY_RUNS := $(LINT_SOURCES:%=tidy/%)

.PHONY: lint lint-format lint-python format $(TIDY_RUNS)
lint:
	@sh tools/setup.sh build test lint
	@$(MAKE) $(PARALLEL) --keep-going lint-format lint-python $(TIDY_RUNS)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

# It counts the warnings that it hides in system headers, so a pass prints nothing.
$(TIDY_RUNS): tidy/%:
	@said=$$(clang-tidy --quiet $* -- $(LANGUAGE) $(DEFINES) -Iengine $(CPPFLAGS) 2>&1) || \
	    { printf '%s\n' "$$said"; exit 1; }

lint-python: setup-python
	@$(PYTHON) -m ruff check --quiet .
	@$(PYTHON) -m ruff format --quiet --diff tests tools
	@$(if $(call files,tools,*.py),$(PYTHON) -m mypy tools)

format: setup-python
	@sh tools/setup.sh lint
	clang-format -i $(FORMATTED)
	$(PYTHON) -m ruff format tests tools
