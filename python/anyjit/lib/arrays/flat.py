"""`a.flat` and `a.item`, which reach elements by their position in C order.

Calls of `len` and `np.asarray` load this module, so it imports little.
"""

import dataclasses
import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import from_start, is_array, is_number, kind, operand
from anyjit.lib.table import override
from anyjit.lib.traversal import unravelled


@dataclasses.dataclass(frozen=True)
class FlatIterator:
    """What `a.flat` is."""

    base: np.ndarray


@override(np.ndarray.flat)
def flat(a):
    return FlatIterator(np.asarray(a))


def _flat_item(a, position):
    if p.layout(a) == "C":
        return p.read(a.ravel(), (position,))
    return p.read(a, unravelled(position, a.shape))


def _flat_position(a, index):
    if kind(index) == "b":
        p.refuse("a position among an array's elements cannot be a boolean", "convert it with int()")
    index = p.index(index)
    if (index < -a.size) | (index >= a.size):
        raise IndexError(f"index {index} is out of bounds for size {a.size}")
    return from_start(index, a.size)


def _flat_positions(a, index):
    if (
        index is None
        or isinstance(index, tuple)
        or (is_array(index) and kind(index) == "b" and index.ndim != 1)
    ):
        p.refuse("`flat` takes one integer, slice, integer array or one-dimensional mask", "use reshape(-1)")
    return np.arange(a.size)[index]


@override(len)
def flat_length(items: FlatIterator, /):
    return items.base.size


@override(iter)
def flat_items(items: FlatIterator, /):
    return p.sequence(items.base.size, lambda position: _flat_item(items.base, position))


@override(np.asarray)
def flat_as_array(items: FlatIterator, /, dtype=None):
    return np.asarray(items.base.ravel(), dtype)


@override(np.array)
def flat_copy(items: FlatIterator, /, dtype=None):
    return np.array(items.base.ravel(), dtype)


@override(operator.getitem)
def get_flat(items: FlatIterator, index):
    a = items.base
    if is_number(index):
        return _flat_item(a, _flat_position(a, index))
    positions = np.asarray(_flat_positions(a, index))
    return operand(p.generate(positions.shape, lambda at: _flat_item(a, p.index(p.read(positions, at)))))


@override(operator.setitem)
def set_flat(items: FlatIterator, index, value):
    a = items.base
    p.check_writable(a, "underlying array is read-only")
    if is_number(index):
        a[unravelled(_flat_position(a, index), a.shape)] = value
    else:
        store_cycling(a, _flat_positions(a, index), value)


@override(np.ndarray.item)
def item(a, *args):
    a = np.asarray(a)
    index = args[0] if len(args) == 1 and isinstance(args[0], tuple) else args
    if not index and a.size != 1:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    if len(index) <= 1:
        return p.to_python(_flat_item(a, _flat_position(a, index[0] if index else 0)))
    if len(index) != a.ndim:
        raise ValueError("incorrect number of indices for array")
    return p.to_python(a[index])


def store_cycling(a, positions, values):
    """Stores values, repeated as often as needed, at positions in C order."""
    positions, values = np.ravel(positions), np.ravel(np.array(values, a.dtype))
    if len(values) > 0:
        for at in range(len(positions)):
            value = p.read(values, (p.binary("rem", at, len(values)),))
            p.write(a, unravelled(p.index(p.read(positions, (at,))), a.shape), value)
