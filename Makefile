# Needs Python 3.11 or later. Packages go into .venv, at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BROKER_PORT ?= 9092
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
PYTEST := $(BIN)/python -m pytest
NEED_MORE_THAN_PYTHON := tests/kafka tests/web tests/deploy tests/webhooks/test_alertmanager.py

.PHONY: demo test test-quick test-bounds lint api broker image benchmark constraints kafka tools

demo: $(VENV)/.runtime
	@$(BIN)/stream-od demo

# The Kafka tests mostly wait, so three files run at a time, each process with a broker of its own.
test: tools kafka
	$(PYTEST) --ignore tests/kafka
	$(MAKE) --no-print-directory test-bounds
	$(PYTEST) tests/kafka -n 3 --dist loadfile --no-loadscope-reorder

test-quick: $(VENV)/.dev
	$(PYTEST) $(addprefix --ignore ,$(NEED_MORE_THAN_PYTHON) tests/test_benchmarks.py)

# Compiled code checks no index unless it is told to.
test-bounds: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 $(PYTEST) tests/engine

tools:
	@scripts/install-tools venv chromium prometheus alertmanager

kafka: $(VENV)/.dev
	@scripts/install-tools java maven
	$(BIN)/python -m tests.kafka.broker --fetch

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

api: $(VENV)/.dev
	$(BIN)/python -m tests.docs.api

# A real Kafka broker on loopback, until Ctrl-C. Under Docker it needs no Java.
broker: $(VENV)/.dev
	@$(BIN)/python -m tests.kafka.broker --has-docker || $(MAKE) --no-print-directory kafka
	$(BIN)/python -m tests.kafka.broker --port $(BROKER_PORT)

# Builds the image and runs it, as root, with no Docker engine and no registry of images.
image:
	@scripts/install-tools buildah debootstrap
	deploy/check-image.sh build/image

# All but the soak, in about 25 minutes. dSalmon is built from source, with a C++ compiler.
benchmark: kafka build/dsalmon/.built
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
