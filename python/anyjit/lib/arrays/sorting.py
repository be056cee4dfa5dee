"""Sorting, and what follows from it: binary search and distinct values."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.shaping import along_axis, as_vector
from anyjit.lib.arrays.sorting_lines import (
    in_order,
    order_of_lines,
    partitioned_lines,
    precedes,
    sorted_lines,
)
from anyjit.lib.linalg.matrix_products import dense_copy
from anyjit.lib.operands import INT64, is_array, kind, operand, with_axis
from anyjit.lib.table import override


def _by_lines(a, axis, algorithm, compute):
    if algorithm not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        p.refuse(f"there is no sort kind {algorithm}", 'leave it out, or use "stable"')

    def along(a, axis):
        return np.ascontiguousarray(np.moveaxis(compute(np.moveaxis(a, axis, -1)), -1, axis))

    return along_axis(a, axis, along)


@override(np.sort)
def sort(a, axis=-1, kind=None, *, stable=None):
    if axis is not None and np.ndim(a) == 0:
        raise np.exceptions.AxisError(axis, 0)
    return _by_lines(a, axis, kind, sorted_lines)


@override(np.ndarray.sort)
def sort_in_place(a, axis=-1, kind=None, *, stable=None):
    p.check_writable(a, "sort array is read-only")
    a[...] = sort(a, p.index(axis), kind)


@override(np.argsort, np.ndarray.argsort)
def argsort(a, axis=-1, kind=None, *, stable=None):
    return _by_lines(a, axis, kind, order_of_lines)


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
    return _by_lines(a, axis, None, lambda lines: partitioned_lines(lines, places, False))


@override(np.ndarray.partition)
def partition_in_place(a, kth, axis=-1, kind="introselect"):
    p.check_writable(a, "partition array is read-only")
    a[...] = partition(a, kth, p.index(axis), kind)


@override(np.argpartition, np.ndarray.argpartition)
def argpartition(a, kth, axis=-1, kind="introselect"):
    _places(kth, np.asarray(a), axis, kind)
    return argsort(a, axis)


def count_leading(length, holds):
    """How many positions satisfy `holds`, given that they all come before those that do not."""
    low, high = 0, length
    while low < high:
        middle = (low + high) >> 1
        is_before = holds(middle)
        low, high = p.select(is_before, middle + 1, low), p.select(is_before, high, middle)
    return low


@override(np.searchsorted, np.ndarray.searchsorted)
def searchsorted(a, v, side="left", sorter=None):
    a, v = np.asarray(a), operand(v)
    if a.ndim != 1:
        raise ValueError(f"object {'too deep' if a.ndim else 'of too small depth'} for desired array")
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got '{side}')")
    if sorter is not None:
        sorter = np.asarray(sorter)
        if sorter.shape != a.shape:
            raise ValueError("sorter.size must equal a.size")
        if np.any((sorter < 0) | (sorter >= len(a))):
            raise ValueError("Sorter index out of range.")
        a = a[sorter]
    dtype = p.result_type(a, p.result_type(v))

    def place(value):
        def is_before(at):
            item, wanted = p.cast(p.read(a, (at,)), dtype), p.cast(value, dtype)
            return precedes(item, wanted) if side == "left" else ~precedes(wanted, item)

        return p.cast(count_leading(len(a), is_before), INT64)

    return p.generate(v.shape, lambda at: place(p.read(v, at))) if is_array(v) else place(v)


@override(np.digitize)
def digitize(x, bins, right=False):
    bins = np.asarray(bins)
    if kind(operand(x)) == "c":
        raise TypeError("x may not be complex")
    is_rising = not np.any(bins[1:] < bins[:-1])
    if not is_rising and np.any(bins[1:] > bins[:-1]):
        raise ValueError("bins must be monotonically increasing or decreasing")
    edges = bins[:: 1 if is_rising else -1]
    places = searchsorted(edges, x, "left") if right else searchsorted(edges, x, "right")
    return places if is_rising else len(bins) - places


@override(np.unique)
def unique(ar, return_index=False, return_inverse=False, return_counts=False, *, equal_nan=True):
    a = np.asarray(ar)
    if return_index or return_inverse:
        order = order_of_lines(as_vector(a))
        keys = dense_copy(in_order(as_vector(a), order), a.dtype)
    else:
        keys = sorted_lines(as_vector(a))

    def starts_group(at):
        key, previous = p.read(keys, at), p.read(keys, (max(at[0] - 1, 0),))
        return (at[0] == 0) | ((key != previous) & ~(np.isnan(key) & np.isnan(previous) & bool(equal_nan)))

    is_first = p.generate(keys.shape, starts_group)
    results = (keys[is_first],)
    if return_index:
        results += (order[is_first],)
    if return_inverse:
        inverse = np.empty(a.size, INT64)
        inverse[order] = np.cumsum(is_first) - 1
        results += (inverse.reshape(a.shape),)
    if return_counts:
        results += (np.diff(np.append(np.flatnonzero(is_first), a.size)),)
    return results if len(results) > 1 else results[0]


@override(np.isin)
def isin(element, test_elements, assume_unique=False, invert=False):
    a, candidates = np.asarray(element), sorted_lines(as_vector(test_elements))
    places = np.asarray(searchsorted(candidates, a))

    def is_found(at):
        place = p.read(places, at)
        return (place < len(candidates) and p.read(candidates, (place,)) == p.read(a, at)) != bool(invert)

    return p.generate(a.shape, is_found)
