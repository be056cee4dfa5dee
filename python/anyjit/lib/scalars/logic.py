"""The ufuncs that compare numbers, test them, or work on their truth or their bits."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import (
    BOOL,
    INT64,
    as_numpy,
    common,
    integers_only,
    kind,
    real_only,
    without_booleans,
)
from anyjit.lib.table import override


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
    return not_equal(as_numpy(x), as_numpy(x))


@override(np.isinf)
def isinf(x):
    x = as_numpy(x)
    if kind(x) == "c":
        return isinf(x.real) | isinf(x.imag)
    return p.unary("abs", x) == np.inf if kind(x) == "f" else np.False_


@override(np.isfinite)
def isfinite(x):
    x = as_numpy(x)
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


def _whole(a, b):
    a, b = without_booleans(a, b)
    integers_only(a)
    return a, b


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
