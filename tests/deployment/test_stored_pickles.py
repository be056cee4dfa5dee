"""Pickles that a release wrote must open in every later one.

Those in `data/format-1-pickles` were written by commit c2f3f1e under Python 3.11.
Never write them again.
"""

import pickle
import sys
from pathlib import Path

import anyjit
import numpy as np
import pytest
from anyjit import overlays, typed, types

FOLDER = Path(__file__).parents[1] / "data" / "format-1-pickles"
ROW = np.array([1.0, 4.0, 2.0])


def launched(kernel):
    a = np.zeros(3)
    kernel[3](a)
    return a.tolist()


# What to do with each, and what that gives.
FUNCTIONS = {
    "function": (lambda f: (f(ROW), f.targetoptions["parallel"]), (45.5, True)),
    "signature": (lambda f: (f(ROW, 1), f.signatures), (4.0, [(types.float64[:], types.int64)])),
    "recursive": (lambda f: f(5), 120),
    "generator": (lambda f: list(f(3)), [0, 1, 4]),
    "closure": (lambda f: f(1), 8),
    "jit": (lambda f: f(2), -2),
    "kernel": (launched, [0, 1, 2]),
    "ufunc": (lambda f: f(ROW).tolist(), [0.5, 2, 1]),
    "typed_ufunc": (lambda f: (f.reduce(np.arange(4)), f.identity), (6, 0)),
    "gufunc": (lambda f: f(np.stack([ROW, 2 * ROW])).tolist(), [3, 6]),
    "stencil": (lambda f: f(ROW).tolist(), [-1, 3, -1]),
    "cfunc": (lambda f: f.ctypes(1.5), 3.0),
}
VALUES = {
    "list": (lambda q: (type(q), anyjit.njit(lambda q: q[1])(q)), (type(typed.List()), 2)),
    "dict": (lambda d: (type(d), anyjit.njit(lambda d: d[3])(d)), (type(typed.Dict()), 1.5)),
    "types": (
        tuple,
        (
            types.float32,
            types.int64[:, ::1],
            types.float64(types.int32),
            types.UniTuple(types.int64, 2),
            types.ListType(types.float64),
        ),
    ),
    "error": (lambda error: (type(error), str(error)), (anyjit.TypingError, "refused")),
    "leak": (lambda leak: leak, overlays.Leak("f", "symbol", ("f", "g"))),
    "extern": (lambda root: anyjit.njit(lambda x: root(x))(9.0), 3.0),
    "device": (lambda device: device.backend, "host"),
    "prange": (lambda prange: prange, anyjit.prange),
}


def test_every_stored_pickle_is_opened_here():
    assert {path.stem for path in FOLDER.iterdir()} == FUNCTIONS.keys() | VALUES.keys()


@pytest.mark.parametrize("name", FUNCTIONS | VALUES)
def test_a_pickle_of_format_1_opens_whole(name):
    if name in FUNCTIONS and sys.version_info[:2] != (3, 11):
        pytest.skip("a function that is pickled with its code opens only under the Python that wrote it")
    use, expected = (FUNCTIONS | VALUES)[name]
    assert use(pickle.loads((FOLDER / f"{name}.pickle").read_bytes())) == expected
