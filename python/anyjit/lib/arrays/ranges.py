"""Evenly spaced numbers."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.ordering import generated, order_of
from anyjit.lib.arrays.shaping import is_known
from anyjit.lib.numpy_versions import COMPLEX_RANGE_NEEDS_STEP, LINSPACE_COMPARES_ENDS
from anyjit.lib.operands import (
    INT64,
    anywhere,
    dtype_or,
    is_array,
    is_number,
    kind,
    operand,
    real_only,
    shape_of,
)
from anyjit.lib.table import override


def _range_length(start, stop, step):
    if all(p.is_python(x) and kind(x) == "i" for x in (start, stop, step)) and step != 0:
        return len(range(start, stop, step))
    distance = stop - start
    if kind(distance) == "c" or kind(step) == "c":
        ratio = complex(distance / step)
        return min(_range_length(0.0, ratio.real, 1.0), _range_length(0.0, ratio.imag, 1.0))
    steps = float(distance / step)
    if steps != steps:
        raise ValueError("arange: cannot compute length")
    if abs(steps) >= 2.0**63:
        raise ValueError("Maximum allowed size exceeded")
    has_underflowed = (steps == 0) & (distance != 0) & ~np.signbit(steps)
    return max(int(np.ceil(steps)), int(has_underflowed))


def _signed(x):
    """An `int` that may reach 2**63 would make the range one of floats, so it raises if it does."""
    if p.is_python(x) and p.result_type(x).kind == "u" and not p.is_constant(x):
        p.require_to_fit(x < 2**63)
        return p.index(x)
    return x


@override(np.arange)
def arange(start=..., stop=None, step=None, dtype=None):
    if start is None or (start is ... and stop is None):
        raise TypeError("arange() requires stop to be specified.")
    if stop is None:
        start, stop = ..., start
    start, stop = 0 if start is ... else operand(start), operand(stop)
    if COMPLEX_RANGE_NEEDS_STEP and step is None and "c" in (kind(start), kind(stop)):
        raise ValueError(
            "arange: step must be specified when start or stop is complex; "
            "use numpy.linspace to generate evenly spaced complex values."
        )
    step = 1 if step is None else operand(step)
    if dtype is None:
        start, stop, step = _signed(start), _signed(stop), _signed(step)
    dtype = dtype_or(dtype, p.result_type(INT64, *[p.result_type(x) for x in (start, stop, step)]))
    if dtype.kind != "c":
        real_only(start, stop, step)
    if dtype.kind == "b":
        p.refuse("arange does not make booleans in compiled code", "compare a range of integers")
    length = _range_length(start, stop, step)
    if is_known(start, 0) and is_known(step, 1):
        return p.generate((length,), lambda at: p.cast(at[0], dtype))
    # NumPy stores two elements, and continues by their difference in the array's own type.
    first = p.stored(p.select(length > 0, start, 0), dtype)
    second = p.stored(p.select(length > 1, start + step, 0), dtype)

    def element(at):
        value = first + p.cast(at[0], dtype) * (second - first)
        return (
            value if dtype.kind in "iu" else p.select(at[0] < 2, p.select(at[0] == 0, first, second), value)
        )

    return p.generate((length,), element)


@override(np.linspace)
def linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0):
    start, stop, num = operand(start), operand(stop), p.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    working = p.result_type(start, stop, 1.0)
    dtype = dtype_or(dtype, working)
    start, stop = operand(np.asarray(start, working)), operand(np.asarray(stop, working))
    distance, gaps = stop - start, num - int(bool(endpoint))
    if LINSPACE_COMPARES_ENDS:
        distance = (np.where if is_array(distance) else p.select)(start == stop, p.cast(0, working), distance)
    step = distance / max(gaps, 1)
    has_vanished = anywhere(step == 0) if is_array(step) else step == 0

    def element(at):
        count, rest = p.cast(at[0], working), at[1:]
        if has_vanished:
            value = count / max(gaps, 1) * p.element(distance, rest)
        else:
            value = count * p.element(step, rest)
        value = p.select((at[0] == gaps) & (gaps > 0), p.element(stop, rest), value + p.element(start, rest))
        return p.cast(np.floor(value) if dtype.kind in "iu" else value, dtype)

    follows_ends = is_array(distance) and not LINSPACE_COMPARES_ENDS
    order = order_of((distance,), distance.ndim + 1) if follows_ends else None
    samples = np.moveaxis(generated((num,) + shape_of(distance), element, order), 0, axis)
    return (samples, step if gaps > 0 else step * np.nan) if retstep else samples


@override(np.logspace)
def logspace(start, stop, num=50, endpoint=True, base=10.0, dtype=None, axis=0):
    if not is_number(base):
        p.refuse("`base` must be a number in compiled code", "raise it to the power of a linspace")
    powers = np.power(base, linspace(start, stop, num, endpoint, axis=axis))
    return np.asarray(powers, dtype)


@override(np.geomspace)
def geomspace(start, stop, num=50, endpoint=True):
    if not is_number(start) or not is_number(stop):
        p.refuse("np.geomspace takes two numbers in compiled code", "use np.logspace")
    if start == 0 or stop == 0:
        raise ValueError("Geometric sequence cannot include zero")
    working = p.result_type(p.result_type(start, stop), np.float64(0))
    start, stop = p.cast(start, working), p.cast(stop, working)
    sign = np.sign(start)
    points = np.logspace(np.log10(start / sign), np.log10(stop / sign), num, endpoint) * sign
    points[:1] = start
    if endpoint and num > 1:
        points[-1] = stop
    return points
