"""The errors of `math` and `cmath`, which some options turn into NaN and inf."""

import sys

import numpy as np

from anyjit.lib import primitives as p

_NAMES_THE_DOMAIN = sys.version_info >= (3, 14)


def domain_error_if(is_outside, expected=None, x=None):
    """`expected` is how Python 3.14 words the domain, and `x` the argument that it then shows."""
    if p.math_raises() and is_outside:
        if not _NAMES_THE_DOMAIN or expected is None:
            raise ValueError("math domain error")
        if x is None:
            raise ValueError(f"expected {expected}")
        raise ValueError(f"expected {expected}, got {p.to_python(x)!r}")


def range_error_if(overflows):
    if p.math_raises() and overflows:
        raise OverflowError("math range error")


def unless_overflowed(result, *arguments):
    overflows = np.isinf(result)
    for each in arguments:
        overflows &= np.isfinite(each)
    range_error_if(overflows)
    return result
