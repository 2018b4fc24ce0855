# Each bench-NAME.mk adds its target to BENCHES. They run one at a time, so as not to share cores.
TABLES := $(BUILD)/bench/tables.md

.PHONY: bench bench-chart
bench:
	@sh tools/setup.sh build run
	@$(MAKE) $(PARALLEL) setup-python all
	@mkdir -p $(BUILD)/bench
	@bash -o pipefail -c "$(MAKE) -j1 $(BENCHES) | grep --line-buffered -Ev '^(CC|LD) ' | tee $(TABLES)"
	@$(PYTHON) tools/bench/chart.py $(TABLES) > $(TABLES:.md=.svg)
	@echo "Wrote $(TABLES) and $(TABLES:.md=.svg)."

bench-chart: setup-python
	$(PYTHON) tools/bench/chart.py docs/performance.md > docs/performance.svg
