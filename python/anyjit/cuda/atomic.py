"""CUDA's atomics. Each takes an array, an index and its operands, and gives the element's old value."""

import math
from typing import Any

from anyjit import gpu
from anyjit.cuda._intrinsics import bits_of
from anyjit.overlays import device_function

add, sub, exch, cas = gpu.atomic_add, gpu.atomic_sub, gpu.atomic_exchange, gpu.atomic_compare_exchange
and_, or_, xor = gpu.atomic_and, gpu.atomic_or, gpu.atomic_xor


@device_function
def compare_and_swap(array: Any, expected: Any, value: Any) -> Any:
    return cas(array, 0, expected, value)


@device_function
def max(array: Any, index: Any, value: Any) -> Any:
    """A NaN is not stored, and one that is there stays."""
    return gpu.atomic_max(array, index, _unless_nan(array, value, -math.inf))


@device_function
def min(array: Any, index: Any, value: Any) -> Any:
    """A NaN is not stored, and one that is there stays."""
    return gpu.atomic_min(array, index, _unless_nan(array, value, math.inf))


@device_function
def nanmax(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, value, lambda old, new: new if old != old or new > old else old)


@device_function
def nanmin(array: Any, index: Any, value: Any) -> Any:
    return _update(array, index, value, lambda old, new: new if old != old or new < old else old)


@device_function
def inc(array: Any, index: Any, value: Any) -> Any:
    """Counts up to the value, and then starts again from 0."""
    return _update(array, index, value, lambda old, top: array.dtype.type(0 if old >= top else _step(old, 1)))


@device_function
def dec(array: Any, index: Any, value: Any) -> Any:
    """Counts down to 0, and then starts again from the value."""
    return _update(array, index, value, lambda old, top: top if old == 0 or old > top else _step(old, -1))


def _step(number: Any, by: Any) -> Any:
    one = number.dtype.type(1)
    return number.dtype.type(number + one if by > 0 else number - one)


def _unless_nan(array: Any, value: Any, other: Any) -> Any:
    own = array.dtype.type(value)
    if array.dtype.kind != "f":
        return own
    return own if own == own else array.dtype.type(other)


def _update(array: Any, index: Any, value: Any, combine: Any) -> Any:
    # A swap of 0 for 0 is an atomic load.
    operand, old = array.dtype.type(value), cas(array, index, 0, 0)
    while True:
        found = cas(array, index, old, combine(old, operand))
        if bits_of(found) == bits_of(old):
            return old
        old = found
