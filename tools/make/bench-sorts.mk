# Ranks beside NumPy and, given nvcc and an NVIDIA GPU, ranks, sorts and profiles beside CUB.
BENCHES += bench-sorts
NVCC ?= nvcc
NVCC_ARCH ?= native
sorts_bench = $(call objects,$(addprefix tools/bench/sorts/,$(1)))
SORTS_GPU_OBJECTS := $(call sorts_bench,gpu.c ranks.c sorts.c profiles.c)

$(SORTS_GPU_OBJECTS): private LANGUAGE += -fopenmp

$(BUILD)/bench/rank_file: $(call sorts_bench,rank_file.c time_ranks.c) $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/obj/tools/bench/sorts/cub.o: tools/bench/sorts/cub.cu tools/bench/sorts/cub.h
	@mkdir -p $(@D)
	$(NVCC) -O3 -std=c++17 --expt-relaxed-constexpr -arch=$(NVCC_ARCH) -I. -c -o $@ $<

$(BUILD)/bench/sorts_gpu: $(SORTS_GPU_OBJECTS) $(call sorts_bench,time_ranks.c) \
    $(BUILD)/obj/tools/bench/sorts/cub.o $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	$(NVCC) -arch=$(NVCC_ARCH) -Xcompiler -fopenmp -o $@ $^ -lOpenCL -lxxhash

.PHONY: bench-sorts
bench-sorts: $(BUILD)/bench/rank_file setup-python
	@$(PYTHON) tools/bench/sorts/cpu.py $<
	@if command -v $(NVCC) >/dev/null && nvidia-smi -L >/dev/null 2>&1; then \
	    $(MAKE) -s $(BUILD)/bench/sorts_gpu >&2 && $(BUILD)/bench/sorts_gpu; \
	else echo "Skipped the sorts beside CUB: they need nvcc and an NVIDIA GPU."; fi
