"""NumPy's functions that are short formulas in others: phases, polynomials and the like."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.operands import INT64, kind, operand, real_only
from anyjit.lib.table import override


@override(np.angle)
def angle(z, deg=False):
    z = np.asarray(z)
    radians = np.arctan2(z.imag if kind(z) == "c" else 0, z.real)
    return radians * (180 / np.pi) if deg else radians


@override(np.isreal)
def isreal(x):
    return np.imag(x) == 0


@override(np.iscomplex)
def iscomplex(x):
    return np.asarray(x).imag != 0


@override(np.isposinf)
def isposinf(x):
    real_only(operand(x))
    return np.isinf(x) & np.greater(x, 0)


@override(np.isneginf)
def isneginf(x):
    real_only(operand(x))
    return np.isinf(x) & np.less(x, 0)


@override(np.fix)
def fix(x, out=None):
    return np.trunc(x, out=out)


@override(np.sinc)
def sinc(x):
    def element(x):
        turned = np.pi * x
        return np.sin(turned) / turned if turned != 0 else turned + 1

    return map_elements(element, np.asarray(x))


@override(np.vander)
def vander(x, N=None, increasing=False):
    x = np.asarray(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    result = np.ones((len(x), len(x) if N is None else N), p.result_type(x, INT64))
    rising = result[:, :: 1 if increasing else -1]
    for column in range(1, result.shape[1]):
        rising[:, column] = rising[:, column - 1] * x
    return result


@override(np.polyval)
def polyval(p, x):
    return np.poly1d(p)(x) if isinstance(x, np.poly1d) else _by_horner(np.asarray(p), x)


def _by_horner(coefficients, x):
    def element(x):
        total = p.cast(0, p.result_type(coefficients, x))
        for coefficient in coefficients:
            total = total * x + coefficient
        return total

    return map_elements(element, np.asarray(x))
