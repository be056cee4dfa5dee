"""Getting and setting by integer arrays and boolean masks. The compiler does the basic kind itself."""

import operator

import numpy as np

from anyjit import prange
from anyjit.lib import primitives as p
from anyjit.lib.arrays.blocks import joined_items
from anyjit.lib.arrays.grids import grid_of
from anyjit.lib.arrays.ordering import generated, order_along, order_of
from anyjit.lib.arrays.scans import filtered, through_chosen
from anyjit.lib.arrays.subscripts import (
    check_all,
    common_shape,
    index_arrays,
    locate,
    only_mask,
    result_shape,
    selection_of,
)
from anyjit.lib.operands import (
    INT64,
    axes_of,
    broadcasts_to,
    from_start,
    is_array,
    is_number,
    operand,
    shape_of,
    size_of,
)
from anyjit.lib.table import override
from anyjit.lib.traversal import flat_index, in_c_order, is_set, unravelled


def _require_array(a, what):
    if not is_array(a):
        p.refuse(f"{p.describe(a)} {what}", "use an array")


def _item_of_range(numbers, at):
    if not -len(numbers) <= at < len(numbers):
        raise IndexError("range object index out of range")
    return numbers.start + (at + len(numbers) if at < 0 else at) * numbers.step


@override(operator.getitem)
def get_items(a, index):
    if a is np.mgrid or a is np.ogrid:
        return grid_of(index, a is np.ogrid)
    if a is np.r_ or a is np.c_:
        return joined_items(index, a is np.c_)
    if a is np.s_ or a is np.index_exp:
        return index if a is np.s_ or isinstance(index, tuple) else (index,)
    if isinstance(a, range) and is_number(index):
        return _item_of_range(a, p.index(index))
    _require_array(a, "cannot be indexed like this")
    if p.has_attribute(index, "_fixed"):
        return a[index._fixed(a.ndim)]
    selection = selection_of(a, index)
    view, mask = selection.view, only_mask(selection)
    if mask is not None and mask.ndim == view.ndim:
        return filtered(view, mask)
    found = index_arrays(selection)
    indices = [each for each, _ in found]
    shape = common_shape(indices)
    check_all(selection, found, shape)
    result = generated(
        result_shape(selection, shape),
        lambda at: p.read(view, locate(selection, indices, len(shape), at)),
        _order_of_gather(selection, indices, len(shape)),
    )
    has_ellipsis = isinstance(index, tuple) and any(part is ... for part in index)
    return result if has_ellipsis else operand(result)


def _order_of_gather(selection, indices, rank):
    """The indices' axes are the slowest, in their own order. The others follow in the array's."""
    view, first = selection.view, selection.first
    others = tuple([axis for axis in axes_of(view.ndim) if not first <= axis < first + selection.count])
    picked, sliced = order_of([each for each in indices if is_array(each)], rank), order_along(view, others)
    if p.follows_numba() or (first == 0 and picked is None and sliced is None):
        return None
    if picked is ... or sliced is ...:
        return ...
    picked = [first + axis for axis in (axes_of(rank) if picked is None else picked)]
    sliced = axes_of(len(others)) if sliced is None else sliced
    return tuple(picked + [p.select(axis < first, axis, axis + rank) for axis in sliced])


def _as_value(value, dtype):
    """A number or a new array. The compiler drops the copy where the value cannot overlap the target."""
    if not is_number(value):
        return operand(np.array(value, dtype))
    # Unlike a basic subscript, this checks only Python's numbers.
    return p.stored(value, dtype) if p.is_python(value) else p.cast(value, dtype)


def _fitted(value, shape):
    extents = shape_of(value)
    extra = max(len(extents) - len(shape), 0)
    if not broadcasts_to(extents, shape):
        raise ValueError(
            f"shape mismatch: value array of shape {extents:shape} "
            f"could not be broadcast to indexing result of shape {shape:shape}"
        )
    return value[(0,) * extra + (...,)] if extra else value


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
        p.assign(view, lambda at: p.element(value, at), lambda at: is_set(mask, at[first:last]))


@override(operator.setitem)
def set_items(a, index, value):
    _require_array(a, "does not support item assignment")
    if p.has_attribute(index, "_fixed"):
        return operator.setitem(a, index._fixed(a.ndim), value)
    p.check_writable(a, "assignment destination is read-only")
    selection, value = selection_of(a, index), _as_value(value, a.dtype)
    view, mask = selection.view, only_mask(selection)
    if mask is not None and len(shape_of(value)) <= view.ndim - selection.first - selection.count:
        return _store_masked(selection, mask.copy(), value)
    if mask is not None and mask.ndim == view.ndim and (not isinstance(index, tuple) or len(index) == 1):
        return _store_in_turn(view, mask.copy(), value)
    found = index_arrays(selection)
    indices = [each.copy() if is_array(each) else each for each, _ in found]
    shape = common_shape(indices)
    value = _fitted(value, result_shape(selection, shape))
    check_all(selection, found, shape)

    def store(at):
        p.write(view, locate(selection, indices, len(shape), at), p.element(value, at))

    # Where an index repeats, the last value must win, unless all the values are one.
    if is_array(value) and p.offloads():
        _store_last(selection, indices, shape, store)
    else:
        (in_c_order if is_array(value) else p.each)(result_shape(selection, shape), store)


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

    p.each(result_shape(selection, shape), store_if_last)
