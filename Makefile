PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# pip is told not to compile every module, so those that are used must be cached on first import.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-bounds lint setup

demo: setup
	$(BIN)/pcgrl train maze --time 1m --out demo/run --force
	$(BIN)/pcgrl generate demo/run -n 20 --out demo/levels.png --force

test: setup
	$(BIN)/pytest -q

test-slow: setup
	$(BIN)/pytest -q -m slow --dist worksteal

test-bounds: setup
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(abspath build/checked-kernels) $(BIN)/pytest -q

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(VENV)/installed

$(VENV)/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile -c constraints.txt -e ".[dev]"
	touch $@
