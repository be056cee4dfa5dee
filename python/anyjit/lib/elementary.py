"""`exp`, `log`, `sin` and their kin for NumPy's float scalars, with no branch on the usual range.

So they vectorise, and give the same bits on every target. A *wide* number is a pair whose exact sum
holds about twice the digits. The polynomials are in `coefficients`.
"""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.coefficients import DOUBLE, SINGLE
from anyjit.lib.operands import FLOAT32, FLOAT64, INT64

EXACT_ARITHMETIC = True

_INT32 = np.dtype(np.int32)


def _constants(x):
    return SINGLE if x.dtype == FLOAT32 else DOUBLE


def to_bits(x):
    return p.bitcast(x, _INT32 if x.dtype == FLOAT32 else INT64)


def _horner(x, coefficients):
    """A long polynomial's small terms go in two chains, even and odd, which a processor runs side by side."""
    if len(coefficients) > 9:
        even, odd = _horner(x * x, coefficients[4::2]), _horner(x * x, coefficients[5::2])
        coefficients = coefficients[:4] + (p.fma(odd, x, even),)
    total = p.cast(coefficients[-1], x.dtype)
    for coefficient in coefficients[-2::-1]:
        total = p.fma(total, x, coefficient)
    return total


def _ordered_sum(a, b):
    """`a + b` as a wide number, where `a` is the larger or 0."""
    total = a + b
    return total, (a - total) + b


def _product(a, b):
    """`a * b` as a wide number."""
    product = a * b
    return product, p.fma(a, b, -product)


def _nearest_multiple(x, factor):
    """`x * factor` rounded to a whole number, as a float and as an integer. Adding `rounder` does both."""
    rounder = p.cast(_constants(x).rounder, x.dtype)
    shifted = p.fma(x, factor, rounder)
    return shifted - rounder, to_bits(shifted) - to_bits(rounder)


def _clamped(x, low, high):
    """NaN stays."""
    return p.select(x > high, high, p.select(x < low, low, x))


def _power_of_two(exponent, like):
    c = _constants(like)
    return p.bitcast(p.binary("shl", exponent + c.bias, c.fraction_bits), like.dtype)


def _scaled(x, exponent):
    """`x * 2**exponent`, in two steps so that the result can be subnormal or overflow."""
    half = p.binary("shr", exponent, 1)
    return x * _power_of_two(half, x) * _power_of_two(exponent - half, x)


def split_exponent(x):
    """`frexp`."""
    c = _constants(x)
    is_subnormal, is_usual = abs(x) < c.smallest_normal, (x != 0) & (abs(x) < np.inf)
    normal = p.select(is_subnormal, x * 18446744073709551616.0, x)
    exponent = p.binary("shr", to_bits(abs(normal)), c.fraction_bits) - (c.bias - 1)
    fraction = p.bitcast(to_bits(normal) - p.binary("shl", exponent, c.fraction_bits), x.dtype)
    exponent = p.cast(p.select(is_subnormal, exponent - 64, exponent), _INT32)
    return p.select(is_usual, fraction, x), p.select(is_usual, exponent, 0)


def with_exponent(x, exponent):
    """`ldexp`, for an int64 exponent."""
    limit = _constants(x).bias + 64
    fraction, own = split_exponent(x)
    total = _clamped(_clamped(exponent, -4 * limit, 4 * limit) + own, -limit, limit)
    return _scaled(fraction, p.cast(total, to_bits(x).dtype))


def _exp_parts(x):
    c = _constants(x)
    multiple, exponent = _nearest_multiple(x, c.log2_e[0])
    r = p.fma(multiple, -c.ln2[1], p.fma(multiple, -c.ln2[0], x))
    return _horner(r, (1.0, 1.0) + c.exp), exponent


def exp(x):
    c = _constants(x)
    return _scaled(*_exp_parts(_clamped(x, -c.exp_limit, c.exp_limit)))


