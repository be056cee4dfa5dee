"""Lists that change, and *flat lists*: lists of numbers, or of tuples of them, whose length varies.

The compiler calls these by name. A function that changes a list gives the new list, and then its result.
"""

import sys

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import anywhere, is_number
from anyjit.lib.python.containers import MOST_ITEMS, new_list, position_in
from anyjit.lib.table import override

_REVERSE_IS_ANY_TRUTH = sys.version_info >= (3, 12)


def _map(function, tree, *others):
    """Applies a function to each number or array in nested tuples."""
    if not isinstance(tree, tuple):
        return function(tree, *others)
    return tuple([_map(function, *parts) for parts in zip(tree, *others)])


def _samples(items):
    return p.flat_list_parts(items)[2:] if p.is_flat_list(items) else tuple(items)


def _sample(items, *more):
    """An item of a type that can stand for all of a list's, and for these too."""
    samples = _samples(items) + more
    sample = p.sample_for(*samples)
    if sample is None:
        p.refuse(
            f"a list whose length varies cannot hold {p.describe(samples[-1])} here",
            "keep to numbers, or to tuples of numbers of one length; for rows, fill an array",
        )
    return sample


def _new_storage(capacity, sample):
    return _map(lambda number: p.alloc((capacity,), number.dtype), p.encoded(sample, sample))


def _read(storage, sample, at):
    return p.decoded(_map(lambda column: p.read(column, (at,)), storage), sample)


def _write(storage, sample, at, item):
    _map(lambda column, number: p.write(column, (at,), number), storage, p.encoded(item, sample))


def as_flat_list(items, sample):
    if not p.is_flat_list(items):
        storage = _new_storage(max(len(items), 8), sample)
        for at, item in enumerate(items):
            _write(storage, sample, at, item)
        return p.make_flat_list(len(items), storage, sample)
    count, storage, own = p.flat_list_parts(items)
    if p.have_same_types(own, sample):
        return p.make_flat_list(count, storage, sample)
    return flat_list_of(count, lambda at: _read(storage, own, at), sample)


def flat_list_of(count, item, sample):
    """A new flat list of `item(0)`, `item(1)` and so on."""
    storage = _new_storage(count, sample)
    for at in range(count):
        _write(storage, sample, at, item(at))
    return p.make_flat_list(count, storage, sample)


def items_of(flat):
    count, storage, sample = p.flat_list_parts(flat)
    return p.sequence(count, lambda at: _read(storage, sample, at))


def item_of(flat, index):
    count, storage, sample = p.flat_list_parts(flat)
    if not isinstance(index, slice):
        return _read(storage, sample, position_in(flat, index, "list index out of range"))
    chosen = _map(lambda column: column[:count][index].copy(), storage)
    return p.make_flat_list(len(_first(chosen)), chosen, sample)


def _first(storage):
    return _first(storage[0]) if isinstance(storage, tuple) else storage


def holds_numbers(items):
    """Whether a plain list can be a flat list."""
    return p.sample_for(*_samples(items)) is not None


def repeated(items, count):
    if not holds_numbers(items):
        return new_list(items) * count
    count = p.index(count)
    if count > MOST_ITEMS // max(len(items), 1):
        raise MemoryError
    pattern = items_of(as_flat_list(items, _sample(items)))
    return flat_list_of(max(count, 0) * len(items), lambda at: pattern[at % len(items)], _sample(items))


def joined(first, second):
    if p.sample_for(*_samples(first), *_samples(second)) is None:
        return new_list(first) + new_list(second)
    return extend(first[:], second)[0]


def append(items, item):
    if not p.is_flat_list(items):
        return [*items, item], None
    count, storage, sample = p.flat_list_parts(as_flat_list(items, _sample(items, item)))
    if count == len(_first(storage)):
        larger = _new_storage(2 * count + 8, sample)
        for at in range(count):
            _write(larger, sample, at, _read(storage, sample, at))
        storage = larger
    _write(storage, sample, count, item)
    return p.make_flat_list(count + 1, storage, sample), None


def extend(items, more):
    for item in more:
        items = append(items, item)[0]
    return items, None


def store(items, index, item):
    if isinstance(index, slice):
        p.refuse("assigning to a slice of a list is not supported", "assign the items one at a time")
    at = position_in(items, index, "list assignment index out of range")
    if p.is_constant(at) and not p.is_flat_list(items):
        return [*items[:at], item, *items[at + 1 :]], None
    items = as_flat_list(items, _sample(items, item))
    _write(*p.flat_list_parts(items)[1:], at, item)
    return items, None


def pop(items, index=-1):
    if len(items) == 0:
        raise IndexError("pop from empty list")
    at = position_in(items, index, "pop index out of range")
    if p.is_constant(at) and not p.is_flat_list(items):
        return items[:at] + items[at + 1 :], items[at]
    count, storage, sample = p.flat_list_parts(as_flat_list(items, _sample(items)))
    item = _read(storage, sample, at)
    for later in range(at + 1, count):
        _write(storage, sample, later - 1, _read(storage, sample, later))
    return p.make_flat_list(count - 1, storage, sample), item


def insert(items, index, item):
    at = p.index(index)
    at = max(at + len(items), 0) if at < 0 else min(at, len(items))
    if p.is_constant(at) and not p.is_flat_list(items):
        return [*items[:at], item, *items[at:]], None
    items = append(as_flat_list(items, _sample(items, item)), item)[0]
    count, storage, sample = p.flat_list_parts(items)
    for later in range(count - 1, at, -1):
        _write(storage, sample, later, _read(storage, sample, later - 1))
    _write(storage, sample, at, item)
    return items, None


def clear(items):
    return [], None


def reverse(items):
    return items[::-1], None


def _holds_reals(items):
    if p.is_container(items) or not holds_numbers(items) or p.has_several_types(_sample(items)):
        return False
    return is_number(_sample(items)) and not isinstance(_sample(items), (complex, np.complexfloating))


def is_descending(reverse):
    return bool(reverse) if _REVERSE_IS_ANY_TRUTH else p.index(reverse) != 0


def sort(items, *, reverse=False):
    reverse = is_descending(reverse)
    if not p.is_flat_list(items) and len(items) == 0:
        return items, None
    if not _holds_reals(items):
        p.refuse("only a list of real numbers can be sorted", "sort an array of keys with np.argsort")
    count, storage, sample = p.flat_list_parts(as_flat_list(items, _sample(items)))
    if anywhere(np.isnan(storage[:count])):
        raise ValueError("compiled code cannot sort a list that holds NaN; use np.sort")
    ordered = np.sort(storage[:count][::-1])[::-1].copy() if reverse else np.sort(storage[:count])
    return p.make_flat_list(count, ordered, sample), None


def require_unmarked_items(items):
    """For a list of arrays that goes to NumPy, where the dtype of each decides that of the result."""
    for item in items:
        p.require_unmarked(item)


@override(list)
def make_list(items=(), /):
    if isinstance(items, range) and not p.is_constant(len(items)):
        if len(items) > MOST_ITEMS:
            raise MemoryError
        return flat_list_of(len(items), lambda at: items.start + at * items.step, 0)
    return [item for item in items]  # noqa: C416


@override(sorted)
def in_order(items, /, *, key=None, reverse=False):
    items = list(items)
    if key is None and _holds_reals(items):
        return sort(items, reverse=reverse)[0]
    items = new_list(items)
    items.sort(key=key, reverse=reverse)
    return items


override(list.copy)(make_list)
