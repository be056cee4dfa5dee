"""`exp`, `log`, `pow` and their kin for NumPy's float scalars, with no branch on the usual range.

So they vectorise, and give the same bits on every target. The polynomials are in `coefficients`.
"""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary.coefficients import DOUBLE, SHORT_EXP2, SHORT_LOG2, SINGLE
from anyjit.lib.elementary.parts import (
    clamped,
    constants,
    define_ufunc,
    horner,
    nearest_multiple,
    ordered_sum,
    power_of_two,
    scaled,
    shifted_right,
    to_bits,
    wide_product,
)
from anyjit.lib.operands import FLOAT32, FLOAT64, INT32, as_floats
from anyjit.lib.scalars import complexes
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

# It makes any subnormal number a normal one.
_SUBNORMAL_SCALE = 2.0**64


def split_exponent(x):
    """`frexp`."""
    c = constants(x)
    is_subnormal, is_usual = abs(x) < c.smallest_normal, (x != 0) & (abs(x) < np.inf)
    normal = p.select(is_subnormal, x * _SUBNORMAL_SCALE, x)
    exponent = p.binary("shr", to_bits(abs(normal)), c.fraction_bits) - (c.bias - 1)
    fraction = p.bitcast(to_bits(normal) - p.binary("shl", exponent, c.fraction_bits), x.dtype)
    exponent = p.cast(p.select(is_subnormal, exponent - 64, exponent), INT32)
    return p.select(is_usual, fraction, x), p.select(is_usual, exponent, 0)


def with_exponent(x, exponent):
    """`ldexp`, for an int64 exponent."""
    limit = constants(x).bias + 64
    fraction, own = split_exponent(x)
    total = clamped(clamped(exponent, -4 * limit, 4 * limit) + own, -limit, limit)
    return scaled(fraction, p.cast(total + 2 * constants(x).bias, to_bits(x).dtype))


def _exp_parts(x):
    c = constants(x)
    multiple, exponent = nearest_multiple(x, c.log2_e[0])
    r = p.fma(multiple, -c.ln2[1], p.fma(multiple, -c.ln2[0], x))
    return horner(r, (1.0, 1.0) + c.exp), exponent


def exp(x):
    c = constants(x)
    return scaled(*_exp_parts(clamped(x, -c.exp_limit, c.exp_limit)))


def moderate_exp(x):
    """For an argument whose result is a normal number."""
    fraction, exponent = _exp_parts(x)
    return fraction * power_of_two(exponent, x)


def _exp_of_small(r, low):
    """`exp` of a wide number within ln(2) / 2 of 0, rounded once, so that whole results are exact."""
    high, rest = ordered_sum(p.cast(1, r.dtype), r)
    return high + p.fma(r * r, horner(r, constants(r).exp), p.fma(low, high, rest))


def exp2(x):
    c = constants(x)
    x = clamped(x, -1.5 * c.exp_limit, 1.5 * c.exp_limit)
    whole, exponent = nearest_multiple(x, 1.0)
    r, low = wide_product(x - whole, c.ln2[0])
    return scaled(_exp_of_small(r, p.fma(x - whole, c.ln2[1], low)), exponent)


def normal_log_parts(x):
    """`(f, k)` such that a positive normal `x` is `(1 + f) * 2**k`, with `1 + f` within a factor √2 of 1."""
    c, least = constants(x), to_bits(p.cast(0.7071067811865476, x.dtype))
    bits, unit = to_bits(x) + (to_bits(p.cast(1, x.dtype)) - least), 1 << c.fraction_bits
    # The last bits of this float are units, which saves a conversion that AVX2 lacks.
    exponent = p.bitcast(shifted_right(bits, c.fraction_bits) | to_bits(p.cast(unit, x.dtype)), x.dtype)
    return p.bitcast((bits & (unit - 1)) + least, x.dtype) - 1, exponent - (unit + c.bias)


def _log_parts(x):
    is_subnormal = x < constants(x).smallest_normal
    f, k = normal_log_parts(p.select(is_subnormal, x * _SUBNORMAL_SCALE, x))
    return f, k - p.select(is_subnormal, p.cast(64, x.dtype), 0)


def with_log_edges(x, value):
    return p.select(x > 0, p.select(x < np.inf, value, x), p.select(x == 0, p.cast(-np.inf, x.dtype), np.nan))


def _log_tail(f):
    """`log(1 + f) - f`. With `s = f / (2 + f)`, the logarithm is `2 * atanh(s)`, which needs fewer terms."""
    if f.dtype == FLOAT32:
        return f * f * horner(f, SINGLE.log)
    s = p.binary("div", f, 2 + f)
    z = s * s
    return s * p.fma(z, horner(z, DOUBLE.log), -f)


def log_from_parts(f, k, extra=None):
    c = constants(f)
    tail = _log_tail(f) if extra is None else _log_tail(f) + extra
    return p.fma(k, c.ln2[0], f + p.fma(k, c.ln2[1], tail))


def log(x):
    return with_log_edges(x, log_from_parts(*_log_parts(x)))


def _log_times(f, factor):
    """`log(1 + f)` times a wide number."""
    return p.fma(f, factor[0], p.fma(f, factor[1], _log_tail(f) * factor[0]))


def log2(x):
    f, k = _log_parts(x)
    return with_log_edges(x, k + _log_times(f, constants(x).log2_e))


def log10(x):
    c, (f, k) = constants(x), _log_parts(x)
    return with_log_edges(x, p.fma(k, c.log10_2[0], p.fma(k, c.log10_2[1], _log_times(f, c.log10_e))))


