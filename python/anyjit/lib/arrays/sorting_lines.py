"""Stable sorts of the lines along the last axis: by the runtime's routines, or on a device by merging."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.operands import FLOAT64, INT64, kind
from anyjit.overlays import gpu

# Runs of this length are sorted by insertion, and then merged.
_RUN = 8


def _from_routine(name, dtype, a, *settings):
    result = p.alloc(a.shape, dtype)
    routines.run(name, 1, p.may_thread(), result, a, routines.code_of(a.dtype), *settings)
    return result


def sorted_lines(a):
    """A copy that is sorted along its last axis."""
    return _sorted_on_host(a)


def _sorted_on_host(a):
    return in_order(a, order_of_lines(a)) if kind(a) == "c" else _from_routine("sort", a.dtype, a)


def order_of_lines(a):
    return _from_routine("argsort", INT64, a)


def in_order(a, order):
    return p.generate(a.shape, lambda at: p.read(a, at[:-1] + (p.read(order, at),)))


def partitioned_lines(a, marks, are_fractions):
    """A copy that need be sorted only at some places, with the lesser elements before each.

    A vector marks them, or else the places near these fractions of the way through what is not NaN.
    """
    return _partitioned_on_host(a, marks, are_fractions)


def _partitioned_on_host(a, marks, are_fractions):
    if kind(a) == "c":
        return sorted_lines(a)
    return _from_routine("select", a.dtype, a, dense_copy(marks, FLOAT64), int(are_fractions))


def _is_serial(a):
    """But for a GPU, one line is no region, so it stays on the host."""
    return a.ndim == 1 and not p.in_kernel() and not _shares_lines()


def _shares_lines():
    return p.offloads() and p.device_has("a GPU's schedule")


@gpu.device_override(sorted_lines)
def _merged_lines(a):
    if _is_serial(a):
        return _sorted_on_host(a)
    keys = a.copy()
    _sort_lines((keys,))
    return keys


@gpu.device_override(order_of_lines)
def _merged_order(a):
    if _is_serial(a):
        return _from_routine("argsort", INT64, a)
    keys, order = a.copy(), p.generate(a.shape, lambda at: p.cast(at[-1], INT64))
    _sort_lines((keys, order))
    return order


@gpu.device_override(partitioned_lines)
def _merged_throughout(a, marks, are_fractions):
    return _partitioned_on_host(a, marks, are_fractions) if _is_serial(a) else _merged_lines(a)


def precedes(a, b):
    """NumPy's sorting order, in which NaN is last."""
    if kind(a) != "c":
        return (a < b) | (np.isnan(b) & ~np.isnan(a))
    first, second = [2 * np.isnan(z.real) + np.isnan(z.imag) for z in (a, b)]
    by_value = (a.real < b.real) | (~(a.real > b.real) & (a.imag < b.imag))
    return (first < second) | ((first == second) & by_value)


def _sort_run(columns, line, start, length):
    """The first column holds the keys, and the others move with it."""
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


def _merge_piece(sources, targets, line, first, length, width):
    """Makes `_RUN` elements of a merge from `first` on, after a search for where its path crosses there."""

    def key(at):
        return p.read(sources[0], line + (at,))

    start = first & -(2 * width)
    middle, end = min(start + width, length), min(start + 2 * width, length)
    # The places in the two runs always add up to this.
    both = first + middle
    left, beyond = max(start, both - end), min(middle, first)
    while left < beyond:
        probe = (left + beyond) >> 1
        is_past = precedes(key(both - probe - 1), key(probe))
        left, beyond = p.select(is_past, left, probe + 1), p.select(is_past, probe, beyond)
    for at in range(first, min(first + _RUN, end)):
        right = at + middle - left
        takes_right = left == middle or (right < end and bool(precedes(key(right), key(left))))
        for source, target in zip(sources, targets):
            p.write(target, line + (at,), p.read(source, line + (p.select(takes_right, right, left),)))
        left += 1 - int(takes_right)


def _sort_together(columns, spares):
    """Merge path: each round of merges is a launch, with a work-item for every `_RUN` elements."""
    length = columns[0].shape[-1]
    pieces = columns[0].shape[:-1] + (p.binary("div", length + _RUN - 1, _RUN),)

    def merge(sources, targets, width):
        p.each(pieces, lambda at: _merge_piece(sources, targets, at[:-1], at[-1] * _RUN, length, width))

    p.each(pieces, lambda at: _sort_run(columns, at[:-1], at[-1] * _RUN, length))
    width = _RUN
    while width < length:
        merge(columns, spares, width)
        merge(spares, columns, 2 * width)
        width *= 4


def _sort_lines(columns):
    """A stable merge sort along the last axis, in place."""
    shape = columns[0].shape
    spares, length = [p.alloc(shape, column.dtype) for column in columns], shape[-1]

    def sort_line(line):
        for start in range(0, length, _RUN):
            _sort_run(columns, line, start, length)
        width = _RUN
        while width < length:
            _merge_runs(columns, spares, line, length, width)
            _merge_runs(spares, columns, line, length, 2 * width)
            width *= 4

    if _shares_lines():
        _sort_together(columns, spares)
    elif len(shape) == 1:
        sort_line(())
    else:
        p.each(shape[:-1], sort_line)
