"""The circular functions and their inverses, in the manner of `exponentials`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary.parts import (
    constants,
    define_ufunc,
    horner,
    nearest_multiple,
    ordered_sum,
    to_bits,
    wide_product,
)
from anyjit.lib.operands import as_floats, unless_rare
from anyjit.lib.scalars import complexes
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def _less_quarter_turns(x, count):
    for part in constants(x).half_pi:
        x = p.fma(count, -part, x)
    return x


def _negated_if(x, bits, place):
    """Where the bit at this place is set."""
    top = 8 * x.dtype.itemsize - 1
    sign = p.binary("shl", bits & (1 << place), top - place)
    return p.bitcast(to_bits(x) ^ sign, x.dtype)


def _sine(x, quarter_turns):
    """`sin(x + quarter_turns * pi / 2)`. The sine and the cosine of one angle share nearly all of it."""
    c = constants(x)
    multiple, quadrant = nearest_multiple(x, c.two_over_pi, 0)
    r = _less_quarter_turns(x, multiple)
    z = r * r
    sine, cosine = p.fma(r * z, horner(z, c.sin), r), horner(z, (1.0, -0.5) + c.cos)
    return _negated_if(p.select((quadrant & 1) == quarter_turns, sine, cosine), quadrant + quarter_turns, 1)


def sin_nearby(x):
    return p.select(x == 0, x, _sine(x, 0))


def cos_nearby(x):
    return _sine(x, 1)


def sin(x):
    return unless_rare("sin", abs(x) > constants(x).sin_limit, sin_nearby(x), x)


def cos(x):
    return unless_rare("cos", abs(x) > constants(x).sin_limit, cos_nearby(x), x)


def tan(x):
    return unless_rare("tan", abs(x) > constants(x).sin_limit, tan_nearby(x, 0), x)


def tan_nearby(x, quarter_turns):
    """In the odd quadrants it is `-1 / tan(r)`, so both `r` and its tangent are kept wide."""
    c = constants(x)
    multiple, quadrant = nearest_multiple(x, c.two_over_pi, 0)
    middle, middle_low = wide_product(multiple, p.cast(-c.half_pi[1], x.dtype))
    r, low = ordered_sum(p.fma(multiple, -c.half_pi[0], x), middle)
    r, low = ordered_sum(r, p.fma(multiple, -c.half_pi[2], low + middle_low))
    z = r * r
    high, low = ordered_sum(r, p.fma(r * z, horner(z, c.tan), p.fma(low, z, low)))
    turned = -1 / high
    turned = p.fma(p.fma(turned, low, p.fma(turned, high, 1)), turned, turned)
    return p.select((quadrant + quarter_turns) & 1, turned, p.select(x == 0, x, high))


def _angle(quarter_turns, t, z, coefficients):
    """So many quarter turns, plus the odd function `t + t * z * polynomial(z)`."""
    half_pi = constants(t).half_pi
    tail = p.fma(t * z, horner(z, coefficients), quarter_turns * half_pi[1])
    return p.fma(quarter_turns, half_pi[0], t) + tail


def arctan(x):
    """The angle is measured from the nearest axis or diagonal, where its tangent is at most a half."""
    size, half = abs(x), p.cast(0.5, x.dtype)
    is_steep, is_flat = size > 2, size <= 0.5
    above = p.select(is_flat, size, p.select(is_steep, -1, size - 1))
    t = above / p.select(is_flat, 1, p.select(is_steep, size, size + 1))
    turns = p.select(is_flat, 0, p.select(is_steep, 1, half))
    return np.copysign(_angle(turns, t, t * t, constants(x).atan), x)


def arctan2(y, x):
    is_steep, is_behind, half = abs(y) > abs(x), to_bits(x) < 0, p.cast(0.5, x.dtype)
    small, large = p.select(is_steep, abs(x), abs(y)), p.select(is_steep, abs(y), abs(x))
    is_diagonal = (small + small > large) | (small == np.inf)
    # Halving keeps the sum finite.
    scale = p.select(large > 1, half, 1)
    above = p.select(is_diagonal, (small - large) * scale, small)
    t = p.select(small == large, 0, above / p.select(is_diagonal, p.fma(small, scale, large * scale), large))
    turns = p.select(is_diagonal, half, p.select(is_steep, p.cast(1, x.dtype), 0))
    turns, t = p.select(is_behind, 2 - turns, turns), p.select(is_steep != is_behind, -t, t)
    return np.copysign(_angle(turns, t, t * t, constants(x).atan), y)


def _arcsine_parts(x):
    """Beyond a half, `acos(size)` is `2 * asin(sqrt(z))`. It gives which case this is, `t` and `z`."""
    size = abs(x)
    is_near = size <= 0.5
    z = p.select(is_near, x * x, p.fma(size, -0.5, 0.5))
    return is_near, p.select(is_near, size, 2 * np.sqrt(z)), z


def arcsin(x):
    is_near, t, z = _arcsine_parts(x)
    turns = p.select(is_near, 0, p.cast(1, x.dtype))
    return np.copysign(_angle(turns, p.select(is_near, t, -t), z, constants(x).asin), x)


def arccos(x):
    is_near, t, z = _arcsine_parts(x)
    turns, t = p.select(is_near, 1, p.select(x < 0, p.cast(2, x.dtype), 0)), np.copysign(t, x)
    return _angle(turns, p.select(is_near, -t, t), z, constants(x).asin)


@override(np.arctan2)
def arctan2_of_numbers(a, b):
    return arctan2(*as_floats(a, b))


define_ufunc(np.sin, sin, complexes.sin)
define_ufunc(np.cos, cos, complexes.cos)
define_ufunc(np.tan, tan, complexes.tan)
define_ufunc(np.arcsin, arcsin, complexes.arcsin)
define_ufunc(np.arccos, arccos, complexes.arccos)
define_ufunc(np.arctan, arctan, complexes.arctan)
