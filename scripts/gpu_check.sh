#!/usr/bin/env bash
# Runs gpu_check.py with the project's own Python, or in a kit from `make gpu-kit` with the machine's.
set -euo pipefail
root=$(dirname "$0")/..
usual=$root/.venv/bin/python
[ -x "$usual" ] || usual=python3
exec "${PYTHON:-$usual}" "$root/scripts/gpu_check.py" "$@"
