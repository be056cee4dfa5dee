"""Sorting, and what follows from it: binary search and distinct values."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, is_array, kind, operand
from anyjit.lib.shaping import along_axis, as_vector
from anyjit.lib.table import override

# Runs of this length are sorted by insertion, and then merged.
_RUN = 8


def precedes(a, b):
    """NumPy's sorting order, in which NaN is last."""
    if kind(a) != "c":
        return (a < b) | (np.isnan(b) & ~np.isnan(a))
    first, second = [2 * np.isnan(z.real) + np.isnan(z.imag) for z in (a, b)]
    by_value = (a.real < b.real) | (~(a.real > b.real) & (a.imag < b.imag))
    return (first < second) | ((first == second) & by_value)


def _sort_runs(columns, line, length):
    """The first column holds the keys, and the others move with it."""
    for start in range(0, length, _RUN):
        for last in range(start + 1, min(start + _RUN, length)):
            held, at = [p.read(column, line + (last,)) for column in columns], last
            while at > start and precedes(held[0], p.read(columns[0], line + (at - 1,))):
                for column in columns:
                    p.write(column, line + (at,), p.read(column, line + (at - 1,)))
                at -= 1
            for column, value in zip(columns, held):
                p.write(column, line + (at,), value)


def _merge_runs(sources, targets, line, length, width):
    """Merges each pair of sorted runs, with no branch on the keys."""

    def move(source_at, target_at):
        for source, target in zip(sources, targets):
            p.write(target, line + (target_at,), p.read(source, line + (source_at,)))

    for start in range(0, length, 2 * width):
        middle, end = min(start + width, length), min(start + 2 * width, length)
        left, right = start, middle
        while (left < middle) & (right < end):
            takes_right = precedes(p.read(sources[0], line + (right,)), p.read(sources[0], line + (left,)))
            move(p.select(takes_right, right, left), left + right - middle)
            left, right = left + 1 - int(takes_right), right + int(takes_right)
        for at in range(left, middle):
            move(at, at + end - middle)
        for at in range(right, end):
            move(at, at)


def _sort_lines(columns):
    """A stable merge sort along the last axis, in place."""
    shape = columns[0].shape
    spares, length = [p.alloc(shape, column.dtype) for column in columns], shape[-1]

    def sort_line(line):
        _sort_runs(columns, line, length)
        width = _RUN
        while width < length:
            _merge_runs(columns, spares, line, length, width)
            _merge_runs(spares, columns, line, length, 2 * width)
            width *= 4

    if len(shape) == 1:
        sort_line(())
    else:
        p.each(shape[:-1], sort_line)


def sorted_lines(a):
    """A copy that is sorted along its last axis."""
    keys = a.copy()
    _sort_lines((keys,))
    return keys


def _sorted_with_order(a):
    keys, order = a.copy(), p.generate(a.shape, lambda at: p.cast(at[-1], INT64))
    _sort_lines((keys, order))
    return keys, order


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
    return _by_lines(a, axis, kind, lambda lines: _sorted_with_order(lines)[1])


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
        keys, order = _sorted_with_order(as_vector(a))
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