def wide_log(x):
    """The logarithm of a positive finite float64, to about 64 bits."""
    f, k = _log_parts(x)
    divisor, divisor_low = ordered_sum(np.float64(2), f)
    inverse = 1 / divisor
    s = f * inverse
    s_low = (p.fma(-s, divisor, f) - s * divisor_low) * inverse
    z, z_low = wide_product(s, s)
    cube, cube_low = wide_product(z, s)
    cube_low = p.fma(z_low, s, p.fma(3 * z, s_low, cube_low))
    factor, factor_low = ordered_sum(np.float64(DOUBLE.two_thirds[0]), z * horner(z, DOUBLE.wide_log))
    tail, tail_low = wide_product(cube, factor)
    tail_low = p.fma(cube, factor_low + DOUBLE.two_thirds[1], p.fma(cube_low, factor, tail_low))
    series, series_low = ordered_sum(2 * s, tail)
    whole, whole_low = wide_product(k, np.float64(DOUBLE.ln2[0]))
    high, low = ordered_sum(whole, series)
    return ordered_sum(
        high, low + (p.fma(k, DOUBLE.ln2[1], whole_low) + (series_low + p.fma(2, s_low, tail_low)))
    )


def exp_of_wide(high, low):
    """`exp` of a wide float64."""
    limited = clamped(high, -DOUBLE.exp_limit, DOUBLE.exp_limit)
    multiple, exponent = nearest_multiple(limited, DOUBLE.log2_e[0])
    rest = p.fma(multiple, -DOUBLE.ln2[1], p.select(limited == high, low, 0))
    return scaled(_exp_of_small(*ordered_sum(p.fma(multiple, -DOUBLE.ln2[0], limited), rest)), exponent)


def _single_power(size, y):
    """In doubles, with polynomials that are just long enough for a single's digits."""
    f, k = normal_log_parts(p.cast(size, FLOAT64))
    s = p.binary("div", f, 2 + f)
    t = clamped(p.cast(y, FLOAT64) * p.fma(s, horner(s * s, SHORT_LOG2), k), -200, 200)
    whole, exponent = nearest_multiple(t, 1.0)
    return p.cast(horner(t - whole, (1.0,) + SHORT_EXP2) * power_of_two(exponent, t), FLOAT32)


def power(x, y):
    size = abs(x)
    if x.dtype == FLOAT32:
        usual = _single_power(size, y)
    else:
        high, low = wide_log(size)
        t, t_low = wide_product(high, y)
        usual = exp_of_wide(t, p.fma(low, y, t_low))
    extreme = p.select((size > 1) == (y > 0), p.cast(np.inf, x.dtype), 0)
    value = p.select((size == 0) | (size == np.inf), extreme, usual)
    value = p.select((x != x) | (y != y), x + y, p.select(size == 1, 1, value))
    is_whole = y == np.floor(y)
    value = p.select(is_whole & (0.5 * y != np.floor(0.5 * y)), np.copysign(value, x), value)
    value = p.select((x < 0) & (x > -np.inf) & ~is_whole, np.nan, value)
    return p.select((y == 0) | (x == 1), 1, value)


def erf(x):
    """Beyond 1 it is `1 - exp(polynomial)`, which needs to be exact only where `exp` is not tiny."""
    c, size = constants(x), abs(x)
    near = p.fma(size, horner(x * x, c.erf_near), size)
    far = 1 - moderate_exp(horner(p.select(size > c.erf_limit, c.erf_limit, size) - 1, c.erf_far))
    return np.copysign(p.select(size < 1, near, far), x)


def cbrt(x):
    """A polynomial, a step of Halley's, and one of Newton's with an exact residual."""
    fraction, exponent = split_exponent(abs(x))
    third, scale = nearest_multiple(p.cast(exponent, x.dtype), 1 / 3)
    rest = p.fma(third, -3, p.cast(exponent, x.dtype))
    m = fraction * p.select(rest == 0, 1, p.select(rest > 0, p.cast(2, x.dtype), 0.5))
    y = horner(m, constants(x).cbrt)
    cube = y * y * y
    y *= p.fma(m, 2, cube) / p.fma(cube, 2, m)
    square, low = wide_product(y, y)
    y -= p.fma(low, y, p.fma(square, y, -m)) / (3 * square)
    return p.select((x != 0) & (abs(x) < np.inf), np.copysign(y * power_of_two(scale, x), x), x)


def hypot(x, y):
    """Very large and very small operands are scaled by a power of two first."""
    c, x, y = constants(x), abs(x), abs(y)
    large, small = p.select(x < y, y, x), p.select(x < y, x, y)
    one, step = p.cast(1, x.dtype), p.cast(c.hypot_scale, x.dtype)
    down = p.select(large > c.hypot_limit, 1 / step, p.select(large < 1 / c.hypot_limit, step, one))
    up = p.select(large > c.hypot_limit, step, p.select(large < 1 / c.hypot_limit, 1 / step, one))
    large, small = large * down, small * down
    return p.select((x == np.inf) | (y == np.inf), np.inf, np.sqrt(p.fma(large, large, small * small)) * up)


@override(np.hypot)
def hypot_of_numbers(a, b):
    return hypot(*as_floats(a, b))


define_ufunc(np.exp, exp, complexes.exp)
define_ufunc(np.exp2, exp2, complexes.exp2)
define_ufunc(np.log, log, complexes.log)
define_ufunc(np.log2, log2, complexes.log2)
define_ufunc(np.log10, log10, complexes.log10)
define_ufunc(np.cbrt, cbrt)
