"""Prints, as JSON, what one compiler costs a whole process and a single call."""

import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from suite import Function

from harness.engines import compiled

SCRIPT = """
import numpy as np
from {engine} import njit, prange

@njit(parallel={parallel}, cache=True)
def row_norms(m):
    norms = np.empty(m.shape[0])
    for i in prange(m.shape[0]):
        total = 0.0
        for j in range(m.shape[1]):
            total += m[i, j] ** 2
        norms[i] = np.sqrt(total)
    return norms

assert row_norms(np.ones((100, 4))).sum() == 200
"""


def process_times(engine: str, parallel: bool, repeats: int) -> dict[str, float]:
    """The least time that a whole process takes with an empty cache, and with a full one."""
    runs = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "script.py")
            script.write_text(SCRIPT.format(engine=engine, parallel=parallel))
            caches = dict.fromkeys(("ANYJIT_CACHE_DIR", "NUMBA_CACHE_DIR"), f"{folder}/cache")
            for _ in range(2):
                start = time.perf_counter()
                subprocess.run([sys.executable, script], env=os.environ | caches, check=True)
                runs.append(time.perf_counter() - start)
    return {f"`parallel={parallel}`, cold": min(runs[::2]), f"`parallel={parallel}`, cached": min(runs[1::2])}


def first_element_times(a, x):
    return a[0] * x


A, B, C, D, E, F = 0.5, 1.5, 2, 3.5, 4, 5.5
WEIGHTS = np.ones(4)


def lower(x):
    return A * x + B


def upper(x):
    return C * x + D


def weighted(x):
    return WEIGHTS[0] * x


def with_ten_globals(a, x):
    return lower(a[0]) + upper(x) + weighted(E) + F


def call_time(engine: str, function: Function) -> float:
    names = {"f": compiled(engine, function, {}), "a": np.ones(8)}
    return min(timeit.repeat("f(a, 2.0)", globals=names, number=100_000, repeat=9)) / 100_000


def main(engine: str, scale: str) -> None:
    repeats = 1 if scale == "tiny" else 4
    processes = process_times(engine, True, repeats) | process_times(engine, False, repeats)
    calls = {"call": call_time(engine, first_element_times), "globals": call_time(engine, with_ten_globals)}
    print(json.dumps({"processes": processes, **calls}))


if __name__ == "__main__":
    main(*sys.argv[1:])
