"""Takes compiled code through each part of the runtime, under the command that is given: `make memcheck`.

Valgrind's processor is not the real one, so the code is compiled under it too, and is not cached.
"""

import contextlib
import os
import subprocess
import sys

import numpy as np
from anyjit import njit, prange, set_num_threads, typed
from churn import Ledger, churn, descend
from oracle import check


def buffers(a):
    total = np.zeros(3)
    for i in prange(len(a)):
        total += np.ones(3 + i % 5)[:3] * a[i]
    return total, (a * 2)[::3], a[1:], np.ones(40_000).cumsum()


def failure(a, at):
    held = [a + 1, a * 2]
    return held[1][at]


def containers(rows, n):
    table, seen = {}, set()
    for i in range(n):
        rows.append(rows[-1] + 1)
        table[i % 37] = rows[i]
        seen.add(i * i % 101)
        if i % 5 == 0:
            table.pop((i + 3) % 37, rows[0])
    return sorted(seen), len(table), rows.pop(3)


def multiples(a):
    for i in range(5):
        yield a * i


def generators(a):
    total = 0.0
    for item in multiples(a):
        total += item.sum()
        if total > 0:
            break
    return total


def orders(a):
    return np.sort(a), np.argsort(a, kind="stable"), np.median(a)


def products(a, b):
    return a @ b, b.T @ a.T, np.linalg.solve(a @ a.T + np.eye(len(a)), a)


def factors(a):
    return np.linalg.cholesky(a @ a.T + np.eye(len(a))), np.fft.irfft(np.fft.rfft(a)), np.fft.fft(a, axis=0)


def draws(n):
    np.random.seed(3)
    return np.random.random(n)


def dive(n):
    return dive(n - 1) + np.ones(2) if n else np.zeros(2)


def objects():
    compiled, ledger, totals = njit(churn, cache=False), Ledger(), typed.Dict({0: 0})
    for _ in range(21):
        with contextlib.suppress(ValueError):
            compiled(ledger, totals, "name")
    assert ledger.calls == 21 and len(totals) == 7
    assert list(njit(descend, cache=False)(ledger.kept, 3)) == ["name!", "namename"] * 2


def main():
    set_num_threads(3)
    rng = np.random.default_rng(0)
    line, matrix = rng.random(20_001), rng.random((67, 83))
    check(buffers, line, parallel=True, ulps=1000)
    check(failure, line, 10**6)
    check(containers, [np.ones(2)], 200)
    check(generators, line, ulps=1000)
    for values in (line, line.astype(np.float32), (line * 1000).astype(np.int64)):
        check(orders, values[:3001])
    check(products, matrix, matrix.T.copy()[:, ::2], parallel=True, ulps=10**5, scale=1)
    check(factors, matrix, ulps=10**5, scale=1)
    check(draws, 700)
    objects()
    assert njit(dive, cache=False)(100).tolist() == [100, 100]
    print("compiled code gave the right answers")


if __name__ == "__main__":
    if command := sys.argv[1:]:
        environment = os.environ | {"PYTHONMALLOC": "malloc", "OPENBLAS_NUM_THREADS": "1"}
        sys.exit(subprocess.run([*command, sys.executable, __file__], env=environment).returncode)
    main()
