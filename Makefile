# Needs only Python 3.11 or later. All else goes into .venv, at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo test lint broker benchmark constraints

demo: $(VENV)/.runtime
	@$(BIN)/stream-od demo

# The Kafka tests mostly wait, so three files run at a time, each process with a broker of its own.
test: $(VENV)/.dev
	$(BIN)/python -m pytest --ignore tests/kafka
	$(BIN)/python -m pytest tests/kafka -n 3 --dist loadfile --no-loadscope-reorder

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A real Kafka broker on this machine, until Ctrl-C.
broker: $(VENV)/.dev
	$(BIN)/python -m tests.kafka.broker

# All but the soak, in about 20 minutes. dSalmon is built from source, with a C++ compiler.
benchmark: $(VENV)/.dev build/dsalmon/.built
	$(BIN)/python -m benchmarks --dsalmon build/dsalmon/bin/python

# It needs an older NumPy and setuptools, and so an environment of its own.
build/dsalmon/.built:
	$(PYTHON) -m venv --clear build/dsalmon
	build/dsalmon/bin/pip install --quiet --disable-pip-version-check 'numpy<2' 'setuptools<70' wheel swig
	PATH="$(CURDIR)/build/dsalmon/bin:$$PATH" pip install --quiet --disable-pip-version-check --no-build-isolation dSalmon==0.1
	@touch $@

# Pin the newest versions that pyproject.toml allows. Run it with the oldest Python that is supported.
constraints:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	build/pins/bin/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: name it with PYTHON=" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.runtime
