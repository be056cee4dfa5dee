"""The array library's generated kernels, at sizes that need several groups. As a script it runs them all."""

import sys

import anyjit
import numpy as np
from anyjit import prange
from hardware import as_gpus
from oracle import check


def scatter(bins, weights):
    totals = np.zeros(37)
    for i in prange(len(bins)):
        totals[bins[i]] += weights[i]
    return totals


def add_at(bins, weights):
    totals = np.zeros(37)
    np.add.at(totals, bins, weights)
    return totals


def last_store_wins(bins, weights):
    totals = np.zeros(37)
    totals[bins] = weights
    return totals


def masked_store(a):
    a[a > 3] = -1
    return a


def row_recurrences(a):
    out = np.empty_like(a)
    for i in prange(len(a)):
        level = 0.0
        for j in range(a.shape[1]):
            level = 0.9 * level + a[i, j] / 7
            out[i, j] = level
    return out


def ragged_sums(values, starts):
    out = np.empty(len(starts) - 1)
    for i in prange(len(out)):
        out[i] = values[starts[i] : starts[i + 1]].sum()
    return out


def lower_triangle_sums(a):
    out = np.empty(len(a))
    for i in prange(len(a)):
        total = 0.1
        for j in range(min(i, a.shape[1])):
            total += a[i, j] / 3
        out[i] = total
    return out


def rows_with_temporaries(a):
    out = np.empty_like(a)
    for i in prange(len(a)):
        shifted = a[i] * a[i].max()
        shifted[0] = shifted[-1]
        out[i] = shifted[::-1] + shifted.sum()
    return out


def rows_that_raise(a, limit):
    out = np.empty(len(a))
    for i in prange(len(a)):
        top = a[i].max()
        if top > limit and i == 5:
            raise ValueError("too high")
        out[i] = (a[i] - top).sum()
    return out


def differences(a, b):
    for i in prange(len(a)):
        for j in range(1, a.shape[1]):
            b[i, j] = a[i, j] - a[i, j - 1]


def centred(a):
    gaps = a.max(axis=1, keepdims=True) - a
    return gaps * gaps.sum(axis=1, keepdims=True)


def rescaled(a):
    for _ in range(2):
        a -= a.sum() / 4096 + a.max()
    return a


def whole(*shape, dtype=np.float64):
    """Small whole numbers, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


BINS = np.random.default_rng(0).integers(0, 37, 5003)
CASES = {
    "sum": (lambda a: a.sum(), whole(20_011)),
    "argmax": (lambda a: (a.argmax(), a.min()), whole(5003)),
    "columns": (lambda a: a.sum(axis=0), whole(1031, 7)),
    "rows": (lambda a: a.max(axis=1), whole(5, 2053)),
    "middle axis": (lambda a: a.sum(axis=1), whole(9, 33, 17, dtype=np.int32)),
    "scan": (lambda a: np.cumsum(a), whole(9001, dtype=np.int32)),
    "scan in order": (lambda a: np.maximum.accumulate(a) + np.cumsum(a), whole(301)),
    "scan along an axis": (lambda a: np.cumsum(a, axis=0), whole(70, 90)),
    "mask": (lambda a: a[a > 0], whole(9001)),
    "nonzero": (lambda a: np.nonzero(a > 5), whole(70, 90)),
    "masked store": (masked_store, whole(5003)),
    "gather": (lambda a, at: a[at], whole(37), BINS),
    "scatter": (scatter, BINS, whole(5003)),
    "add.at": (add_at, BINS, whole(5003)),
    "bincount": (lambda bins: np.bincount(bins), BINS),
    "last store wins": (last_store_wins, BINS, whole(5003)),
    "product": (lambda a, b: a @ b, whole(70, 37), whole(37, 67)),
    "transposed product": (
        lambda a, b: a.T @ b,
        whole(20, 65, dtype=np.float32),
        whole(20, 33, dtype=np.float32),
    ),
    "stacked product": (lambda a, b: a @ b, whole(2, 33, 17), whole(17, 34)),
    "long product": (lambda a, b: a @ b, whole(3, 2053), whole(2053, 2)),
    "matrix and vector": (lambda a, x: (a @ x, a.T @ (a @ x)), whole(70, 301), whole(301)),
    "deep product": (lambda a, b: a @ b, whole(33, 531), whole(531, 34)),
    "row argmax": (lambda a: a.argmax(axis=1) + a.sum(axis=1), whole(9, 301)),
    "row truths": (lambda a: (a > 8).any(axis=1), whole(37, 21, dtype=np.int8)),
    "row recurrences": (row_recurrences, whole(11, 75)),
    "ragged sums": (ragged_sums, whole(700), np.array([0, 0, 3, 90, 91, 400, 700])),
    "lower triangle sums": (lower_triangle_sums, whole(45, 40)),
    "rows with temporaries": (rows_with_temporaries, whole(7, 150)),
    "rows that raise": (rows_that_raise, whole(13, 150), 0),
    "rows that may raise": (rows_that_raise, whole(13, 150), 9),
    "inner range": (differences, whole(9, 70), whole(9, 71)),
    "fused rows": (centred, whole(515, 9)),
    "transpose": (lambda a, b: np.ascontiguousarray(a.T) + b, whole(45, 70), whole(70, 45)),
    "scalars between kernels": (rescaled, whole(4096)),
    "vectors": (lambda a, b: (np.where(b, a, 1), a > 0), whole(3, 131), whole(3, 131) > 0),
    "sort": (lambda a: a.argsort(kind="stable"), whole(3, 75)),
    "dot": (lambda x: x @ x, whole(9001)),
}


def run(name, device):
    with anyjit.device_context(device, strict=True) as context:
        check(*CASES[name], parallel=True)
    assert context.kernel_launches > 0


if __name__ == "__main__":
    (simulator,) = [device for device in as_gpus() if "Oclgrind" in device.name]
    for name in sys.argv[1:] or CASES:
        run(name, simulator)
        print(name)
