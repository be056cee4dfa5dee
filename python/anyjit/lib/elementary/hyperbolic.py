"""`expm1`, `log1p`, the hyperbolic functions and their inverses, in the manner of `exponentials`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary.exponentials import log_from_parts, moderate_exp, normal_log_parts, with_log_edges
from anyjit.lib.elementary.parts import (
    clamped,
    constants,
    define_ufunc,
    horner,
    nearest_multiple,
    ordered_sum,
    power_of_two,
)
from anyjit.lib.scalars import complexes

EXACT_ARITHMETIC = True

_LN2 = 0.6931471805599453
# Below this, a function that starts as `x` is `x` in either width. Above its inverse, 1 is lost beside `x`.
_TINY = 2.0**-60


def _reduced(x):
    """`x` as `k * ln(2)` plus a wide number. It gives the two parts of that, and `k` as a biased exponent."""
    c = constants(x)
    multiple, exponent = nearest_multiple(x, c.log2_e[0])
    first = p.fma(multiple, -c.ln2[0], x)
    r = p.fma(multiple, -c.ln2[1], first)
    return r, p.fma(multiple, -c.ln2[1], first - r), exponent


def expm1(x):
    """Half of it is computed, so that the power of two is finite wherever the result is."""
    c = constants(x)
    r, low, exponent = _reduced(clamped(x, -40, (c.bias + 1.4) * _LN2))
    scale = power_of_two(exponent - 1, x)
    half = p.fma(scale, p.fma(r * r, horner(r, c.expm1), low), p.fma(scale, r, scale - 0.5))
    return p.select(abs(x) < _TINY, x, half + half)


def _exponentials(x, sign):
    """`(exp(size) + sign * exp(-size)) / 2` by the addition theorems. Half is computed, as in `expm1`."""
    c, size = constants(x), abs(x)
    limit = (c.bias + 2.4) * _LN2
    r, low, exponent = _reduced(p.select(size > limit, limit, size))
    rising = power_of_two(exponent - 2, x)
    falling = p.select(size < 40, sign * power_of_two(4 * c.bias - 2 - exponent, x), 0)
    z, (value, value_low), slope = r * r, ordered_sum(rising, falling), rising - falling
    even, odd = z * horner(z, c.expm1[::2]), p.fma(r * z, horner(z, c.expm1[1::2]), low)
    return 2 * (p.fma(slope, r, value) + p.fma(value, even, p.fma(slope, odd, value_low)))


def sinh(x):
    return p.select(abs(x) < _TINY, x, np.copysign(_exponentials(x, -1), x))


def cosh(x):
    return _exponentials(x, 1)


def tanh(x):
    c, size, z = constants(x), abs(x), x * x
    doubled = 2 * p.select(size > 20, 20, size)
    if p.is_fastmath():
        r, _, exponent = _reduced(doubled)
        scale = power_of_two(exponent, x)
        growth = p.fma(scale, p.fma(r * r, horner(r, c.expm1), r), scale - 1)
        return np.copysign(growth / (growth + 2), x)
    near = p.fma(size * z, horner(z, c.tanh), size)
    return np.copysign(p.select(size < 0.625, near, 1 - 2 / (moderate_exp(doubled) + 1)), x)


def _log_of_one_plus(high, low, is_doubled=False):
    """For a wide number. What rounding takes from the sum is put back to the first order."""
    total = 1 + high
    f, k = normal_log_parts(total)
    lost = high - (total - 1)
    lost = lost if low is None else lost + low
    return with_log_edges(total, log_from_parts(f, p.select(is_doubled, k + 1, k), lost / total))


def log1p(x):
    return p.select(x == 0, x, _log_of_one_plus(x, None))


def _log_of_sum(size, larger, smaller):
    """`log(1 + larger + smaller)`, which is `log(2 * size)` where a square of the size might overflow."""
    is_huge, (high, low) = size > 1 / _TINY, ordered_sum(larger, smaller)
    return _log_of_one_plus(p.select(is_huge, size, high), p.select(is_huge, 0, low), is_huge)


def arcsinh(x):
    size = abs(x)
    return np.copysign(_log_of_sum(size, size, x * x / (1 + np.sqrt(p.fma(x, x, 1)))), x)


def arccosh(x):
    t = x - 1
    square = p.fma(t, t, t + t)
    root = np.sqrt(square)
    # The root's own error would be most of the result's.
    rest = p.fma(-root, root, square) / p.fma(root, 2, _TINY)
    return p.select(x < 1, np.nan, _log_of_sum(x, root, t + rest))


def arctanh(x):
    """Half of `log(1 + 2 * size / (1 - size))`, with a wide quotient."""
    size = abs(x)
    gap, gap_low = ordered_sum(p.cast(1, x.dtype), -size)
    inverse = 1 / gap
    high = 2 * size * inverse
    low = p.fma(-high, gap_low, p.fma(-high, gap, 2 * size)) * inverse
    return np.copysign(0.5 * _log_of_one_plus(high, low), x)


define_ufunc(np.tanh, tanh, complexes.tanh)
define_ufunc(np.expm1, expm1, complexes.expm1)
define_ufunc(np.log1p, log1p, complexes.log1p)
define_ufunc(np.sinh, sinh, complexes.sinh)
define_ufunc(np.cosh, cosh, complexes.cosh)
define_ufunc(np.arcsinh, arcsinh, complexes.arcsinh)
define_ufunc(np.arccosh, arccosh, complexes.arccosh)
define_ufunc(np.arctanh, arctanh, complexes.arctanh)
