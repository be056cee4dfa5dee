"""Python's operators. On Python's own numbers they follow Python, and on anything else they are ufuncs."""

import errno
import operator
import os

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, as_numpy, common, is_array, is_number, kind
from anyjit.lib.python import complex_arithmetic
from anyjit.lib.scalars import complexes
from anyjit.lib.table import override

# Integers up to this are floats too.
_MOST_EXACT = 2**53
# Each C library has its own words.
_RANGE_ERRNO, _RANGE_MESSAGE = errno.ERANGE, os.strerror(errno.ERANGE)


def _are_python(a, b):
    # A NumPy float64 is a Python float too, and Python's complex takes it before NumPy is asked.
    return p.is_python(a) and (p.is_python(b) or (kind(a) == "c" and isinstance(b, float)))


def _counted(x):
    """Python's booleans count as integers."""
    return p.to_python(p.cast(x, INT64)) if kind(x) == "b" else x


def _squares_booleans(a, b):
    """NumPy turns `array ** 2` into `np.square`, which for booleans gives int8 and not int64."""
    return is_array(a) and kind(a) == "b" and isinstance(b, int) and p.is_constant(b) and b == 2


def _define(function, in_place, ufunc, python=None):
    @override(function)
    def binary(a, b, /):
        if ufunc is np.power and _squares_booleans(a, b):
            return np.square(a)
        if not _are_python(a, b):
            return ufunc(a, b)
        return p.to_python(ufunc(a, b) if python is None else python(_counted(a), _counted(b)))

    def update(a, b, /):
        return ufunc(a, b, out=a) if is_array(a) else function(a, b)

    if in_place is not None:
        override(in_place)(update)


def _divide(a, b):
    dtype = p.result_type(a, b)
    if b == 0:
        what = "" if dtype.kind in "iu" else "float " if dtype.kind == "f" else "complex "
        raise ZeroDivisionError(f"{what}division by zero")
    if complex_arithmetic.applies(a, b):
        return complex_arithmetic.divide(a, b)
    if dtype.kind == "c":
        return complexes.python_divide(*common(a, b))
    if dtype.kind == "f" or (p.is_constant(a) and a == 0) or _is_exact(a) & _is_exact(b):
        return np.true_divide(a, b)
    # Python rounds only the quotient, so what converting the integers lost is put back.
    (x, x_lost), (y, y_lost) = _as_float(a), _as_float(b)
    quotient = x / y
    return np.copysign(quotient + (p.fma(-quotient, y, x) + (x_lost - quotient * y_lost)) / y, quotient)


def _is_exact(integer):
    return (-_MOST_EXACT <= integer) & (integer <= _MOST_EXACT)


def _as_float(integer):
    """The nearest float64, and what it lacks."""
    if p.large_as_floats(integer) is not None:
        return p.large_as_floats(integer)
    whole = as_numpy(integer)
    nearest, low = p.cast(whole, FLOAT64), whole & 0xFFFFFFFF
    return nearest, (p.cast(whole - low, FLOAT64) - nearest) + p.cast(low, FLOAT64)


def _floor_divide(a, b):
    if b == 0:
        is_float = p.result_type(a, b).kind == "f"
        raise ZeroDivisionError(
            "float floor division by zero" if is_float else "integer division or modulo by zero"
        )
    return np.floor_divide(a, b)


def _modulo(a, b):
    if b == 0:
        raise ZeroDivisionError(
            "float modulo" if p.result_type(a, b).kind == "f" else "integer modulo by zero"
        )
    return np.remainder(a, b)


def _power(a, b):
    dtype = p.result_type(a, b)
    if dtype.kind in "iu" and not (p.is_constant(b) and b < 0):
        return np.power(a, b)
    if dtype.kind == "c":
        if (a == 0) & ((b.real < 0) | (b.imag != 0)):
            raise ZeroDivisionError("0.0 to a negative or complex power")
        result = np.power(a, b)
        if np.isinf(result):
            raise OverflowError("complex exponentiation")
        return result
    x, y = p.cast(a, FLOAT64), p.cast(b, FLOAT64)
    if (y < 0) & (y != -np.inf) & (x == 0):
        raise ZeroDivisionError("0.0 cannot be raised to a negative power")
    if (y != np.floor(y)) & (y == y) & (x < 0) & (x != -np.inf):
        raise ValueError(
            "a negative number to a fractional power is complex; convert it with complex() first"
        )
    result = np.power(x, y)
    if not (p.is_constant(y) and 0 <= y <= 1) and np.isinf(result) & np.isfinite(x) & np.isfinite(y):
        raise OverflowError(_RANGE_ERRNO, _RANGE_MESSAGE)
    return result


def whole_power(base, exponent):
    """Numba's `int ** int`, which truncates the result of a negative exponent."""
    if exponent >= 0:
        return np.power(base, exponent)
    if base == 0:
        raise ZeroDivisionError("0 cannot be raised to a negative power")
    return p.select(np.absolute(base) == 1, np.power(base, exponent & 1), 0)


