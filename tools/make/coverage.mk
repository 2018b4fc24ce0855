# The share of lines in each folder's C files that the unit and command tests run. A process that a
# test kills leaves no counts. $(BUILD)/coverage/lines.txt has each file's share.
GCOV ?= gcov
# These inspect or link the objects of the build, to which gcov adds symbols of its own.
COVERAGE_PYTEST_ARGS ?= tests $(patsubst %,--ignore tests/cli/test_%.py,layers install python_install)
COVERED = BUILD=$(BUILD)/coverage CFLAGS='-Og --coverage -Wno-maybe-uninitialized'

.PHONY: coverage coverage-report
coverage:
	@sh tools/setup.sh build run test
	@rm -f $(call files,$(BUILD)/coverage,*.gcda)
	@$(MAKE) $(PARALLEL) $(COVERED) setup-python $(TEST_NEEDS) test-unit
	@$(MAKE) $(COVERED) PYTEST_ARGS='$(COVERAGE_PYTEST_ARGS)' test-python
	@$(MAKE) coverage-report

coverage-report:
	@$(GCOV) --no-output $(call files,$(addprefix $(BUILD)/coverage/obj/,engine feeds tools/jobs tools/report tools/cli),*.gcno) \
	    > $(BUILD)/coverage/lines.txt 2>/dev/null
	@awk -F "[':% ]+" '/^File/ { file = $$2 } \
	    /^Lines/ && file ~ /\.c$$/ { \
	        split(file, path, "/"); folder = path[1] (path[3] ? "/" path[2] : ""); file = ""; \
	        run[folder] += $$3 * $$5; all[folder] += $$5; run["total"] += $$3 * $$5; all["total"] += $$5 } \
	    END { for (f in all) printf "%-16s %5.1f%% of %d lines\n", f, run[f] / all[f], all[f] }' \
	    $(BUILD)/coverage/lines.txt | sort
