"""The rare ranges of some functions, for back ends with no maths library that is exact enough."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import special
from anyjit.lib.elementary.angles import cos_nearby, sin_nearby, tan_nearby
from anyjit.lib.elementary.exponentials import split_exponent, with_exponent
from anyjit.lib.operands import FLOAT64, INT64, unless_rare
from anyjit.overlays import amdgpu, cuda, opencl

EXACT_ARITHMETIC = True

_DIGIT_BITS = 24
# Enough to leave the fraction of any float's quarter turns exact to its last place.
_DIGITS_USED = 8


def _digits_of_two_over_pi(count):
    """In base 2**24, from Machin's formula."""
    one = 1 << (_DIGIT_BITS * count + 64)

    def arctangent_of_inverse(n):
        return sum((-1) ** k * (one // n ** (2 * k + 1)) // (2 * k + 1) for k in range(one.bit_length() // 4))

    pi = 16 * arctangent_of_inverse(5) - 4 * arctangent_of_inverse(239)
    bits = (2 * one << _DIGIT_BITS * count) // pi
    return tuple(float(bits >> _DIGIT_BITS * at & (1 << _DIGIT_BITS) - 1) for at in reversed(range(count)))


_TWO_OVER_PI = _digits_of_two_over_pi(1024 // _DIGIT_BITS + _DIGITS_USED)


def _quarter_turns(x):
    """A finite float64 as a count of quarter turns, modulo 4, and an angle of at most an eighth of a turn."""
    # The digits before these would add only whole turns.
    first = max((p.index(split_exponent(x)[1]) - 55) // _DIGIT_BITS, 0)
    scaled = with_exponent(x, p.cast(-_DIGIT_BITS * first, INT64))
    # Each half times a digit is exact.
    upper = p.bitcast(p.bitcast(scaled, INT64) & -(1 << 27), FLOAT64)
    halves, turns, high, low = (upper, scaled - upper), np.float64(0), np.float64(0), np.float64(0)
    for at in range(first, first + _DIGITS_USED):
        halves = (halves[0] / (1 << _DIGIT_BITS), halves[1] / (1 << _DIGIT_BITS))
        digit = _TWO_OVER_PI[max(min(at, len(_TWO_OVER_PI) - 1), 0)]
        for half in halves:
            term = half * digit
            term -= 4 * np.rint(term / 4)
            total = high + term
            share = total - high
            low += (high - (total - share)) + (term - share)
            turns, high = turns + np.rint(total), total - np.rint(total)
    return p.cast(turns, INT64), p.fma(high, np.pi / 2, p.fma(high, 6.123233995736766e-17, low * (np.pi / 2)))


def _sine(x, extra_turns):
    turns, angle = _quarter_turns(x)
    value = p.select((turns + extra_turns) & 1, cos_nearby(angle), sin_nearby(angle))
    return p.select((turns + extra_turns) & 2, -value, value)


def _tangent(x):
    turns, angle = _quarter_turns(x)
    return tan_nearby(angle, turns)


def _remainder(a, b):
    """Long division, in which each subtraction is exact."""
    size, divisor = abs(a), abs(b)
    if not ((size < np.inf) & (divisor > 0)):
        return p.cast(np.nan, a.dtype)
    while size >= divisor:
        step = with_exponent(divisor, p.cast(split_exponent(size)[1] - split_exponent(divisor)[1], INT64))
        size -= p.select(step > size, step / 2, step)
    return np.copysign(size, a)


def without_library(name, rare, usual, *operands):
    if name == "erfc":
        return special.erfc(*operands)
    if name in ("tgamma", "lgamma"):
        return (special.gamma if name == "tgamma" else special.lgamma)(*operands)
    if name not in ("sin", "cos", "tan", "fmod"):
        return p.libm(name, rare, usual, *operands)
    if not rare:
        return usual
    if name == "fmod":
        return _remainder(*operands)
    x = p.cast(operands[0], FLOAT64)
    value = _tangent(x) if name == "tan" else _sine(x, int(name == "cos"))
    return p.cast(p.select(np.isfinite(x), value, np.nan), usual.dtype)


for table in (cuda, amdgpu):
    table.device_override(unless_rare)(without_library)


@opencl.device_override(unless_rare)
def without_loose_angles(name, rare, usual, *operands):
    """OpenCL allows its own 4 ULP or more."""
    if name in ("sin", "cos", "tan") and p.device_has("float64"):
        return without_library(name, rare, usual, *operands)
    return p.libm(name, rare, usual, *operands)
