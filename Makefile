# Each target installs what it needs into .venv. They need Python 3.11 or later and Rust, and no root.

PYTHON ?= python3
BIN := .venv/bin
ACTIVE := VIRTUAL_ENV="$(CURDIR)/.venv" PATH="$(CURDIR)/$(BIN):$$PATH"

.PHONY: demo test lint bench install

demo: install
	$(BIN)/python examples/demo.py

test: install lint
	$(ACTIVE) cargo test --workspace --quiet
	$(BIN)/pytest -q -n auto

lint: .venv/test
	cargo fmt --all --check
	$(ACTIVE) cargo clippy --workspace --all-targets --quiet -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The peers run at their best: with OpenBLAS free to pick its kernels, and with their bytecode on disk.
bench: install .venv/bench
	-$(BIN)/python -m compileall -qq -j 0 .venv/lib python benchmarks
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/run.py $(ARGS)

install: .venv/test
	$(ACTIVE) maturin develop --release --quiet --extras opencl-cpu

.venv/test .venv/bench: pyproject.toml | .venv
	$(BIN)/pip install --quiet --group $(@F)
	touch $@

.venv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
