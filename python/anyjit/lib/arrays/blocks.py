"""Arrays put together from nested lists or from a subscript: `block`, `r_` and `c_`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.shaping import with_rank
from anyjit.lib.operands import axes_of, is_number, kind
from anyjit.lib.table import at_compile_time, override


def _measure(blocks):
    """How deep the lists go, and the most axes that a block has."""
    if isinstance(blocks, tuple):
        p.refuse("np.block takes lists, and no tuples", "write the rows in square brackets")
    if not isinstance(blocks, list):
        return 0, np.ndim(blocks)
    if len(blocks) == 0:
        raise ValueError("List at arrays cannot be empty")
    if p.is_container(blocks) or p.is_flat_list(blocks):
        depth, ndim = _measure(blocks[0])
        return depth + 1, ndim
    measures = [_measure(each) for each in blocks]
    if any(depth != measures[0][0] for depth, _ in measures):
        raise ValueError("List depths are mismatched.")
    return measures[0][0] + 1, max([ndim for _, ndim in measures])


def _assembled(blocks, depth, ndim):
    if depth == 0:
        return with_rank(blocks, ndim)
    return np.concatenate([_assembled(each, depth - 1, ndim) for each in blocks], -depth)


@override(np.block)
def block(arrays):
    depth, ndim = _measure(arrays)
    return _assembled(arrays, depth, max(depth, ndim)) if depth else np.asarray(arrays).copy()


@at_compile_time
def _numbers_in(directive):
    parts = [part.strip() for part in directive.split(",")]
    return tuple(map(int, parts[:3])) if all(part.lstrip("-").isdigit() for part in parts) else None


def _spanned(part):
    start, step = 0 if part.start is None else part.start, 1 if part.step is None else part.step
    if kind(step) == "c":
        return np.linspace(start, part.stop, int(abs(step)))
    return np.arange(start, step=step) if part.stop is None else np.arange(start, part.stop, step)


def _piece(item, ndmin, first):
    """An array with enough axes. Its own start at `first`."""
    if is_number(item):
        return item
    a = _spanned(item) if isinstance(item, slice) else np.asarray(item)
    if a.ndim >= ndmin or first == -1:
        return with_rank(a, ndmin)
    added, axes = ndmin - a.ndim, axes_of(ndmin)
    first = first + added + 1 if first < 0 else first
    return np.transpose(with_rank(a, ndmin), axes[:first] + axes[added:] + axes[first:added])


def joined_items(index, is_by_columns):
    """`np.r_[index]` or `np.c_[index]`. A leading string has the axis, the least rank and `first`."""
    items, settings = (
        index if isinstance(index, tuple) else (index,),
        (-1, 2, 0) if is_by_columns else (0, 1, -1),
    )
    if isinstance(items[0], str):
        given = _numbers_in(items[0])
        if given is None:
            p.refuse("compiled code has no np.matrix, so a directive holds only numbers", "leave it out")
        items, settings = items[1:], given + settings[len(given) :]
    axis, ndmin, first = settings
    pieces = [_piece(item, ndmin, first) for item in items]
    dtype = p.result_type(*pieces)
    return np.concatenate([np.array(each, dtype, copy=None, ndmin=ndmin) for each in pieces], axis)
