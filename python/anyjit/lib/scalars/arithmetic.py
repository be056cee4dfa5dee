"""The arithmetic ufuncs, for numbers. `arrays/elementwise.py` applies any ufunc to arrays."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.numpy_versions import BOOLEANS_HAVE_PLUS, COMPLEX_RECIPROCAL_HAS_POLE
from anyjit.lib.operands import (
    FLOAT64,
    as_floats,
    as_numpy,
    common,
    inexact,
    kind,
    real_only,
    unless_rare,
    without_booleans,
)
from anyjit.lib.scalars import complexes
from anyjit.lib.table import override


@override(np.add)
def add(a, b):
    a, b = common(a, b)
    return p.make_complex(a.real + b.real, a.imag + b.imag) if kind(a) == "c" else a + b


@override(np.subtract)
def subtract(a, b):
    a, b = common(a, b)
    return p.make_complex(a.real - b.real, a.imag - b.imag) if kind(a) == "c" else a - b


@override(np.multiply)
def multiply(a, b):
    a, b = common(a, b)
    if kind(a) == "c":
        return p.make_complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)
    return a * b


@override(np.true_divide)
def divide(a, b):
    dtype = p.result_type(a, b)
    if dtype.kind == "c":
        return complexes.divide(*common(a, b))
    dtype = dtype if dtype.kind == "f" else FLOAT64
    return p.binary("div", p.cast(a, dtype), p.cast(b, dtype))


def _truncated_remainder(a, b):
    """For floats, a fused multiply-add leaves the exact remainder if the quotient was right."""
    if kind(a) != "f":
        return p.binary("rem", a, b)
    size, divisor = p.unary("abs", a), p.unary("abs", b)
    rest = p.fma(-p.unary("trunc", p.binary("div", size, divisor)), divisor, size)
    return unless_rare("fmod", ~((rest >= 0) & (rest < divisor)), p.binary("copysign", rest, a), a, b)


@override(np.divmod)
def quotient_and_remainder(a, b):
    real_only(a, b)
    a, b = without_booleans(a, b)
    rest = _truncated_remainder(a, b)
    is_off = (rest != 0) & ((rest < 0) != (b < 0))
    if kind(a) != "f":
        return p.select(b == 0, 0, p.binary("div", a, b) - is_off), p.select(is_off, rest + b, rest)
    exact = (a - rest) / b - is_off
    floor = p.unary("floor", exact)
    floor = p.select(exact == 0, p.binary("copysign", exact, a / b), floor + (exact - floor > 0.5))
    rest = p.select(rest == 0, p.binary("copysign", rest, b), p.select(is_off, rest + b, rest))
    return p.select(b == 0, a / b, floor), rest


@override(np.floor_divide)
def floor_divide(a, b):
    return quotient_and_remainder(a, b)[0]


@override(np.remainder)
def remainder(a, b):
    return quotient_and_remainder(a, b)[1]


@override(np.fmod)
def fmod(a, b):
    real_only(a, b)
    return _truncated_remainder(*without_booleans(a, b))


@override(np.negative)
def negative(x):
    if kind(x) == "b":
        p.refuse("NumPy's booleans cannot be negated", "use ~")
    x = as_numpy(x)
    return p.make_complex(-x.real, -x.imag) if kind(x) == "c" else -x


@override(np.positive)
def positive(x):
    if kind(x) == "b" and not BOOLEANS_HAVE_PLUS:
        p.refuse("NumPy's booleans have no unary +", "leave it out")
    return as_numpy(x)


@override(np.absolute)
def absolute(x):
    x = as_numpy(x)
    return np.hypot(x.real, x.imag) if kind(x) == "c" else p.unary("abs", x)


@override(np.fabs)
def fabs(x):
    real_only(x)
    return p.unary("abs", inexact(x))


@override(np.sign)
def sign(x):
    if kind(x) == "b":
        p.refuse("NumPy's booleans have no sign", "convert them to integers")
    x = as_numpy(x)
    if kind(x) == "c":
        return complexes.sign(x)
    return p.select(x > 0, 1, p.select(x < 0, p.cast(-1, x.dtype), p.select(x == 0, 0, x)))


@override(np.conjugate)
def conjugate(x):
    x = without_booleans(x, x)[0]
    return p.make_complex(x.real, -x.imag) if kind(x) == "c" else x


@override(np.square)
def square(x):
    return multiply(*without_booleans(x, x))


@override(np.sqrt)
def sqrt(x):
    return complexes.sqrt(inexact(x)) if kind(x) == "c" else p.unary("sqrt", inexact(x))


@override(np.deg2rad, np.radians)
def radians(x):
    real_only(x)
    return inexact(x) * (np.pi / 180)


@override(np.rad2deg, np.degrees)
def degrees(x):
    real_only(x)
    return inexact(x) * (180 / np.pi)


@override(np.reciprocal)
def reciprocal(x):
    x = without_booleans(x, x)[0]
    if kind(x) == "c":
        inverse = complexes.python_divide(p.cast(1, x.dtype), x)
        if COMPLEX_RECIPROCAL_HAS_POLE:
            return p.select(x == 0, p.cast(complex(np.inf, np.nan), x.dtype), inverse)
        return inverse
    return p.cast(divide(1, x), x.dtype)


def _define_rounding(ufunc, name):
    @override(ufunc)
    def rounded(x):
        real_only(x)
        return p.unary(name, as_numpy(x)) if kind(x) == "f" else as_numpy(x)


_define_rounding(np.floor, "floor")
_define_rounding(np.ceil, "ceil")
_define_rounding(np.trunc, "trunc")


@override(np.rint)
def rint(x):
    x = inexact(x)
    return p.make_complex(rint(x.real), rint(x.imag)) if kind(x) == "c" else p.unary("rint", x)


@override(np.copysign)
def copysign(a, b):
    return p.binary("copysign", *as_floats(a, b))
