#!/usr/bin/env bash
# Runs the device tests and the device benchmark on a GPU: gpu_check.sh [SELECTOR [PYTEST OPTIONS]].
# In a kit from `make gpu-kit`, it first installs the kit's wheels, with no network.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -d wheels ] && [ ! -d .venv ]; then
    "${PYTHON:-python3}" -m venv --system-site-packages .venv
    .venv/bin/pip install --quiet --no-index --find-links wheels wheels/*.whl
fi

selector=${1:-gpu}
.venv/bin/python -c 'import sys, anyjit; print("Checking", anyjit._devices.select(sys.argv[1]))' "$selector"
status=0
ANYJIT_TEST_DEVICE=$selector .venv/bin/python -m pytest -q -n auto -m device "${@:2}" || status=$?
env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv/bin/python benchmarks/run.py devices --device "$selector"
exit $status
