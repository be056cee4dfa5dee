# Each target installs what it needs into .venv. They need Python 3.11 or later and Rust, and no root.
# Those for other platforms install into ANYJIT_CROSS_DIR, and say so if they need root.

PYTHON ?= python3
BIN := .venv/bin
ACTIVE := VIRTUAL_ENV="$(CURDIR)/.venv" PATH="$(CURDIR)/$(BIN):$$PATH"
INTERPRETED := LD_LIBRARY_PATH="$(abspath $(or $(CARGO_TARGET_DIR),target))/quick" ANYJIT_TEST_DEVICE=cuda
# Valgrind has no room for long runs of vector instructions.
VALGRIND := valgrind -q --error-exitcode=1 --fair-sched=yes --vex-guest-max-insns=15 \
	--suppressions=$(CURDIR)/tests/data/valgrind.supp
LEAKS := --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite

# The second and third devices run one in this many cases of each device test.
SAMPLE ?= 5

# The oldest release that pyproject.toml allows.
OLD_LLVMLITE := .venv/old-llvmlite

KIT ?= dist/gpu-kit
KIT_PYTHON ?= 3.12
KIT_PROFILE ?= release
INTO_KIT = $(BIN)/pip install --quiet --no-compile --only-binary=:all: --python-version $(KIT_PYTHON) \
	--upgrade --target $(KIT)/site

PLATFORM_TESTS := tests/deployment/test_platform.py tests/language/test_foreign.py tests/compat/test_cfunc.py
# Under emulation a test takes ten times as long, so these stand for the rest.
AARCH64_TESTS ?= $(PLATFORM_TESTS) tests/compat/test_intrinsics.py tests/parallel/test_vectors.py
WINDOWS_TESTS ?= tests examples
RANDOM_PROGRAMS ?= 200
ON_THE_HOST := -m pytest -q -m "not device"

.PHONY: demo test test-all test-aarch64 test-windows check-macos lint bench gpu-check gpu-kit memcheck install

demo: install
	$(BIN)/python examples/demo.py

test: install lint $(OLD_LLVMLITE)
	$(ACTIVE) cargo test --locked --workspace --quiet
	$(BIN)/pytest -q -n auto
	ANYJIT_TEST_SAMPLE=$(SAMPLE) ANYJIT_TEST_DEVICE=opencl-c $(BIN)/pytest -q -n auto -m device
	cargo build --locked --profile quick --package ptx-interpreter --quiet
	ANYJIT_TEST_SAMPLE=$(SAMPLE) $(INTERPRETED) $(BIN)/pytest -q -n auto -m device \
		tests/devices tests/library tests/parallel tests/programs
	PYTHONPATH=$(CURDIR)/$(OLD_LLVMLITE) $(BIN)/pytest -q tests/deployment/oldest_llvmlite.py

test-all:
	$(MAKE) test SAMPLE=1

test-aarch64:
	scripts/platforms/aarch64.sh cargo-test --package anyjit-runtime --package anyjit-opt
	scripts/platforms/aarch64.sh $(ON_THE_HOST) $(AARCH64_TESTS)
	scripts/platforms/aarch64.sh tests/support/random_programs.py 0 $(RANDOM_PROGRAMS) \
		--device host --mode serial --mode threaded

# Wine would offer this machine's OpenCL drivers.
test-windows:
	scripts/platforms/windows.sh cargo-test --package anyjit-runtime
	ANYJIT_OPENCL_LIBRARIES= scripts/platforms/windows.sh $(ON_THE_HOST) $(WINDOWS_TESTS)

# Code for Apple's processors needs more than the one that qemu is given by default, and none of what is slow there.
check-macos:
	scripts/platforms/macos.sh
	QEMU_CPU=max,pauth=off,sve=off scripts/platforms/aarch64.sh $(ON_THE_HOST) --as-macos $(PLATFORM_TESTS)

lint: .venv/test
	cargo fmt --all --check
	$(ACTIVE) cargo clippy --locked --workspace --all-targets --quiet -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# The runtime's unsafe code under valgrind, which must be installed: its own tests, and then compiled code.
# CPython itself computes with unset memory, so that is not reported in the second run.
memcheck: install
	CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$(VALGRIND) $(LEAKS)" cargo test --locked -p anyjit-runtime --release --quiet
	$(BIN)/python tests/support/memcheck.py $(VALGRIND) --undef-value-errors=no

# The peers run at their best: with OpenBLAS free to pick its kernels, and with their bytecode on disk.
bench: install .venv/bench
	-$(BIN)/python -m compileall -qq -j 0 .venv/lib python benchmarks
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python benchmarks/run.py $(ARGS)

gpu-check: install .venv/bench
	scripts/gpu_check.sh $(DEVICE) $(ARGS)

# A folder to copy to a machine that has Python $(KIT_PYTHON), NumPy, llvmlite and pytest, but no network or Rust.
# There scripts/gpu_check.sh runs with nothing installed. This machine needs no such Python.
gpu-kit: .venv/test
	rm -rf $(KIT) && mkdir -p $(KIT)
	git archive HEAD tests benchmarks examples docs README.md CONTRIBUTING.md pyproject.toml scripts | tar -xC $(KIT)
	git describe --always --dirty > $(KIT)/REVISION
	$(BIN)/maturin build --profile $(KIT_PROFILE) --strip --quiet --interpreter $(KIT_PYTHON) --out $(KIT)/wheel
	$(INTO_KIT) hypothesis mpmath cloudpickle
	$(INTO_KIT) --no-deps pytest-xdist execnet $(KIT)/wheel/*.whl
	rm -r $(KIT)/wheel $(KIT)/site/bin
	du -sh $(KIT)

install: .venv/test
	$(ACTIVE) maturin develop --release --quiet --extras opencl-cpu

.venv/test .venv/bench: pyproject.toml | .venv
	$(BIN)/pip install --quiet --group $(@F)
	touch $@

$(OLD_LLVMLITE): pyproject.toml | .venv
	rm -rf $@
	$(BIN)/pip install --quiet --no-deps --only-binary=:all: --target $@ \
		"llvmlite==$$(sed -n 's/^dependencies.*llvmlite>=\([0-9.]*\).*/\1/p' pyproject.toml).*"

.venv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "pip>=25.1"
