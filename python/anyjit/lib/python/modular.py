"""Arithmetic modulo a Python `int`. A *residue* is a `uint64` below the modulus's magnitude."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, UINT64, kind
from anyjit.lib.scalars.integers import magnitude

_LOW_HALF = 0xFFFFFFFF


def remainder(x, modulus):
    """`x % modulus` for signed integers, with no test for zero."""
    return p.to_python(np.remainder(x, modulus))


def residue(x, modulus):
    size = magnitude(modulus)
    rest = p.binary("rem", magnitude(x), size)
    return p.select((x < 0) & (rest != 0), size - rest, rest)


def with_sign_of(rest, modulus):
    """The Python `int` that has this residue and the modulus's sign."""
    if kind(modulus) == "u":
        return p.to_python(rest)
    signed = p.cast(rest, INT64)
    return p.to_python(p.select((modulus < 0) & (rest != 0), signed + modulus, signed))


def add(a, b, modulus):
    room = magnitude(modulus) - b
    return p.select(a >= room, a - room, a + b)


def subtract(a, b, modulus):
    return p.select(a >= b, a - b, a - b + magnitude(modulus))


def multiply(a, b, modulus):
    """Long division of the 128-bit product, in digits of 32 bits (Knuth's algorithm D)."""
    size = magnitude(modulus)
    shift = p.unary("leading_zeros", size)
    divisor = p.binary("shl", size, shift)
    high, low = _wide_product(p.binary("shl", a, shift), b)
    for digit in (_high_half(low), low & _LOW_HALF):
        high = _remainder_step(high, digit, divisor)
    return p.binary("shr", high, shift)


def _high_half(word):
    return p.binary("shr", word, 32)


def _wide_product(a, b):
    a_high, a_low, b_high, b_low = _high_half(a), a & _LOW_HALF, _high_half(b), b & _LOW_HALF
    first = a_high * b_low + _high_half(a_low * b_low)
    second = a_low * b_high + (first & _LOW_HALF)
    return a_high * b_high + _high_half(first) + _high_half(second), a * b


def _remainder_step(rest, digit, divisor):
    """`(rest * 2**32 + digit) % divisor`, where the divisor has its top bit set and is above `rest`."""
    leading = _high_half(divisor)
    guess = p.binary("div", rest, leading)
    needed = guess * (divisor & _LOW_HALF)
    left = p.binary("shl", rest - guess * leading, 32) | digit
    # The guess is at most 2 too large.
    excess = p.cast(needed > left, UINT64) + p.cast((needed > left) & (needed - left > divisor), UINT64)
    return left - needed + excess * divisor


def power(base, exponent, modulus):
    """A residue to a `uint64` power."""
    result = residue(1, modulus)
    while exponent != 0:
        if exponent & 1:
            result = _product(result, base, modulus)
        base, exponent = _product(base, base, modulus), p.binary("shr", exponent, 1)
    return result


def _product(a, b, modulus):
    size = magnitude(modulus)
    return p.binary("rem", a * b, size) if size <= _LOW_HALF else multiply(a, b, modulus)


def inverse(x, modulus):
    """The extended Euclidean algorithm, on the coefficients' magnitudes, since their signs alternate."""
    size = magnitude(modulus)
    a, b, factor, next_factor, is_negative = x, size, np.uint64(1), np.uint64(0), False
    while b != 0:
        quotient = p.binary("div", a, b)
        a, b = b, a - quotient * b
        factor, next_factor, is_negative = next_factor, factor + quotient * next_factor, not is_negative
    if a != 1:
        raise ValueError("base is not invertible for the given modulus")
    return p.select(is_negative & (factor != 0), size - factor, factor)
