# Each target sets up what it needs in .venv, at the versions locked in requirements/.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
LOCKED := --constraint requirements/dev.txt
ADDED := $(addprefix requirements/,recipes.txt browser.txt llm.txt hub.txt trl.txt docs.txt)

.PHONY: train play test lint docs setup gpu

train: setup
	$(BIN)/whist train $(ARGS)

play: .venv/.base
	$(BIN)/whist play $(ARGS)

# These JAX tests compile for seconds and run for milliseconds.
test: export JAX_DISABLE_MOST_OPTIMIZATIONS ?= 1
test: .venv/.dev
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

docs: .venv/.dev
	$(BIN)/mkdocs build --strict

# For a machine that has its own torch and may be offline, so it installs nothing.
MINUTES ?= 10
DEVICE ?= cuda
TABLES ?= 262144
gpu: export PYTHONPATH := $(CURDIR):$(CURDIR)/training:$(PYTHONPATH)
gpu:
	$(PYTHON) -m pytest -q -rs -k cuda tests/arrays/test_torch_tables.py tests/training/test_cuda.py
	$(PYTHON) benchmarks/arrays.py --device $(DEVICE) --tables $(TABLES)
	$(PYTHON) benchmarks/training.py engines --config gpu --set device=$(DEVICE) $(SET)
	$(PYTHON) -m whist_env train --config gpu --out runs/gpu --continue --minutes $(MINUTES) \
		$(addprefix --set ,device=$(DEVICE) $(SET)) $(ARGS)

setup: .venv/.train

.venv/.base: pyproject.toml requirements/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "whist-env needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(INSTALL) $(LOCKED) --editable .
	$(INSTALL) $(LOCKED) --only-binary endplay endplay || echo "No solver for this platform: pimc, oracle and open-hand figures are off."
	touch $@

.venv/.train: .venv/.base
	$(INSTALL) $(LOCKED) torch==2.13.0
	$(INSTALL) $(LOCKED) --editable ".[train,sb3]"
	touch $@

.venv/.dev: .venv/.train $(ADDED)
	$(INSTALL) --requirement requirements/dev.txt
	$(INSTALL) --no-deps $(addprefix --requirement ,$(ADDED))
	touch $@
