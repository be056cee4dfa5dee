"""Limiting, rounding and comparing values."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import fortran_if_contiguous
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.arrays.ordering import reordered
from anyjit.lib.numpy_versions import ROUND_KEEPS_INTEGERS
from anyjit.lib.operands import (
    FLOAT64,
    check_same_kind,
    delivered,
    everywhere,
    highest,
    is_array,
    kind,
    lowest,
    operand,
    real_only,
    real_type,
)
from anyjit.lib.table import override


def _numpy_operand(x):
    x = operand(x)
    return p.cast(x, p.dtype_by_value(x)) if p.is_python(x) else x


def _reachable(limit, a, end, is_beyond):
    """A Python integer that no element can pass is no limit, even if it does not fit their type."""
    if p.is_python(limit) and kind(limit) == "i" and kind(a) in "iu":
        return end(a.dtype) if is_beyond(limit, end(a.dtype)) else p.convert(limit, a.dtype)
    return limit


@override(np.clip)
def clip(a, a_min=..., a_max=..., out=None, *, min=None, max=None):
    if (a_min is ...) != (a_max is ...) and not p.follows_numba():
        raise TypeError(
            f"clip() missing 1 required positional argument: 'a_{'min' if a_min is ... else 'max'}'"
        )
    a_min, a_max = None if a_min is ... else a_min, None if a_max is ... else a_max
    if (a_min is not None or a_max is not None) and (min is not None or max is not None):
        p.refuse("clip takes `a_min` and `a_max`, or `min` and `max`, not both", "use one pair")
    return clip_method(a, a_min if min is None else min, a_max if max is None else max, out)


@override(np.ndarray.clip)
def clip_method(a, min=None, max=None, out=None):
    a = _numpy_operand(a)
    low, high = _reachable(min, a, lowest, np.less), _reachable(max, a, highest, np.greater)
    if high is None:
        return np.positive(a, out=out) if low is None else np.maximum(a, low, out=out)
    if low is None:
        return np.minimum(a, high, out=out)
    dtype = p.result_type(a, operand(low), operand(high))
    return np.minimum(np.maximum(a.astype(dtype), low), high, out=out)


def _power_of_ten(exponent):
    # Repeated multiplication, whose roundings NumPy's results depend on. Past 308 it is infinite.
    power = 1.0
    for _ in range(min(exponent, 309)):
        power *= 10.0
    return power


@override(np.round, np.around, np.ndarray.round)
def around(a, decimals=0, out=None):
    a, decimals = _numpy_operand(a), p.index(decimals)
    if kind(a) == "b":
        p.refuse("NumPy would round booleans in float16", "convert them with astype")
    if out is not None:
        check_same_kind(a.dtype, out.dtype)
    if ROUND_KEEPS_INTEGERS and is_array(a) and kind(a) in "iu" and out is None and decimals >= 0:
        return a
    scale = _power_of_ten(abs(decimals))

    def rounded(x):
        if kind(x) == "c":
            return p.make_complex(rounded(x.real), rounded(x.imag))
        if kind(x) != "f":
            return x if decimals >= 0 else p.cast(rounded(p.cast(x, FLOAT64)), x.dtype)
        if decimals == 0:
            return np.rint(x)
        return np.rint(x * scale) / scale if decimals > 0 else np.rint(x / scale) * scale

    result = map_elements(rounded, a)
    if is_array(a) and not p.are_in_c_order(a) and (decimals < 0 or (decimals > 0 and kind(a) == "f")):
        # NumPy scales into an array of its own.
        result = reordered(result, fortran_if_contiguous(a))
    return delivered(result, out)


@override(np.isclose)
def isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    def is_close(x, y, relative, absolute):
        y = y if kind(y) in "fc" else y + 0.0
        is_near = np.less_equal(abs(x - y), absolute + relative * abs(y)) & np.isfinite(y)
        return is_near | (x == y) | (np.isnan(x) & np.isnan(y) & bool(equal_nan))

    return map_elements(is_close, a, b, rtol, atol)


@override(np.allclose)
def allclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    return everywhere(isclose(a, b, rtol, atol, equal_nan))


@override(np.array_equiv)
def array_equiv(a1, a2):
    a1, a2 = np.asarray(a1), np.asarray(a2)
    for first, second in zip(a1.shape[::-1], a2.shape[::-1]):
        if first != second and first != 1 and second != 1:
            return False
    return bool(np.all(a1 == a2))


@override(np.array_equal)
def array_equal(a1, a2, equal_nan=False):
    a, b = np.asarray(a1), np.asarray(a2)
    if a.shape != b.shape:
        return False
    return everywhere((a == b) | (np.isnan(a) & np.isnan(b) & bool(equal_nan)))


@override(np.nan_to_num)
def nan_to_num(x, copy=True, nan=0.0, posinf=None, neginf=None):
    x = _numpy_operand(x) if copy or not is_array(x) else x
    if kind(x) not in "fc":
        return operand(x.copy() if copy else x)
    limits = np.finfo(x.dtype)
    real_only(nan, 0 if posinf is None else posinf, 0 if neginf is None else neginf)

    def finite(value, *replacements):
        if kind(value) == "c":
            return p.make_complex(finite(value.real, *replacements), finite(value.imag, *replacements))
        for_nan, top, bottom = [p.cast(each, real_type(x.dtype)) for each in replacements]
        bounded = p.select(value == np.inf, top, p.select(value == -np.inf, bottom, value))
        return p.select(np.isnan(value), for_nan, bounded)

    top, bottom = limits.max if posinf is None else posinf, limits.min if neginf is None else neginf
    result = map_elements(finite, x, nan, top, bottom)
    if copy or not is_array(x):
        return result
    x[...] = result
    return operand(x)
