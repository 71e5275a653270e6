# Each target sets up what it needs in .venv. Needs only Python 3.11 or later and a C compiler.
PYTHON ?= $(shell command -v python3)
VENV ?= .venv
BIN = $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)
NATIVE = $(shell find src -name '*.pyx' -o -name '*.pxi' -o -name '*.pxd' -o -name '*.h')
SANITIZED = build/sanitized
SANITIZE = -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all

.PHONY: demo test test-slow lint docs bench sanitize check-release clean

demo: $(VENV)/.built
	$(BIN)/python examples/demo.py

test: $(VENV)/.dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal -p no:benchmark -rs $(ARGS)

test-slow: $(VENV)/.dev
	$(BIN)/pytest -q -m slow $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $$(find src examples bench -name '*.pyx' -o -name '*.pxi' -o -name '*.pxd')
	$(BIN)/mypy

# From scratch each time: a warning is only given when its page is read anew.
docs: $(VENV)/.docs
	rm -rf build/docs docs/site/generated
	$(BIN)/sphinx-build -q --fail-on-warning docs build/docs
	@echo "Open build/docs/index.html"

# Unset, the two variables let OpenBLAS pick its best kernel for the peers.
bench: $(VENV)/.bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/pytest -q bench --benchmark-quiet $(ARGS)

# The kernel's tests under AddressSanitizer and UBSan, on a separate build. Needs gcc.
sanitize: $(VENV)/.dev
	CFLAGS="$(SANITIZE)" LDFLAGS="$(SANITIZE)" $(BIN)/python setup.py -q \
		build --build-lib $(SANITIZED) --build-temp $(SANITIZED)-objects
	PYTHONPATH=$(SANITIZED) PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD=$$(gcc -print-file-name=libasan.so) $(BIN)/pytest -q -s tests/_engine/native

# Builds and tries the last commit. It needs Python 3.11, 3.14 and 3.14t; ARGS=--help lists the checks.
check-release: | $(BIN)/pip
	$(BIN)/pip install -q uv
	$(BIN)/python scripts/check_release.py $(ARGS)

clean:
	rm -rf $(VENV) build dist docs/site/generated src/*.egg-info
	find src -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ $(VENV)/.built

$(VENV)/.docs: pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install -q -e ".[docs]"
	touch $@ $(VENV)/.built

$(VENV)/.bench: pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install -q -e ".[bench]"
	touch $@ $(VENV)/.dev $(VENV)/.built
