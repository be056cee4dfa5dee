"""The arithmetic, logical and bitwise ufuncs, for numbers. `elementwise` applies them to arrays."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import exponentials
from anyjit.lib.operands import (
    BOOL,
    FLOAT64,
    INT64,
    common,
    inexact,
    inexact_type,
    kind,
    real_only,
    unless_rare,
)
from anyjit.lib.scalars import complexes
from anyjit.lib.table import override

_INT8 = np.dtype(np.int8)
# A constant whole exponent up to this is multiplied out. For floats that stays within 2 ULP only up to 4.
_MAX_UNROLLED_POWER = 64


def _strong(x):
    return p.cast(x, p.result_type(x))


def _counted(a, b):
    """Operands for a function that has no loop for booleans."""
    a, b = common(a, b)
    return (p.cast(a, _INT8), p.cast(b, _INT8)) if kind(a) == "b" else (a, b)


def _whole(a, b):
    a, b = _counted(a, b)
    if kind(a) not in "iu":
        p.refuse(f"this takes integers, not {a.dtype}", "convert with astype or int()")
    return a, b


def floats(a, b):
    """Operands for a function that has loops only for floats: the first that holds each of them."""
    real_only(a, b)
    if kind(a) in "biu" and kind(b) in "biu" and not p.is_python(a) and not p.is_python(b):
        dtype = inexact_type(a if a.dtype.itemsize > b.dtype.itemsize else b)
    else:
        dtype = inexact_type(a, b)
    return p.cast(a, dtype), p.cast(b, dtype)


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
    a, b = _counted(a, b)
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
    return _truncated_remainder(*_counted(a, b))


@override(np.power)
def power(a, b):
    a, b = _counted(a, b)
    if kind(a) == "c":
        return complexes.power(a, b)
    if kind(a) == "f":
        return _float_power(a, b)
    if b < 0:
        raise ValueError("Integers to negative integer powers are not allowed.")
    if p.is_constant(b) and b <= _MAX_UNROLLED_POWER:
        return multiplied_out(a, int(b))
    result = p.cast(1, a.dtype)
    while b != 0:
        result, a, b = p.select(b & 1, result * a, result), a * a, p.binary("shr", b, 1)
    return result


def multiplied_out(x, exponent):
    """`x ** exponent` for a constant exponent that is not negative."""
    if exponent <= 1:
        return x if exponent == 1 else p.cast(1, x.dtype)
    half = multiplied_out(x, p.binary("shr", exponent, 1))
    return half * half * x if exponent & 1 else half * half


def _float_power(x, y):
    if not p.is_constant(y):
        return exponentials.power(x, y)
    most = 6 if p.is_fastmath() else 4
    if y == p.unary("floor", y) and 0 <= y <= most:
        return multiplied_out(x, int(y))
    if y == -1 or (p.is_fastmath() and y in (-1.5, -2, -3)):
        return 1 / _float_power(x, -y)
    if y in (0.5, -0.5, 1.5):
        # Unlike a square root, a power of -0.0 or -inf is positive.
        size = p.select(x == -np.inf, np.inf, p.select(x == 0, 0.0, x))
        root = p.unary("sqrt", size)
        return root if y == 0.5 else 1 / root if y == -0.5 else size * root
    return exponentials.power(x, y)


@override(np.float_power)
def float_power(a, b):
    dtype = p.result_type(a, b, FLOAT64)
    return power(p.cast(a, dtype), p.cast(b, dtype))


@override(np.negative)
def negative(x):
    if kind(x) == "b":
        p.refuse("NumPy's booleans cannot be negated", "use ~")
    x = _strong(x)
    return p.make_complex(-x.real, -x.imag) if kind(x) == "c" else -x


@override(np.positive)
def positive(x):
    if kind(x) == "b":
        p.refuse("NumPy's booleans have no unary +", "leave it out")
    return _strong(x)


@override(np.absolute)
def absolute(x):
    x = _strong(x)
    return np.hypot(x.real, x.imag) if kind(x) == "c" else p.unary("abs", x)


@override(np.fabs)
def fabs(x):
    real_only(x)
    return p.unary("abs", inexact(x))


@override(np.sign)
def sign(x):
    x = positive(x)
    if kind(x) == "c":
        return complexes.sign(x)
    return p.select(x > 0, 1, p.select(x < 0, p.cast(-1, x.dtype), p.select(x == 0, 0, x)))


@override(np.conjugate)
def conjugate(x):
    x = _counted(x, x)[0]
    return p.make_complex(x.real, -x.imag) if kind(x) == "c" else x


@override(np.square)
def square(x):
    return multiply(*_counted(x, x))


@override(np.reciprocal)
def reciprocal(x):
    x = _counted(x, x)[0]
    if kind(x) == "c":
        return complexes.python_divide(p.cast(1, x.dtype), x)
    return p.cast(divide(1, x), x.dtype)


def _define_rounding(ufunc, name):
    @override(ufunc)
    def rounded(x):
        real_only(x)
        return p.unary(name, _strong(x)) if kind(x) == "f" else _strong(x)


_define_rounding(np.floor, "floor")
_define_rounding(np.ceil, "ceil")
_define_rounding(np.trunc, "trunc")


@override(np.rint)
def rint(x):
    x = inexact(x)
    return p.make_complex(rint(x.real), rint(x.imag)) if kind(x) == "c" else p.unary("rint", x)


@override(np.copysign)
def copysign(a, b):
    return p.binary("copysign", *floats(a, b))


def _define_extreme(ufunc, ignoring_nan, name, beats):
    @override(ufunc)
    def extreme(a, b):
        a, b = common(a, b)
        if kind(a) == "c":
            return p.select(isnan(a) | (~isnan(b) & ~beats(b, a)), a, b)
        return p.binary(name, a, b)

    @override(ignoring_nan)
    def finite_extreme(a, b):
        a, b = common(a, b)
        return p.select(isnan(b) | (~isnan(a) & ~beats(b, a)), a, b)


_define_extreme(np.maximum, np.fmax, "max", np.greater)
_define_extreme(np.minimum, np.fmin, "min", np.less)


def _compared(a, b):
    """Integers are compared exactly, even a Python one that does not fit the other's type."""
    return (
        (a, b)
        if p.result_type(a, b).kind != "c" and not (p.is_python(a) and p.is_python(b))
        else common(a, b)
    )


