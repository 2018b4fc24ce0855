# The benchmarks run one at a time, so as not to share cores.
BENCHES := $(addprefix bench-,formulas jobs live market python read research sorts store stream sweep windows)
# Whole processes. Add `large` on a machine with many cores and 100 GB of memory for the peers.
BENCH_JOBS ?= small growth
# Of the whole commands. 1 suits 16 cores and takes 5 GB in TMPDIR; `1 10` shows how they grow.
BENCH_SCALES ?= 0.1
BENCH_DEVICES ?= scalar cpu
LIVE_DEVICE ?= auto
NVCC ?= nvcc
NVCC_ARCH ?= native
TABLES := $(BUILD)/bench/tables.md

.PHONY: bench bench-chart $(BENCHES)
bench:
	@sh tools/setup.sh build run
	@$(MAKE) $(PARALLEL) setup-python all
	@mkdir -p $(BUILD)/bench
	@bash -o pipefail -c "$(MAKE) -j1 $(BENCHES) | grep --line-buffered -Ev '^(CC|LD) ' | tee $(TABLES)"
	@$(PYTHON) tools/bench/chart.py $(TABLES) > $(TABLES:.md=.svg)
	@echo "Wrote $(TABLES) and $(TABLES:.md=.svg)."

bench-chart: setup-python
	$(PYTHON) tools/bench/chart.py docs/performance.md > docs/performance.svg

bench_objects = $(1:%=$(BUILD)/obj/tools/bench/%.o)
SORTS_GPU_OBJECTS := $(call bench_objects,sorts/gpu sorts/ranks sorts/sorts sorts/profiles)
$(SORTS_GPU_OBJECTS) $(call bench_objects,formulas/timer): private LANGUAGE += -fopenmp

$(BUILD)/bench/%: $(call bench_objects,%) $(ARCHIVE)
	$(LINK) $^ $(LDLIBS)

$(BUILD)/bench/live: $(call bench_objects,live browsers) $(ARCHIVE)
	$(LINK) $^ $(LDLIBS)

$(BUILD)/bench/libtimer.so: $(call bench_objects,formulas/timer) $(ARCHIVE)
	$(LINK) -shared -fopenmp $^ -lOpenCL -lxxhash -lm

$(BUILD)/bench/rank_file: $(call bench_objects,sorts/rank_file sorts/time_ranks) $(ARCHIVE)
	$(LINK) $^ $(LDLIBS)

$(call bench_objects,sorts/cub): tools/bench/sorts/cub.cu tools/bench/sorts/cub.h
	@mkdir -p $(@D)
	$(NVCC) -O3 -std=c++17 --expt-relaxed-constexpr -arch=$(NVCC_ARCH) -I. -c -o $@ $<

$(BUILD)/bench/sorts_gpu: $(SORTS_GPU_OBJECTS) $(call bench_objects,sorts/time_ranks sorts/cub) $(ARCHIVE)
	@mkdir -p $(@D)
	$(NVCC) -arch=$(NVCC_ARCH) -Xcompiler -fopenmp -o $@ $^ -lOpenCL -lxxhash

# Formulas beside TA-Lib and KunQuant and, given an NVIDIA GPU and PyTorch, beside those.
bench-formulas: export TICKRANK_TIMER := $(abspath $(BUILD)/bench/libtimer.so)
bench-formulas: $(BUILD)/tickrank $(BUILD)/bench/libtimer.so setup-python
	@$(PYTHON) tools/bench/formulas/cpu.py
	@$(PYTHON) tools/bench/formulas/loops.py scalar cpu
	@if nvidia-smi -L >/dev/null 2>&1; then \
	    $(PIP_INSTALL) torch && $(PYTHON) tools/bench/formulas/gpu.py && \
	    $(PYTHON) tools/bench/formulas/loops.py gpu; \
	else echo "Skipped the formulas beside PyTorch: they need an NVIDIA GPU."; fi

bench-jobs: $(BUILD)/tickrank setup-python
	@$(PIP_INSTALL) adbc-driver-sqlite pyarrow
	@$(PYTHON) tools/bench/jobs/commands.py $< --scale $(BENCH_SCALES)
	@for part in $(BENCH_JOBS); do $(PYTHON) tools/bench/jobs/jobs.py $< $$part || exit; done
	@$(PYTHON) tools/bench/jobs/reducers.py $<
	@$(PYTHON) tools/bench/jobs/join.py $<

# Its journals and databases take up to 3 GB while it runs.
bench-live: $(BUILD)/bench/live $(BUILD)/tickrank
	@mkdir -p $(BUILD)/bench/live-files
	@$^ $(BUILD)/bench/live-files $(LIVE_DEVICE); status=$$?; \
	    rm -rf $(BUILD)/bench/live-files; exit $$status

bench-market: setup-python python
	@PYTHONPATH=$(BUILD)/python $(PYTHON) tools/bench/market.py

bench-python: setup-python python
	@PYTHONPATH=$(BUILD)/python $(PYTHON) tools/bench/frames.py

bench-read: $(BUILD)/bench/read $(BUILD)/tickrank setup-python
	@$(PYTHON) tools/bench/read.py $(BUILD)/tickrank $<

# A league beside Polars and, given an NVIDIA GPU, a search beside PyTorch.
bench-research: $(BUILD)/tickrank setup-python
	@$(PYTHON) tools/bench/research/league_polars.py $<
	@if nvidia-smi -L >/dev/null 2>&1; then \
	    $(PIP_INSTALL) torch && $(PYTHON) tools/bench/research/search_torch.py $<; \
	else echo "Skipped the search beside PyTorch: it needs an NVIDIA GPU."; fi

# Ranks beside NumPy and, given nvcc and an NVIDIA GPU, ranks, sorts and profiles beside CUB.
bench-sorts: $(BUILD)/bench/rank_file setup-python
	@$(PYTHON) tools/bench/sorts/cpu.py $<
	@if command -v $(NVCC) >/dev/null && nvidia-smi -L >/dev/null 2>&1; then \
	    $(MAKE) -s $(BUILD)/bench/sorts_gpu >&2 && $(BUILD)/bench/sorts_gpu; \
	else echo "Skipped the sorts beside CUB: they need nvcc and an NVIDIA GPU."; fi

bench-store: $(BUILD)/bench/store $(BUILD)/tickrank setup-python
	@$< $(BUILD)/bench/store.db
	@$(PYTHON) tools/bench/store.py $(BUILD)/tickrank

CSP := $(BUILD)/bench/csp
bench-stream: $(BUILD)/tickrank setup-python python
	@$(if $(INSTALLS),$(SYSTEM_PYTHON) -m venv $(CSP) && $(CSP)/bin/pip install --quiet csp)
	@if [ -d $(CSP) ]; then \
	    PYTHONPATH=$(BUILD)/python $(PYTHON) tools/bench/stream/race.py $< $(CSP)/bin/python; \
	else echo "Skipped the stream beside csp, which SETUP=yes installs."; fi

bench-sweep: setup-python all $(BUILD)/bench/sweep
	@$(PYTHON) tools/bench/sweep_vectorbt.py $(BUILD)/tickrank
	@$(PYTHON) tools/bench/sweep_torch.py $(BUILD)/bench/sweep
	@$(PIP_INSTALL) raptorbt && $(PYTHON) tools/bench/sweep_trades.py $(BUILD)/tickrank

bench-windows: $(BUILD)/bench/windows
	@$< $(BENCH_DEVICES)
