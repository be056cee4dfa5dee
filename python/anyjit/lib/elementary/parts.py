"""The steps that the elementary functions share.

A *wide* number is a pair whose exact sum holds about twice the digits. A *biased* exponent is an integer
whose low bits hold the exponent plus twice the format's bias; its high bits may be anything.
"""

from anyjit.lib import primitives as p
from anyjit.lib.elementary.coefficients import DOUBLE, SINGLE
from anyjit.lib.operands import FLOAT32, INT32, INT64, UINT32, UINT64, inexact, kind, real_only
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def constants(x):
    return SINGLE if x.dtype == FLOAT32 else DOUBLE


def to_bits(x):
    return p.bitcast(x, INT32 if x.dtype == FLOAT32 else INT64)


def shifted_right(bits, count):
    """With zeros coming in, since AVX2 cannot bring in the sign of 64 bits."""
    return p.bitcast(
        p.binary("shr", p.bitcast(bits, UINT32 if bits.dtype == INT32 else UINT64), count), bits.dtype
    )


def horner(x, coefficients):
    """A long polynomial's small terms go in two chains, even and odd, which a processor runs side by side."""
    if len(coefficients) > 9:
        even, odd = horner(x * x, coefficients[4::2]), horner(x * x, coefficients[5::2])
        coefficients = coefficients[:4] + (p.fma(odd, x, even),)
    total = p.cast(coefficients[-1], x.dtype)
    for coefficient in coefficients[-2::-1]:
        total = p.fma(total, x, coefficient)
    return total


def ordered_sum(a, b):
    """`a + b` as a wide number, where `a` is the larger or 0."""
    total = a + b
    return total, (a - total) + b


def wide_product(a, b):
    product = a * b
    return product, p.fma(a, b, -product)


def nearest_multiple(x, factor, offset=None):
    """`x * factor` rounded to a whole number, as a float and as a biased exponent. One addition does both.

    With an offset, the low bits hold the number plus that instead.
    """
    c = constants(x)
    rounder = p.cast(c.rounder + (2 * c.bias if offset is None else offset), x.dtype)
    shifted = p.fma(x, factor, rounder)
    return shifted - rounder, to_bits(shifted)


def clamped(x, low, high):
    """NaN stays. Each step is one instruction on x86."""
    x = p.select(x > high, high, x)
    return p.select(x < low, low, x)


def _from_field(field, like):
    return p.bitcast(p.binary("shl", field, constants(like).fraction_bits), like.dtype)


def power_of_two(exponent, like):
    """For a biased exponent whose power is a normal number."""
    return _from_field(exponent - constants(like).bias, like)


def scaled(x, exponent):
    """`x` times 2 to a biased exponent, in two steps so that the result can be subnormal or overflow."""
    half = shifted_right(exponent, 1)
    return x * _from_field(half, x) * _from_field(exponent - half, x)


def define_ufunc(ufunc, real, complex_=None):
    """Makes a ufunc of one number from a function of NumPy's floats, and one of its complex numbers."""
    name = ufunc.__name__

    @override(ufunc)
    def apply(x):
        if complex_ is None:
            real_only(x)
        return complex_(inexact(x)) if kind(x) == "c" else p.elementary(name, real, inexact(x))