@override(np.equal)
def equal(a, b):
    a, b = _compared(a, b)
    return (a.real == b.real) & (a.imag == b.imag) if kind(a) == "c" else a == b


@override(np.not_equal)
def not_equal(a, b):
    return ~equal(a, b)


@override(np.less)
def less(a, b):
    a, b = _compared(a, b)
    return _precedes(a, b, a.imag < b.imag) if kind(a) == "c" else a < b


@override(np.less_equal)
def less_equal(a, b):
    a, b = _compared(a, b)
    return _precedes(a, b, a.imag <= b.imag) if kind(a) == "c" else a <= b


def _precedes(a, b, on_a_tie):
    return ((a.real < b.real) & (a.imag == a.imag) & (b.imag == b.imag)) | ((a.real == b.real) & on_a_tie)


@override(np.greater)
def greater(a, b):
    return less(b, a)


@override(np.greater_equal)
def greater_equal(a, b):
    return less_equal(b, a)


@override(np.isnan)
def isnan(x):
    return not_equal(_strong(x), _strong(x))


@override(np.isinf)
def isinf(x):
    x = _strong(x)
    if kind(x) == "c":
        return isinf(x.real) | isinf(x.imag)
    return p.unary("abs", x) == np.inf if kind(x) == "f" else np.False_


@override(np.isfinite)
def isfinite(x):
    x = _strong(x)
    if kind(x) == "c":
        return isfinite(x.real) & isfinite(x.imag)
    return p.unary("abs", x) < np.inf if kind(x) == "f" else np.True_


@override(np.signbit)
def signbit(x):
    real_only(x)
    return p.binary("copysign", p.cast(1, p.result_type(x, 1.0)), x) < 0


@override(np.logical_and)
def logical_and(a, b):
    return p.cast(a, BOOL) & p.cast(b, BOOL)


@override(np.logical_or)
def logical_or(a, b):
    return p.cast(a, BOOL) | p.cast(b, BOOL)


@override(np.logical_xor)
def logical_xor(a, b):
    return p.cast(a, BOOL) ^ p.cast(b, BOOL)


@override(np.logical_not)
def logical_not(x):
    return ~p.cast(x, BOOL)


def _bits(a, b):
    return common(a, b) if p.result_type(a, b).kind == "b" else _whole(a, b)


@override(np.bitwise_and)
def bitwise_and(a, b):
    a, b = _bits(a, b)
    return a & b


@override(np.bitwise_or)
def bitwise_or(a, b):
    a, b = _bits(a, b)
    return a | b


@override(np.bitwise_xor)
def bitwise_xor(a, b):
    a, b = _bits(a, b)
    return a ^ b


@override(np.invert)
def invert(x):
    return ~_bits(x, x)[0]


@override(np.left_shift)
def left_shift(a, count):
    a, count = _whole(a, count)
    return p.select((count >= 0) & (count < 8 * a.dtype.itemsize), p.binary("shl", a, count), 0)


@override(np.right_shift)
def right_shift(a, count):
    a, count = _whole(a, count)
    return p.select(
        (count >= 0) & (count < 8 * a.dtype.itemsize),
        p.binary("shr", a, count),
        p.cast(-p.cast(a < 0, INT64), a.dtype),
    )
