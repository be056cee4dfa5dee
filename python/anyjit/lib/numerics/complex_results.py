"""Functions whose result is real or complex, as the values turn out: `np.emath` and `real_if_close`."""

import numpy as np

from anyjit.lib.alternatives import one_of
from anyjit.lib.operands import COMPLEX128, FLOAT32, anywhere, everywhere, kind
from anyjit.lib.table import override

COMPLEX64 = np.dtype(np.complex64)


@override(np.real_if_close)
def real_if_close(a, tol=100):
    a = np.asarray(a)
    if kind(a) != "c":
        return a
    limit = np.finfo(a.dtype).eps * tol if tol > 1 else tol
    return one_of(everywhere(np.abs(a.imag) < limit), lambda: a.real, lambda: a)


def _continued(function, x, is_outside):
    """`function(x)`, in complex numbers if any element is outside its real domain."""
    x = np.asarray(x)
    if kind(x) == "c":
        return function(x)
    is_single = x.dtype == FLOAT32 or (kind(x) in "iu" and x.dtype.itemsize <= 2)
    wider = COMPLEX64 if is_single else COMPLEX128
    return one_of(anywhere(is_outside(x)), lambda: function(x.astype(wider)), lambda: function(x))


def _define_continued(function, usual, is_outside):
    @override(function)
    def continued(x):
        return _continued(usual, x, is_outside)


def _is_negative(x):
    return x < 0


def _is_beyond_one(x):
    return np.abs(x) > 1


for _name in ("sqrt", "log", "log2", "log10"):
    _define_continued(getattr(np.emath, _name), getattr(np, _name), _is_negative)
for _name in ("arccos", "arcsin", "arctanh"):
    _define_continued(getattr(np.emath, _name), getattr(np, _name), _is_beyond_one)


@override(np.emath.logn)
def logn(n, x):
    return np.emath.log(x) / np.emath.log(n)


def _power(x, exponent):
    exponent = np.asarray(exponent)

    def raised(base):
        if kind(exponent) != "i":
            return np.power(base, exponent)
        return one_of(
            anywhere(exponent < 0), lambda: np.power(base, exponent * 1.0), lambda: np.power(base, exponent)
        )

    return _continued(raised, x, _is_negative)


@override(np.emath.power)
def power(x, p):
    return _power(x, p)


@override(np.sort_complex)
def sort_complex(a):
    a = np.sort(a)
    return a if kind(a) == "c" else a.astype(COMPLEX64 if kind(a) in "iu" and a.itemsize <= 2 else COMPLEX128)
