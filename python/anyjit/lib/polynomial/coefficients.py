"""Vectors of coefficients, and the maps between intervals: `np.polynomial.polyutils`."""

import numpy as np
from numpy.polynomial import polyutils

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, is_array, is_number, kind
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


@override(polyutils.trimseq)
def trimmed(seq):
    length = len(seq)
    while length > 1 and seq[length - 1] == 0:
        length -= 1
    return seq[:length]


def inexact_copy(c):
    c = np.array(c, ndmin=1)
    return c if kind(c) in "fc" else c.astype(FLOAT64)


def _checked(c):
    if np.size(c) == 0:
        raise ValueError("Coefficient array is empty")
    if np.ndim(c) > 1:
        raise ValueError("Coefficient array is not 1-d")
    if kind(np.asarray(c)) == "b":
        raise ValueError("Coefficient arrays have no common type")
    return inexact_copy(c)


@override(polyutils.as_series)
def as_series(alist, trim=True):
    """New vectors of one inexact dtype."""
    vectors = [_checked(each) for each in alist]
    dtype = p.result_type(vectors[0]) if is_array(alist) else p.result_type(*vectors)
    return [np.asarray(trimmed(each) if trim else each, dtype) for each in vectors]


def series(c):
    return as_series((c,))[0]


@override(polyutils.trimcoef)
def trimcoef(c, tol=0):
    if tol < 0:
        raise ValueError("tol must be non-negative")
    c = series(c)
    kept = np.flatnonzero(np.abs(c) > tol)
    return c[: kept[-1] + 1].copy() if len(kept) else c[:1] * 0


@override(polyutils.getdomain)
def getdomain(x):
    x = _checked(x)
    if kind(x) != "c":
        return np.array((x.min(), x.max()))
    return np.array((complex(x.real.min(), x.imag.min()), complex(x.real.max(), x.imag.max())))


@override(polyutils.mapparms)
def mapparms(old, new):
    length = old[1] - old[0]
    return (old[1] * new[0] - old[0] * new[1]) / length, (new[1] - new[0]) / length


@override(polyutils.mapdomain)
def mapdomain(x, old, new):
    offset, scale = mapparms(old, new)
    return offset + scale * (x if is_number(x) else np.asarray(x))
