"""Checks that SciPy's functions share."""

import numpy as np
import scipy

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, anywhere, kind

# From 1.18, more of SciPy's results are NumPy's floats, of their operand's precision or else double.
HAS_FLOAT_RESULTS = tuple(map(int, scipy.__version__.split(".")[:2])) >= (1, 18)


def require_default(name, is_default):
    if not is_default:
        p.refuse(f"this value of `{name}` is not supported in compiled code", "leave it out")


def real_array(a):
    a = np.asarray(a)
    if kind(a) == "c":
        p.refuse("in compiled code this does not take complex numbers", "pass the two parts in turn")
    return a


def floats(a):
    """A real array, in float64 unless it already holds floats."""
    a = real_array(a)
    return a if kind(a) == "f" else a.astype(FLOAT64)


def checked(a, check_finite):
    a = np.asarray(a)
    if kind(a) in "fc" and check_finite and anywhere(~np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a
