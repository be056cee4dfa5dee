"""Reading a subscript that has integer arrays or boolean masks, and checking it."""

import collections

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, axes_of, from_start, is_array, is_number, kind, operand, size_of
from anyjit.lib.traversal import in_c_order

# An array or integer of a subscript, the first axis of the indexed array that it applies to, and the
# axes of the view that it applies to.
Pick = collections.namedtuple("Pick", "index axis view_axes")

# `view` has the subscript's slices applied, and the axes that are picked from in a row, from `first` on.
Selection = collections.namedtuple("Selection", "view first count picks")


def index_array(items):
    """An array of indices or a mask. An empty list holds integers."""
    return np.empty(0, INT64) if isinstance(items, (tuple, list)) and not items else np.asarray(items)


def _is_basic(part):
    return part is None or part is ... or isinstance(part, slice)


def _as_part(part):
    if _is_basic(part) or (is_number(part) and kind(part) in "iu"):
        return part
    part = index_array(part)
    if kind(part) not in "biu":
        raise IndexError("arrays used as indices must be of integer (or boolean) type")
    return part if kind(part) == "b" else operand(part)


def _axes_used(part):
    return 0 if part is None or part is ... else part.ndim if is_array(part) and kind(part) == "b" else 1


def check_mask(mask, a, axis):
    for at, extent in enumerate(mask.shape):
        if (extent != a.shape[axis + at]) & (extent != 0):
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis + at}; size of axis is "
                f"{a.shape[axis + at]} but size of corresponding boolean axis is {extent}"
            )


def selection_of(a, index):
    parts = [_as_part(part) for part in (index if isinstance(index, tuple) else (index,))]
    used = sum([_axes_used(part) for part in parts])
    if used > a.ndim:
        raise IndexError(
            f"too many indices for array: array is {a.ndim}-dimensional, but {used} were indexed"
        )
    basic, picks, picked, axis, view_axis = (), (), (), 0, 0
    for part in parts:
        if _is_basic(part):
            width = a.ndim - used if part is ... else 1
            basic, axis = basic + (part,), axis + (0 if part is None else width)
        else:
            if kind(part) == "b":
                check_mask(part, a, axis)
            taken = _axes_used(part)
            # A mask with no axes picks from a new axis of length one.
            width, basic = max(taken, 1), basic + ((slice(None),) * taken or (None,))
            view_axes = tuple(range(view_axis, view_axis + width))
            picks += (Pick(part if taken else part[None], axis, view_axes),)
            picked, axis = picked + view_axes, axis + taken
        view_axis += width
    view = a[basic]
    places = [at for at, part in enumerate(parts) if not _is_basic(part)]
    first = picked[0] if places[-1] - places[0] < len(places) else 0
    others = tuple([at for at in axes_of(view.ndim) if at not in picked])
    return Selection(p.permute(view, others[:first] + picked + others[first:]), first, len(picked), picks)


def only_mask(selection):
    """The mask, if the subscript has one and no other array or integer."""
    index = selection.picks[0].index
    return index if len(selection.picks) == 1 and kind(index) == "b" else None


def index_arrays(selection):
    """One operand for each picked axis of the view, and the axis that an error would name, if one can."""
    found = ()
    for pick in selection.picks:
        if kind(pick.index) == "b":
            found += tuple([(positions, None) for positions in np.nonzero(pick.index)])
        elif is_array(pick.index):
            found += ((pick.index, pick.axis),)
        else:
            extent = selection.view.shape[selection.first + len(found)]
            found += ((p.checked_index(pick.index, extent, pick.axis), None),)
    return found


def common_shape(indices):
    """The shape that index arrays broadcast to."""
    shapes = [index.shape for index in indices if is_array(index)]
    shown, agree = "", True
    for at, shape in enumerate(shapes):
        shown += f"{shape:shape} "
        for other in shapes[:at]:
            for x, y in zip(shape[::-1], other[::-1]):
                agree &= (x == y) | (x == 1) | (y == 1)
    if not agree:
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {shown}"
        )
    return p.broadcast_shapes(*shapes)


def extremes(index):
    """Bounds on some indices, which are 0 and -1 for none. They need no extent, so a loop finds them once."""

    def widen(bounds, other):
        return p.binary("least", bounds[0], other[0]), p.binary("greatest", bounds[1], other[1])

    start = p.cast(0, INT64), p.cast(-1, INT64)
    return p.reduce(
        index.shape,
        start,
        lambda bounds, at: widen(bounds, (p.cast(p.read(index, at), INT64),) * 2),
        widen,
        False,
    )


def check_bounds(index, extent, axis, is_used=True):
    """Checks all of an index array before it is used, so that what uses it cannot fail halfway."""
    least, greatest = extremes(index)
    if ((least < -extent) | (greatest >= extent)) & is_used:

        def check(at):
            p.checked_index(p.cast(p.read(index, at), INT64), extent, axis)

        in_c_order(index.shape, check)


def check_all(selection, indices, shape):
    for at, (index, axis) in enumerate(indices):
        if axis is not None:
            check_bounds(index, selection.view.shape[selection.first + at], axis, size_of(shape) > 0)


def result_shape(selection, shape):
    extents, first = selection.view.shape, selection.first
    return extents[:first] + shape + extents[first + selection.count :]


def locate(selection, indices, rank, at):
    """The view's index of the result's element `at`."""
    first, middle = selection.first, at[selection.first : selection.first + rank]
    extents = selection.view.shape[first:]
    picked = [from_start(p.element(index, middle), extent) for index, extent in zip(indices, extents)]
    return at[:first] + tuple(picked) + at[first + rank :]
