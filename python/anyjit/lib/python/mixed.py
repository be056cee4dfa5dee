"""Arrays from sequences whose numbers have types that are known only at run time."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array, is_number


def _zero_for(x, *others):
    """A zero of the dtype of an array that holds these numbers or arrays, where Python's are not weak."""
    return p.cast(0, p.result_type(*[p.result_type(each) for each in (x, *others)]))


def _own_zero(x):
    """A zero for a number or an array of one type. A Python `int` is a `uint64` only from 2 to the 63."""
    zero = _zero_for(x)
    if is_number(x) and p.is_python(x) and p.result_type(x) == np.uint64:
        return p.either(x < 2**63, np.int64(0), zero)
    return zero


def _first_zero(items):
    """A zero for the first number in a nested sequence. One that has none counts as its widest."""
    if is_number(items) or is_array(items):
        return p.split(_own_zero, items)
    if len(items) > 0:
        return _first_zero(items[0])
    is_typed = p.is_container(items) or p.is_flat_list(items)
    return _widest_zero(items) if is_typed else p.cast(False, np.dtype(bool))


def _widest_zero(sample):
    if is_number(sample) or is_array(sample):
        return _zero_for(sample)
    if p.is_flat_list(sample):
        return _widest_zero(p.flat_list_parts(sample)[2])
    return _widest_zero(p.sample_of(sample) if p.is_container(sample) else sample[0])


def _widened(zero, items):
    if is_number(items) or is_array(items):
        return p.split(_zero_for, zero, p.split(_own_zero, items))
    for item in items:
        zero = _widened(zero, item)
    return zero


def as_array(items):
    """`np.array(items)`, whose dtype is that of the numbers that are really there."""
    return p.split(lambda zero: np.array(items, zero.dtype), _widened(_first_zero(items), items))
