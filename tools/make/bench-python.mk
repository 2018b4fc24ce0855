BENCHES += bench-python

.PHONY: bench-python
bench-python: setup-python python
	@PYTHONPATH=$(BUILD)/python $(PYTHON) tools/bench/frames.py
