# Whole processes. Add `large` on a machine with many cores and 100 GB of memory for the peers.
BENCHES += bench-jobs
BENCH_JOBS ?= small growth

.PHONY: bench-jobs
bench-jobs: $(BUILD)/tickrank setup-python
	@$(PIP_INSTALL) adbc-driver-sqlite pyarrow
	@for part in $(BENCH_JOBS); do $(PYTHON) tools/bench/jobs/jobs.py $< $$part || exit; done
