# Installs what is missing, unless SETUP=no: system packages, and Python's in a venv.
export SETUP ?= yes
VENV ?= build/venv
# Debian's Python can load SQLite extensions, which many other builds cannot.
SYSTEM_PYTHON = $(firstword $(wildcard /usr/bin/python3) python3)
PYTHON ?= $(if $(filter no,$(SETUP)),python3,$(VENV)/bin/python)
# pip compiles nothing, so each module must keep its bytecode when it is first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup setup-system setup-python
setup: setup-system
	@$(MAKE) setup-python

setup-system:
	@sh tools/setup.sh build run deb test lint fuzz

# A PYTHON of the user's own is left as it is.
setup-python: $(if $(filter $(VENV)/bin/python,$(PYTHON)),$(VENV)/installed)

$(VENV)/installed: tests/requirements.txt
	@sh tools/setup.sh test
	$(SYSTEM_PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --no-compile -r $<
	@touch $@

$(BUILD)/set-up: tools/packages.txt
	@sh tools/setup.sh build
	@mkdir -p $(@D)
	@$(if $(filter no,$(SETUP)),,touch $@)
