"""Subscripts with integer arrays and boolean masks. The compiler does the basic kind itself."""

import collections
import operator

import numpy as np

from anyjit import prange
from anyjit.lib import primitives as p
from anyjit.lib.arrays.ranges import grid_of
from anyjit.lib.arrays.reductions import flat_index
from anyjit.lib.arrays.scans import compacted, through_chosen
from anyjit.lib.operands import INT64, axes_of, is_array, is_number, kind, operand, shape_of, size_of
from anyjit.lib.table import override
from anyjit.lib.traversal import is_set, unravelled, visit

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


def _select(a, index):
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


def _only_mask(selection):
    index = selection.picks[0].index
    return index if len(selection.picks) == 1 and kind(index) == "b" else None


def _index_arrays(selection):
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

        visit(index.shape, check)


def from_start(position, extent):
    """A checked index, counted from the start."""
    position = p.index(p.cast(position, INT64))
    return p.select(position < 0, position + extent, position)


def _check_all(selection, indices, shape):
    for at, (index, axis) in enumerate(indices):
        if axis is not None:
            check_bounds(index, selection.view.shape[selection.first + at], axis, size_of(shape) > 0)


def _result_shape(selection, shape):
    extents, first = selection.view.shape, selection.first
    return extents[:first] + shape + extents[first + selection.count :]


def _locate(selection, indices, rank, at):
    """The view's index of the result's element `at`."""
    first, middle = selection.first, at[selection.first : selection.first + rank]
    extents = selection.view.shape[first:]
    picked = [from_start(p.element(index, middle), extent) for index, extent in zip(indices, extents)]
    return at[:first] + tuple(picked) + at[first + rank :]


def _require_array(a, what):
    if not is_array(a):
        p.refuse(f"{p.describe(a)} {what}", "use an array")


@override(operator.getitem)
def get_items(a, index):
    if a is np.mgrid or a is np.ogrid:
        return grid_of(index, a is np.ogrid)
    _require_array(a, "cannot be indexed like this")
    selection = _select(a, index)
    view, mask = selection.view, _only_mask(selection)
    if mask is not None and mask.ndim == view.ndim:
        return compacted(mask, a.dtype, lambda at: p.read(view, at))[0]
    found = _index_arrays(selection)
    indices = [each for each, _ in found]
    shape = common_shape(indices)
    _check_all(selection, found, shape)
    result = p.generate(
        _result_shape(selection, shape), lambda at: p.read(view, _locate(selection, indices, len(shape), at))
    )
    has_ellipsis = isinstance(index, tuple) and any(part is ... for part in index)
    return result if has_ellipsis else operand(result)


def _as_value(value, dtype):
    """A number or a new array. The compiler drops the copy where the value cannot overlap the target."""
    if not is_number(value):
        return operand(np.array(value, dtype))
    # Unlike a basic subscript, this checks only Python's numbers.
    return p.stored(value, dtype) if p.is_python(value) else p.cast(value, dtype)


def _fitted(value, shape):
    extents = shape_of(value)
    extra, fits = max(len(extents) - len(shape), 0), True
    for extent, wanted in zip(extents[::-1], shape[::-1] + (1,) * extra):
        fits &= (extent == wanted) | (extent == 1)
    if not fits:
        raise ValueError(
            f"shape mismatch: value array of shape {extents:shape} "
            f"could not be broadcast to indexing result of shape {shape:shape}"
        )
    return value[(0,) * extra + (...,)] if extra else value


def store_where(target, is_chosen, value):
    """Stores the broadcast value at each index for which `is_chosen`, which must not read the target."""

    def store(at):
        if is_chosen(at):
            p.write(target, at, p.element(value, at))

    def blend(at):
        return p.select(is_chosen(at), p.cast(p.element(value, at), target.dtype), p.read(target, at))

    if p.in_region():
        # Another iteration may own the elements that are not chosen.
        visit(target.shape, store)
    else:
        p.assign(target, blend)


def _store_in_turn(target, mask, values):
    if values.ndim > 1:
        raise TypeError(
            "NumPy boolean array indexing assignment requires a 0 or 1-dimensional input, "
            f"input has {values.ndim} dimensions"
        )

    def step(number, at, is_chosen):
        if is_chosen:
            p.write(target, at, p.read(values, (min(number, len(values) - 1),)))

    def prepare(count):
        if (len(values) != count) & (len(values) != 1):
            raise ValueError(
                f"NumPy boolean array indexing assignment cannot assign {len(values)} input values "
                f"to the {count} output values where the mask is true"
            )
        return None, step

    through_chosen(mask, prepare)


def _store_masked(selection, mask, value):
    """Stores a value that is the same for every place that the mask picks."""
    view, first, last = selection.view, selection.first, selection.first + selection.count
    value = _fitted(value, view.shape[last:])
    if size_of(mask.shape) > 0:
        store_where(view, lambda at: is_set(mask, at[first:last]), value)


@override(operator.setitem)
def set_items(a, index, value):
    _require_array(a, "does not support item assignment")
    p.check_writable(a, "assignment destination is read-only")
    selection, value = _select(a, index), _as_value(value, a.dtype)
    view, mask = selection.view, _only_mask(selection)
    if mask is not None and len(shape_of(value)) <= view.ndim - selection.first - selection.count:
        return _store_masked(selection, mask.copy(), value)
    if mask is not None and mask.ndim == view.ndim and (not isinstance(index, tuple) or len(index) == 1):
        return _store_in_turn(view, mask.copy(), value)
    found = _index_arrays(selection)
    indices = [each.copy() if is_array(each) else each for each, _ in found]
    shape = common_shape(indices)
    value = _fitted(value, _result_shape(selection, shape))
    _check_all(selection, found, shape)

    def store(at):
        p.write(view, _locate(selection, indices, len(shape), at), p.element(value, at))

    # Where an index repeats, the last value must win, unless all the values are one.
    if is_array(value) and p.offloads():
        _store_last(selection, indices, shape, store)
    else:
        (visit if is_array(value) else p.each)(_result_shape(selection, shape), store)


def _store_last(selection, indices, shape, store):
    """Finds the last position that picks each place, so that the stores can then be made in any order."""
    first, rank = selection.first, len(shape)
    extents = selection.view.shape[first : first + selection.count]

    def place(at):
        return tuple([from_start(p.element(index, at), extent) for index, extent in zip(indices, extents)])

    last = np.zeros(extents, INT64)
    for position in prange(size_of(shape)):
        own = place(unravelled(position, shape))
        p.write(last, own, p.binary("max", p.read(last, own), position))

    def store_if_last(at):
        if p.read(last, place(at[first : first + rank])) == flat_index(at[first : first + rank], shape):
            store(at)

    p.each(_result_shape(selection, shape), store_if_last)