def _moderate_exp(x):
    """For an argument whose result is a normal number."""
    fraction, exponent = _exp_parts(x)
    return fraction * _power_of_two(exponent, x)


def _exp_of_small(r, low):
    """`exp` of a wide number within ln(2) / 2 of 0, rounded once, so that whole results are exact."""
    high, rest = _ordered_sum(p.cast(1, r.dtype), r)
    return high + p.fma(r * r, _horner(r, _constants(r).exp), p.fma(low, high, rest))


def exp2(x):
    c = _constants(x)
    x = _clamped(x, -1.5 * c.exp_limit, 1.5 * c.exp_limit)
    whole, exponent = _nearest_multiple(x, 1.0)
    r, low = _product(x - whole, c.ln2[0])
    return _scaled(_exp_of_small(r, p.fma(x - whole, c.ln2[1], low)), exponent)


def _log_parts(x):
    """`(f, k)` such that a positive finite `x` is `(1 + f) * 2**k`, with `1 + f` within a factor √2 of 1."""
    c = _constants(x)
    is_subnormal = x < c.smallest_normal
    bits = to_bits(p.select(is_subnormal, x * 18446744073709551616.0, x))
    exponent = p.binary("shr", bits - to_bits(p.cast(0.7071067811865476, x.dtype)), c.fraction_bits)
    fraction = p.bitcast(bits - p.binary("shl", exponent, c.fraction_bits), x.dtype)
    return fraction - 1, p.cast(p.cast(exponent, _INT32), x.dtype) - p.select(
        is_subnormal, p.cast(64, x.dtype), 0
    )


def _with_log_edges(x, value):
    edge = p.select(x == 0, -np.inf, p.select(x < 0, np.nan, x))
    return p.select((x > 0) & (x < np.inf), value, edge)


def log(x):
    """With `s = f / (2 + f)`, `log(1 + f)` is `2 * atanh(s)`."""
    c = _constants(x)
    f, k = _log_parts(x)
    s = p.binary("div", f, 2 + f)
    z, half_square = s * s, 0.5 * f * f
    correction = p.fma(s, p.fma(z, _horner(z, c.log), half_square), k * c.ln2[1]) - half_square
    return _with_log_edges(x, p.fma(k, c.ln2[0], f + correction))


def _wide_log(x):
    """The logarithm of a positive finite float64, to about 64 bits."""
    f, k = _log_parts(x)
    divisor, divisor_low = _ordered_sum(np.float64(2), f)
    inverse = 1 / divisor
    s = f * inverse
    s_low = (p.fma(-s, divisor, f) - s * divisor_low) * inverse
    z, z_low = _product(s, s)
    cube, cube_low = _product(z, s)
    cube_low = p.fma(z_low, s, p.fma(3 * z, s_low, cube_low))
    factor, factor_low = _ordered_sum(np.float64(DOUBLE.two_thirds[0]), z * _horner(z, DOUBLE.wide_log))
    tail, tail_low = _product(cube, factor)
    tail_low = p.fma(cube, factor_low + DOUBLE.two_thirds[1], p.fma(cube_low, factor, tail_low))
    series, series_low = _ordered_sum(2 * s, tail)
    whole, whole_low = _product(k, np.float64(DOUBLE.ln2[0]))
    high, low = _ordered_sum(whole, series)
    return _ordered_sum(
        high, low + (p.fma(k, DOUBLE.ln2[1], whole_low) + (series_low + p.fma(2, s_low, tail_low)))
    )


def _log_times(x, factor):
    if x.dtype == FLOAT32:
        return p.cast(log(p.cast(x, FLOAT64)) * factor[0], FLOAT32)
    high, low = _wide_log(x)
    return _with_log_edges(x, p.fma(high, factor[0], p.fma(high, factor[1], low * factor[0])))


def log2(x):
    return _log_times(x, DOUBLE.log2_e)


def log10(x):
    return _log_times(x, DOUBLE.log10_e)


