"""Prints, as JSON, the memory bandwidth or the arithmetic rate that one engine gets from this machine."""

import json
import sys

import numpy as np
from anyjit import prange

from harness.engines import compiled
from harness.measure import timed


def copy(a, b, c):
    for i in prange(a.size):
        a[i] = b[i]


def triad(a, b, c):
    for i in prange(a.size):
        a[i] = b[i] + 3.0 * c[i]


def update(a, b, c):
    for i in prange(a.size):
        a[i] += 3.0 * b[i]


# The bytes read and written for each element. Only `update` has no hidden read of the lines that it writes.
STREAMS = {copy: 16, triad: 24, update: 24}


def bytes_per_second(engine: str, n: int) -> float:
    arrays = np.ones(n), np.ones(n), np.ones(n)
    rates = []
    for stream, size in STREAMS.items():
        function = compiled(engine, stream, {"parallel": True})
        rates += [size * n / timed(function, arrays)[0] for _ in range(8)]
    return max(rates)


def flops_per_second(n: int) -> float:
    matrices = np.ones((n, n)), np.ones((n, n)), np.ones((n, n))
    return max(2 * n**3 / timed(np.matmul, matrices)[0] for _ in range(5))


def main(engine: str, scale: str) -> None:
    if engine == "numpy":
        print(json.dumps({"flops": flops_per_second(100 if scale == "tiny" else 2400)}))
    else:
        print(json.dumps({"bytes": bytes_per_second(engine, 1000 if scale == "tiny" else 20_000_000)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
