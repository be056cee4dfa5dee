"""The bits of a `float16`, to and from wider floats."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT32, FLOAT64, UINT32

EXACT_ARITHMETIC = True

UINT16 = np.dtype(np.uint16)
# The bits of some `float32`s: infinity, the least that is too large, and the least that is normal as a
# `float16`.
_INFINITY, _TOO_LARGE, _LEAST_NORMAL = 0x7F800000, 0x47800000, 0x38800000
_BIAS = 127 - 15 << 23


def _word(x):
    return p.cast(x, UINT32)


def from_half(bits):
    size = _word(bits) & _word(0x7FFF)
    shifted = size << _word(13)
    subnormal = p.bitcast(p.cast(size, FLOAT32) * np.float32(2.0**-24), UINT32)
    normal = p.select(size >= 0x7C00, shifted | _word(_INFINITY), shifted + _word(_BIAS))
    sign = (_word(bits) & _word(0x8000)) << _word(16)
    return p.bitcast(p.select(size < 0x400, subnormal, normal) | sign, FLOAT32)


def to_half(x):
    """Any real number, rounded once to the nearest, with ties to even."""
    bits = (
        _rounded_to_odd(p.cast(x, FLOAT64))
        if p.result_type(x) == FLOAT64
        else p.bitcast(p.cast(x, FLOAT32), UINT32)
    )
    size = bits & _word(0x7FFFFFFF)
    # Adding a half leaves the float's own rounding just the bits of a subnormal.
    subnormal = p.bitcast(p.bitcast(size, FLOAT32) + np.float32(0.5), UINT32) - p.bitcast(
        np.float32(0.5), UINT32
    )
    normal = (size - _word(_BIAS) + _word(0xFFF) + (size >> _word(13) & _word(1))) >> _word(13)
    beyond = p.select(size > _INFINITY, _word(0x7E00), _word(0x7C00))
    half = p.select(size >= _TOO_LARGE, beyond, p.select(size < _LEAST_NORMAL, subnormal, normal))
    return p.cast(half | bits >> _word(16) & _word(0x8000), UINT16)


def _rounded_to_odd(x):
    """The bits of a `float32` that rounds as this `float64` would: cut short, and odd if inexact."""
    nearest = p.cast(x, FLOAT32)
    back = p.cast(nearest, FLOAT64)
    return (p.bitcast(nearest, UINT32) - _word(abs(back) > abs(x))) | _word(back != x)
