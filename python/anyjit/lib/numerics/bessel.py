"""The modified Bessel function of the first kind and of order zero."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.numpy_versions import I0_HAS_FULL_RANGE
from anyjit.lib.operands import FLOAT64, kind
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

# From here on, the asymptotic series has a term that is too small to matter.
_FAR = 20.0


def _by_powers(x):
    """All the terms are positive. The k-th has k times the rounding of the square, which is put back."""
    square = x * x
    total, slope, term, order = np.float64(1), np.float64(0), np.float64(1), 0
    while term > total * 1e-17:
        order += 1
        term *= square / (4 * order * order)
        total, slope = total + term, slope + order * term
    return total + slope * (p.fma(x, x, -square) / square) if square > 1 else total


def _asymptotically(x):
    tail, term, order = np.float64(0), np.float64(1), 0
    while term > 2e-17:
        order += 1
        term *= (2 * order - 1) ** 2 / (8 * order * x)
        tail += term
    scale = (1 + tail) / np.sqrt(2 * np.pi * x)
    if not I0_HAS_FULL_RANGE:
        return np.exp(x) * scale
    root = np.exp(x / 2)
    return p.select(root == np.inf, root, root * scale * root)


def bessel_i0(x):
    x = abs(p.cast(x, FLOAT64))
    return _asymptotically(x) if x > _FAR else _by_powers(x)


@override(np.i0)
def i0(x):
    x = np.asarray(x)
    if kind(x) == "c":
        raise TypeError("i0 not supported for complex values")
    dtype = x.dtype if kind(x) == "f" else FLOAT64

    def element(x):
        if I0_HAS_FULL_RANGE:
            return p.cast(bessel_i0(x), dtype)
        # NumPy's overflows as soon as `exp` does.
        growth = np.exp(abs(p.cast(x, dtype)))
        return p.cast(bessel_i0(x), dtype) * p.select(growth == np.inf, growth, p.cast(1, dtype))

    return np.asarray(map_elements(element, x))
