"""The ufuncs that take floats apart, step between them, or add their logarithms."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import exponentials
from anyjit.lib.elementary.parts import to_bits
from anyjit.lib.operands import INT64, as_floats, inexact, inexact_type, kind, real_only
from anyjit.lib.table import override

EXACT_ARITHMETIC = True
# C leaves it open for infinity and NaN, and NumPy passes on what the C library gives: -1 on Windows.
with np.errstate(invalid="ignore"):
    _EXPONENT_OF_INFINITY = int(np.frexp(np.inf)[1])


@override(np.frexp)
def frexp(x):
    real_only(x)
    fraction, exponent = exponentials.split_exponent(inexact(x))
    if _EXPONENT_OF_INFINITY == 0:
        return fraction, exponent
    return fraction, p.select(np.isfinite(fraction), exponent, _EXPONENT_OF_INFINITY)


@override(np.ldexp)
def ldexp(x, exponent):
    real_only(x)
    if kind(exponent) not in "biu" or p.result_type(exponent, INT64) != INT64:
        p.refuse(f"ldexp takes a signed integer exponent, not {p.describe(exponent)}", "convert it")
    return exponentials.with_exponent(p.cast(x, inexact_type(x)), p.cast(exponent, INT64))


@override(np.modf)
def modf(x):
    real_only(x)
    x = inexact(x)
    whole = np.trunc(x)
    return np.copysign(p.select(np.isinf(x), 0, x - whole), x), whole


def _stepped(x, is_outward):
    """The neighbour of a float that is further from zero, or nearer."""
    bits = to_bits(x)
    return p.bitcast(p.select(is_outward, bits + 1, bits - 1), x.dtype)


@override(np.nextafter)
def nextafter(x, target):
    x, target = as_floats(x, target)
    start = p.select(x == 0, np.copysign(x, target), x)
    moved = p.select(x == target, target, _stepped(start, (x == 0) | ((x < target) == (x > 0))))
    return p.select(np.isnan(x) | np.isnan(target), x + target, moved)


@override(np.spacing)
def spacing(x):
    real_only(x)
    x = inexact(x)
    x = p.select(x == 0, 0, x)
    return p.select(np.isfinite(x), _stepped(x, True) - x, np.nan)


@override(np.heaviside)
def heaviside(x, at_zero):
    x, at_zero = as_floats(x, at_zero)
    return p.select(x == 0, at_zero, p.select(x > 0, 1, p.select(x < 0, 0, x)))


def _define_sum_of_powers(ufunc, power, log_of_e):
    @override(ufunc)
    def log_of_sum(a, b):
        a, b = as_floats(a, b)
        # Equal infinities have no difference.
        gap = p.select(a == b, 0, abs(a - b))
        return np.maximum(a, b) + np.log1p(power(-gap)) * log_of_e


_define_sum_of_powers(np.logaddexp, np.exp, 1.0)
_define_sum_of_powers(np.logaddexp2, np.exp2, 1.4426950408889634)
