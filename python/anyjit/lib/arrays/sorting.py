"""Sorting and partitioning."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.ordering import generated, order_along
from anyjit.lib.arrays.shaping import along_axis, as_vector, on_axis
from anyjit.lib.arrays.sorting_lines import (
    order_of_lines,
    partitioned_lines,
    precedes,
    sorted_lines,
)
from anyjit.lib.operands import INT64, axes_of, check_not_boolean, from_start, kind, with_axis
from anyjit.lib.table import override
from anyjit.lib.traversal import in_c_order


def _check_kind(algorithm, stable):
    """Every sort is stable, which is one of the orders that any kind may give."""
    if algorithm is not None and stable is not None:
        raise ValueError(
            "`kind` and keyword parameters can't be provided at the same time. Use only one of them."
        )
    if algorithm not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        p.refuse(f"there is no sort kind {algorithm}", 'leave it out, or use "stable"')


def _by_lines(a, axis, compute, keeps_order=True):
    def along(a, axis):
        result = np.moveaxis(compute(np.moveaxis(a, axis, -1)), -1, axis)
        order = order_along(a, axes_of(a.ndim)) if keeps_order else None
        if order is None:
            return np.ascontiguousarray(result)
        return generated(a.shape, lambda at: p.read(result, at), order)

    return along_axis(a, axis, along)


@override(np.sort)
def sort(a, axis=-1, kind=None, *, stable=None):
    if axis is not None and np.ndim(a) == 0:
        raise np.exceptions.AxisError(axis, 0)
    _check_kind(kind, stable)
    return _by_lines(a, axis, sorted_lines)


@override(np.ndarray.sort)
def sort_in_place(a, axis=-1, kind=None, *, stable=None):
    p.check_writable(a, "sort array is read-only")
    a[...] = sort(a, p.index(axis), kind, stable=stable)


@override(np.argsort, np.ndarray.argsort)
def argsort(a, axis=-1, kind=None, *, stable=None):
    check_not_boolean(axis)
    _check_kind(kind, stable)
    return _by_lines(a, axis, order_of_lines, keeps_order=False)


@override(np.lexsort)
def lexsort(keys, axis=-1):
    if len(keys) == 0:
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    shape = np.shape(keys[0])
    if len(shape) == 0:
        p.refuse(
            "lexsort takes keys that are arrays", "pass a tuple of them, or a matrix with one in each row"
        )

    def along(axis):
        # The sorts are stable, so each key keeps the order that those before it gave to its ties.
        order = np.broadcast_to(on_axis(np.arange(shape[axis]), axis, len(shape)), shape).copy()
        for key in keys:
            if np.shape(key) != shape:
                raise ValueError("all keys need to be the same shape")
            ranked = np.argsort(np.take_along_axis(np.asarray(key), order, axis), axis)
            order = np.take_along_axis(order, ranked, axis)
        return order

    return with_axis(axis, len(shape), along)


def _places(kth, a, axis, algorithm):
    """The places that a partition is asked for, as a vector."""
    if algorithm != "introselect":
        p.refuse(f"there is no partition kind {algorithm}", "leave it out")
    kth = np.asarray(kth)
    if kind(kth) == "b":
        raise ValueError("Booleans unacceptable as partition index")
    if kind(kth) not in "iu":
        raise TypeError("Partition index must be integer")
    if kth.ndim > 1:
        raise ValueError("object too deep for desired array")
    length = a.size if axis is None or a.ndim == 0 else with_axis(axis, a.ndim, lambda at: a.shape[at])
    places = np.asarray(as_vector(kth), INT64)
    places = np.where(places < 0, places + length, places)
    for place in places:
        if a.size > 0 and not 0 <= place < length:
            raise ValueError(f"kth(={place}) out of bounds ({length})")
    return places


@override(np.partition)
def partition(a, kth, axis=-1, kind="introselect"):
    if axis is not None and np.ndim(a) == 0:
        raise np.exceptions.AxisError(axis, 0)
    places = _places(kth, np.asarray(a), axis, kind)
    return _by_lines(a, axis, lambda lines: partitioned_lines(lines, places, False))


@override(np.ndarray.partition)
def partition_in_place(a, kth, axis=-1, kind="introselect"):
    p.check_writable(a, "partition array is read-only")
    a[...] = partition(a, kth, p.index(axis), kind)


def _order_around(lines, places):
    """Selects the element for one place, and deals out the positions of the lesser and the greater."""
    parted, length = partitioned_lines(lines, places, False), lines.shape[-1]
    order, ties = p.alloc(lines.shape, INT64), p.alloc((length,), INT64)

    def deal(line):
        pivot = p.read(parted, line + (from_start(p.read(places, (0,)), length),))
        front, back, tied = 0, length - 1, 0
        for at in range(length):
            # Storing in all three places, to be overwritten in two, needs no branch.
            p.write(order, line + (front,), at)
            p.write(order, line + (back,), at)
            p.write(ties, (tied,), at)
            value = p.read(lines, line + (at,))
            is_lesser, is_greater = int(precedes(value, pivot)), int(precedes(pivot, value))
            front, back, tied = front + is_lesser, back - is_greater, tied + 1 - is_lesser - is_greater
        for at in range(tied):
            p.write(order, line + (front + at,), p.read(ties, (at,)))

    if length > 0:
        in_c_order(lines.shape[:-1], deal)
    return order


@override(np.argpartition, np.ndarray.argpartition)
def argpartition(a, kth, axis=-1, kind="introselect"):
    a = np.asarray(a)
    places = _places(kth, a, axis, kind)
    if np.ndim(kth) > 0 or a.dtype.kind == "c" or p.offloads() or p.in_kernel():
        return argsort(a, axis)
    check_not_boolean(axis)
    return _by_lines(a, axis, lambda lines: _order_around(lines, places), keeps_order=False)
