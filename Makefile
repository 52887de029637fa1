PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# pip is told not to compile every module, so those that are used must be cached on first import.
unexport PYTHONDONTWRITEBYTECODE

# On Linux, PyPI's PyTorch brings gigabytes of CUDA, so a machine with no NVIDIA driver gets the
# CPU build. `make TORCH=default ...` takes PyPI's all the same.
TORCH ?= $(shell [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null && echo cpu)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
PIP := $(BIN)/python -m pip install --quiet --no-compile
CPU_TORCH := --no-deps "$(shell grep ^torch== constraints.txt)+cpu"

.PHONY: docs demo kernels wheel test test-slow test-bounds lint setup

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

docs: setup
	$(BIN)/python -m tests.docs.reference

kernels: setup
	$(BIN)/python -m tests.kernels.listing

wheel: setup
	$(BIN)/python -m pcgrl.system.wheel
	rm -rf build/lib
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist .
	rm -rf pcgrl/kernels/compiled

setup: $(VENV)/installed

$(VENV)/installed: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
ifeq ($(TORCH),cpu)
	$(PIP) $(CPU_TORCH) 2>/dev/null || $(PIP) $(CPU_TORCH) --index-url $(TORCH_INDEX)
endif
	$(PIP) -c constraints.txt -e ".[dev]"
	touch $@