def power(x, y):
    size = abs(x)
    if x.dtype == FLOAT32:
        usual = p.cast(exp(p.cast(y, FLOAT64) * log(p.cast(size, FLOAT64))), FLOAT32)
    else:
        high, low = _wide_log(size)
        t, t_low = _product(high, y)
        clamped = _clamped(t, -DOUBLE.exp_limit, DOUBLE.exp_limit)
        multiple, exponent = _nearest_multiple(clamped, DOUBLE.log2_e[0])
        rest = p.fma(multiple, -DOUBLE.ln2[1], p.select(clamped == t, p.fma(low, y, t_low), 0))
        usual = _scaled(
            _exp_of_small(*_ordered_sum(p.fma(multiple, -DOUBLE.ln2[0], clamped), rest)), exponent
        )
    extreme = p.select((size > 1) == (y > 0), p.cast(np.inf, x.dtype), 0)
    value = p.select((size == 0) | (size == np.inf), extreme, usual)
    value = p.select((x != x) | (y != y), x + y, p.select(size == 1, 1, value))
    is_whole = y == np.floor(y)
    value = p.select(is_whole & (0.5 * y != np.floor(0.5 * y)), np.copysign(value, x), value)
    value = p.select((x < 0) & (x > -np.inf) & ~is_whole, np.nan, value)
    return p.select((y == 0) | (x == 1), 1, value)


def _sine(x, quarter_turns):
    """`sin(x + quarter_turns * pi / 2)`."""
    c = _constants(x)
    multiple, quadrant = _nearest_multiple(x, c.two_over_pi)
    middle, middle_low = _product(multiple, p.cast(-c.half_pi[1], x.dtype))
    r, low = _ordered_sum(p.fma(multiple, -c.half_pi[0], x), middle)
    r, low = _ordered_sum(r, p.fma(multiple, -c.half_pi[2], low + middle_low))
    z = r * r
    sine = r + p.fma(r * z, _horner(z, c.sin), p.fma(-0.5 * z, low, low))
    cosine = 1 + p.fma(z, p.fma(z, _horner(z, c.cos), -0.5), -r * low)
    quadrant += quarter_turns
    value = p.select(quadrant & 1, cosine, sine)
    return p.select(quadrant & 2, -value, value)


def sin(x):
    return p.libm("sin", abs(x) > _constants(x).sin_limit, p.select(x == 0, x, _sine(x, 0)), x)


def cos(x):
    return p.libm("cos", abs(x) > _constants(x).sin_limit, _sine(x, 1), x)


def tanh(x):
    size, z = abs(x), x * x
    near = p.fma(size * z, _horner(z, _constants(x).tanh), size)
    far = 1 - 2 / (_moderate_exp(2 * p.select(size > 20, 20, size)) + 1)
    return np.copysign(p.select(size < 0.625, near, far), x)


def erf(x):
    """Beyond 1 it is `1 - exp(polynomial)`, which needs to be exact only where `exp` is not tiny."""
    c, size = _constants(x), abs(x)
    near = p.fma(size, _horner(x * x, c.erf_near), size)
    far = 1 - _moderate_exp(_horner(p.select(size > c.erf_limit, c.erf_limit, size) - 1, c.erf_far))
    return np.copysign(p.select(size < 1, near, far), x)


def hypot(x, y):
    """Very large and very small operands are scaled by a power of two first."""
    c, x, y = _constants(x), abs(x), abs(y)
    large, small = p.select(x < y, y, x), p.select(x < y, x, y)
    one, step = p.cast(1, x.dtype), p.cast(c.hypot_scale, x.dtype)
    down = p.select(large > c.hypot_limit, 1 / step, p.select(large < 1 / c.hypot_limit, step, one))
    up = p.select(large > c.hypot_limit, step, p.select(large < 1 / c.hypot_limit, 1 / step, one))
    large, small = large * down, small * down
    return p.select((x == np.inf) | (y == np.inf), np.inf, np.sqrt(p.fma(large, large, small * small)) * up)