def overwrite(target, result):
    """Numba's `target += x` and its kin, which cast the result whatever its kind."""
    p.check_writable(target, "output array is read-only")
    if p.broadcast_shapes(result.shape, target.shape) != target.shape:
        raise ValueError(f"cannot store a result of shape {result.shape} in an array of shape {target.shape}")
    p.assign(target, lambda i: p.element(result, i))
    return target


def _shift(ufunc):
    def shift(a, count):
        if count < 0:
            raise ValueError("negative shift count")
        return ufunc(a, count)

    return shift


def _either(ufunc, on_complex):
    return lambda a, b: on_complex(a, b) if complex_arithmetic.applies(a, b) else ufunc(a, b)


_define(operator.add, operator.iadd, np.add, _either(np.add, complex_arithmetic.add))
_define(operator.sub, operator.isub, np.subtract, _either(np.subtract, complex_arithmetic.subtract))
_define(operator.mul, operator.imul, np.multiply, _either(np.multiply, complex_arithmetic.multiply))
_define(operator.truediv, operator.itruediv, np.true_divide, _divide)
_define(operator.floordiv, operator.ifloordiv, np.floor_divide, _floor_divide)
_define(operator.mod, operator.imod, np.remainder, _modulo)
_define(operator.pow, operator.ipow, np.power, _power)
_define(operator.lshift, operator.ilshift, np.left_shift, _shift(np.left_shift))
_define(operator.rshift, operator.irshift, np.right_shift, _shift(np.right_shift))
_define(operator.and_, operator.iand, np.bitwise_and)
_define(operator.or_, operator.ior, np.bitwise_or)
_define(operator.xor, operator.ixor, np.bitwise_xor)


def _is_small_constant(x):
    return p.is_constant(x) and np.fabs(p.cast(x, FLOAT64)) < _MOST_EXACT


def _told_apart(a, b):
    """Two floats that compare as an int and a float do in Python, which is exactly."""
    if kind(a) == "f":
        return _told_apart(b, a)[::-1]
    nearest, lost = _as_float(a)
    return p.select(nearest == b, lost, nearest), p.select(nearest == b, 0.0, b)


def _define_comparison(function, ufunc, is_order):
    @override(function)
    def compare(a, b, /):
        if isinstance(a, (tuple, list)) and isinstance(b, (tuple, list)):
            for x, y in zip(a, b):
                if not p.is_same_item(x, y):
                    return function(x, y) if is_order else function is operator.ne
            return function(len(a), len(b))
        if not _are_python(a, b):
            return ufunc(a, b)
        if p.result_type(a, b).kind == "c" and is_order:
            p.refuse("complex numbers have no order", "compare their abs(), or their real parts")
        if kind(a) + kind(b) in ("if", "fi", "uf", "fu") and not (
            _is_small_constant(a) or _is_small_constant(b)
        ):
            return p.to_python(ufunc(*_told_apart(a, b)))
        return p.to_python(ufunc(a, b))


_define_comparison(operator.eq, np.equal, False)
_define_comparison(operator.ne, np.not_equal, False)
_define_comparison(operator.lt, np.less, True)
_define_comparison(operator.le, np.less_equal, True)
_define_comparison(operator.gt, np.greater, True)
_define_comparison(operator.ge, np.greater_equal, True)


def _define_unary(ufunc, *functions):
    @override(*functions)
    def unary(x, /):
        return p.to_python(ufunc(_counted(x))) if p.is_python(x) else ufunc(x)


_define_unary(np.negative, operator.neg)
_define_unary(np.positive, operator.pos)
_define_unary(np.invert, operator.invert)


@override(operator.abs, abs)
def absolute(x, /):
    if isinstance(x, (tuple, list, range)):
        p.refuse(f"abs() does not take {p.describe(x)}", "use np.abs")
    if not p.is_python(x):
        return np.absolute(x)
    size = np.absolute(_counted(x))
    if kind(x) == "c" and np.isinf(size) & np.isfinite(x):
        raise OverflowError("absolute value too large")
    return p.to_python(size)


@override(operator.truth)
def truth(x, /):
    if isinstance(x, range):
        return x.start < x.stop if x.step > 0 else x.start > x.stop
    if not is_array(x):
        return p.truth(x)
    if x.size == 0:
        raise ValueError(
            "The truth value of an empty array is ambiguous. "
            "Use `array.size > 0` to check that an array is not empty."
        )
    if x.size > 1:
        raise ValueError(
            "The truth value of an array with more than one element is ambiguous. Use a.any() or a.all()"
        )
    return p.truth(p.read(x, (0,) * x.ndim))


def _range_has(items, number):
    """It takes no distance between two numbers, which might not fit."""
    if kind(number) == "c":
        return bool(number.imag == 0) and _range_has(items, number.real)
    number = p.to_python(number)
    is_inside = items.start <= number < items.stop if items.step > 0 else items.stop < number <= items.start
    if not is_inside or int(number) != number:
        return False
    return p.index(int(number)) % items.step == items.start % items.step


@override(operator.contains)
def contains(container, item, /):
    if isinstance(container, range) and is_number(item):
        return _range_has(container, item)
    if isinstance(container, (tuple, list, dict, set, str, bytes)):
        return item in container
    if not is_array(container):
        p.refuse(f"`in` is not supported for {p.describe(container)}", "use a tuple, a range or an array")
    return bool(np.any(container == item))
