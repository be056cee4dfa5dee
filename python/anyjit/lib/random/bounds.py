"""The bounds of `integers` and `randint`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT64, anywhere, highest, is_array, kind, lowest, operand, real_only


def integer_type(dtype, name):
    dtype = p.as_dtype(dtype)
    if dtype.kind not in "biu":
        raise TypeError(f"Unsupported dtype dtype('{dtype.name}') for {name}")
    return dtype


def _bound(bound):
    if p.is_python(bound) and p.large_as_floats(bound) is not None:
        return bound
    bound = operand(bound)
    real_only(bound)
    if is_array(bound) and kind(bound) == "f":
        p.refuse("an array of bounds must hold integers", "convert it with astype")
    return bound if kind(bound) in "iu" else np.asarray(bound, np.int64) if is_array(bound) else int(bound)


def _unsigned(bound):
    return np.asarray(bound).astype(UINT64) if is_array(bound) else p.cast(bound, UINT64)


def checked_bounds(low, high, dtype, endpoint, is_used):
    """The least value and the distance to the greatest, as uint64 numbers or arrays that wrap."""
    low, high = (0, _bound(low)) if high is None else (_bound(low), _bound(high))
    if p.is_python(high) and p.large_as_floats(high) is not None and not endpoint:
        # The one bound that needs more than 64 bits.
        high, endpoint = high - 1, True
    least, greatest = (0, 1) if dtype.kind == "b" else (lowest(dtype), highest(dtype))
    if is_used:
        if anywhere(low < least):
            raise ValueError(f"low is out of bounds for {dtype.name}")
        excess = _unsigned(high) - p.cast(greatest, UINT64)
        if anywhere((high > greatest) & (excess > int(not endpoint))):
            raise ValueError(f"high is out of bounds for {dtype.name}")
        if anywhere((low > high) | ((low == high) & (not endpoint))):
            if anywhere(low != 0):
                raise ValueError("low > high" if endpoint else "low >= high")
            raise ValueError("high < 0" if endpoint else "high <= 0")
    return _unsigned(low), _unsigned(high) - _unsigned(low) - p.cast(not endpoint, UINT64)


def as_asked(value, dtype):
    """A single draw is Python's own number if the dtype was given as its class."""
    return p.to_python(value) if dtype is int or dtype is bool else value
