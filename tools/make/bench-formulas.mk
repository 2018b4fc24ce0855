# Formulas beside TA-Lib and KunQuant and, given an NVIDIA GPU and PyTorch, beside those.
BENCHES += bench-formulas
TIMER_OBJECT := $(call objects,tools/bench/formulas/timer.c)

$(TIMER_OBJECT): private LANGUAGE += -fopenmp

$(BUILD)/bench/libtimer.so: $(TIMER_OBJECT) $(BUILD)/libtickrank.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -fopenmp -o $@ $^ -lOpenCL -lxxhash -lm

.PHONY: bench-formulas
bench-formulas: export TICKRANK_TIMER := $(abspath $(BUILD)/bench/libtimer.so)
bench-formulas: $(BUILD)/bench/libtimer.so setup-python
	@$(PYTHON) tools/bench/formulas/cpu.py
	@if nvidia-smi -L >/dev/null 2>&1; then \
	    $(PIP_INSTALL) torch && $(PYTHON) tools/bench/formulas/gpu.py; \
	else echo "Skipped the formulas beside PyTorch: they need an NVIDIA GPU."; fi
