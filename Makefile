# Each target installs what it needs into .venv. They need Python 3.11 or later and Rust, and no root.

PYTHON ?= python3
BIN := .venv/bin
ACTIVE := VIRTUAL_ENV="$(CURDIR)/.venv" PATH="$(CURDIR)/$(BIN):$$PATH"
# Valgrind has no room for long runs of vector instructions.
VALGRIND := valgrind -q --error-exitcode=1 --fair-sched=yes --vex-guest-max-insns=15 \
	--suppressions=$(CURDIR)/tests/data/valgrind.supp
LEAKS := --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite

.PHONY: demo test lint bench gpu-check gpu-kit memcheck install

demo: install
	$(BIN)/python examples/demo.py

test: install lint
	$(ACTIVE) cargo test --workspace --quiet
	$(BIN)/pytest -q -n auto
	ANYJIT_TEST_DEVICE=opencl-c $(BIN)/pytest -q -n auto -m device

lint: .venv/test
	cargo fmt --all --check
	$(ACTIVE) cargo clippy --workspace --all-targets --quiet -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The runtime's unsafe code under valgrind, which must be installed: its own tests, and then compiled code.
# CPython itself computes with unset memory, so that is not reported in the second run.
memcheck: install
	CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$(VALGRIND) $(LEAKS)" cargo test -p anyjit-runtime --release --quiet
	$(BIN)/python tests/support/memcheck.py $(VALGRIND) --undef-value-errors=no

# The peers run at their best: with OpenBLAS free to pick its kernels, and with their bytecode on disk.
bench: install .venv/bench
	-$(BIN)/python -m compileall -qq -j 0 .venv/lib python benchmarks
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/run.py $(ARGS)

gpu-check: install .venv/bench
	scripts/gpu_check.sh $(DEVICE)

# A folder to copy to a machine with this Python and no network or Rust, where scripts/gpu_check.sh then runs.
gpu-kit: .venv/test
	rm -rf dist/gpu-kit && mkdir -p dist/gpu-kit
	git archive HEAD tests benchmarks examples docs README.md pyproject.toml scripts | tar -xC dist/gpu-kit
	$(ACTIVE) maturin build --release --quiet --out dist/gpu-kit/wheels
	$(BIN)/pip download --quiet --dest dist/gpu-kit/wheels --group test dist/gpu-kit/wheels/anyjit-*.whl \
		matplotlib pyopencl

install: .venv/test
	$(ACTIVE) maturin develop --release --quiet --extras opencl-cpu

.venv/test .venv/bench: pyproject.toml | .venv
	$(BIN)/pip install --quiet --group $(@F)
	touch $@

.venv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
