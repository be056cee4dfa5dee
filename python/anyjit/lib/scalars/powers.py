"""`np.power` and `np.float_power`, for numbers."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import exponentials
from anyjit.lib.operands import FLOAT64, kind, without_booleans
from anyjit.lib.scalars import complexes
from anyjit.lib.table import override

# A constant whole exponent up to this is multiplied out. For floats that stays within 2 ULP only up to 4.
_MAX_UNROLLED_POWER = 64


@override(np.power)
def power(a, b):
    a, b = without_booleans(a, b)
    if kind(a) == "c":
        return complexes.power(a, b)
    if kind(a) == "f":
        return _float_power(a, b)
    if b < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    if p.is_constant(b) and b <= _MAX_UNROLLED_POWER:
        return _multiplied_out(a, int(b))
    result = p.cast(1, a.dtype)
    while b != 0:
        result, a, b = p.select(b & 1, result * a, result), a * a, p.binary("shr", b, 1)
    return result


def _multiplied_out(x, exponent):
    """`x ** exponent` for a constant exponent that is not negative."""
    if exponent <= 1:
        return x if exponent == 1 else p.cast(1, x.dtype)
    half = _multiplied_out(x, p.binary("shr", exponent, 1))
    return half * half * x if exponent & 1 else half * half


def _float_power(x, y):
    if not p.is_constant(y):
        return exponentials.power(x, y)
    most = 6 if p.is_fastmath() else 4
    if y == p.unary("floor", y) and 0 <= y <= most:
        return _multiplied_out(x, int(y))
    if y == -1 or (p.is_fastmath() and y in (-1.5, -2, -3)):
        return 1 / _float_power(x, -y)
    if y in (0.5, -0.5, 1.5):
        # Unlike a square root, a power of -0.0 or -inf is positive.
        size = p.select(x == -np.inf, np.inf, p.select(x == 0, 0.0, x))
        root = p.unary("sqrt", size)
        return root if y == 0.5 else 1 / root if y == -0.5 else size * root
    return exponentials.power(x, y)


@override(np.float_power)
def float_power(a, b):
    dtype = p.result_type(a, b, FLOAT64)
    return power(p.cast(a, dtype), p.cast(b, dtype))
