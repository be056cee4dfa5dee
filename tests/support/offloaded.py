"""The array library's generated kernels, at sizes that need several groups. As a script it runs them all."""

import sys

import anyjit
import numpy as np
from anyjit import _core, _devices, prange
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
    "dot": (lambda x: x @ x, whole(9001)),
}


def as_gpus():
    """The OpenCL devices, given a GPU's shapes of launch whatever they are."""
    return [anyjit.Device(driver, []) for driver in _core.find_opencl(_devices.opencl_libraries(), True)]


def run(name, device):
    with anyjit.device_context(device, strict=True) as context:
        check(*CASES[name], parallel=True)
    assert context.kernel_launches > 0


if __name__ == "__main__":
    (simulator,) = [device for device in as_gpus() if "Oclgrind" in device.name]
    for name in sys.argv[1:] or CASES:
        run(name, simulator)
        print(name)
