"""Arrays made from others by leaving out, putting in or picking elements."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import fortran_if_contiguous
from anyjit.lib.arrays.ordering import allocated, reordered
from anyjit.lib.arrays.shaping import sliced
from anyjit.lib.arrays.subscripts import index_array
from anyjit.lib.numpy_versions import INSERT_CHECKS_POSITIONS
from anyjit.lib.operands import (
    INT64,
    check_size,
    from_start,
    is_array,
    is_number,
    kind,
    new_shape,
    replaced,
    size_of,
    with_axis,
)
from anyjit.lib.table import override


def _along(arr, axis, edit):
    a = np.asarray(arr)
    return edit(a.ravel(), 0) if axis is None else with_axis(axis, a.ndim, lambda axis: edit(a, axis))


def _is_position(obj):
    return is_number(obj) and kind(obj) in "iu"


def _spliced(a, axis, start, removed, added):
    """A copy in which some elements along an axis give way to a gap, which is not initialised."""
    shape = replaced(a.shape, axis, a.shape[axis] - removed + added)
    result = allocated(shape, a.dtype, fortran_if_contiguous(a))
    # One loop for both sides is half the code.
    for side in range(2):
        source, target = side * (start + removed), side * (start + added)
        count = p.select(side == 0, start, shape[axis] - target)
        part = sliced(a, axis, slice(source, source + count))
        p.assign(sliced(result, axis, slice(target, target + count)), lambda at, part=part: p.read(part, at))
    return result


@override(np.delete)
def delete(arr, obj, axis=None):
    def edit(a, axis):
        if _is_position(obj):
            return _spliced(a, axis, p.checked_index(obj, a.shape[axis], axis), 1, 0)
        if isinstance(obj, slice) and obj.step is None:
            start = 0 if obj.start is None else sliced(a, axis, slice(obj.start)).shape[axis]
            return _spliced(a, axis, start, sliced(a, axis, obj).shape[axis], 0)
        keeps, places = np.ones(a.shape[axis], np.bool_), obj if isinstance(obj, slice) else index_array(obj)
        if is_array(places) and kind(places) == "b" and places.shape != keeps.shape:
            raise ValueError(
                "boolean array argument obj to delete must be one dimensional "
                f"and match the axis length of {len(keeps)}"
            )
        keeps[places] = False
        if isinstance(obj, slice) or (kind(places) != "b" and places.size == 1):
            return reordered(np.compress(keeps, a, axis), fortran_if_contiguous(a))
        return a[(slice(None),) * axis + (keeps,)]

    return _along(arr, axis, edit)


@override(np.insert)
def insert(arr, obj, values, axis=None):
    def edit(a, axis):
        extent, before = a.shape[axis], (slice(None),) * axis
        given = np.arange(extent)[obj] if isinstance(obj, slice) else index_array(obj)
        if given.ndim > 1:
            raise ValueError("index array argument obj to insert must be one dimensional or scalar")
        places = given.ravel()
        if kind(places) not in "iu":
            p.refuse("np.insert takes integer positions", "use np.flatnonzero of a mask")
        new = np.array(values, a.dtype)
        new = new[(None,) * (a.ndim - new.ndim) + (...,)]
        new = np.moveaxis(new, 0, axis) if given.ndim == 0 else new
        for place in places:
            if (INSERT_CHECKS_POSITIONS or len(places) == 1) and not -extent <= place <= extent:
                raise IndexError(f"index {place} is out of bounds for axis {axis} with size {extent}")
        if given.ndim == 0:
            place, count = p.index(places[0]), new.shape[axis]
            start = from_start(place - int(place < 0), extent + 1)
            result = _spliced(a, axis, start, 0, count)
            result[before + (slice(start, start + count),)] = new
            return result
        places = np.where(places < 0, places + extent, places).astype(INT64)
        if len(places) == 1:
            places = np.full(new.shape[axis], places[0])
        places[np.argsort(places)] += np.arange(len(places))
        result = allocated(replaced(a.shape, axis, extent + len(places)), a.dtype, fortran_if_contiguous(a))
        is_old = np.ones(result.shape[axis], np.bool_)
        is_old[places] = False
        result[before + (places,)] = new
        result[before + (is_old,)] = a
        return result

    return _along(arr, axis, edit)


@override(np.resize)
def resize(a, new_shape):
    return _resized(a, new_shape)


def _resized(a, shape):
    flat, shape = np.ravel(a), new_shape(shape)
    if len(flat) == 0:
        return np.zeros(shape, flat.dtype)
    check_size(shape, flat.dtype)
    size = size_of(shape)
    period = min(len(flat), size)
    copies = p.generate(
        (p.binary("div", size + period - 1, period) if size else 0, period), lambda at: p.read(flat, at[1:])
    )
    return p.restride(copies, 0, shape, None, flat.dtype)


@override(np.trim_zeros)
def trim_zeros(filt, trim="fb"):
    if np.ndim(filt) != 1 or trim.lower() not in ("fb", "bf", "f", "b"):
        p.refuse('np.trim_zeros takes one axis, and "f", "b" or "fb"', "trim with a slice")
    start, stop = 0, len(filt)
    while trim.lower() != "b" and start < stop and filt[start] == 0:
        start += 1
    while trim.lower() != "f" and start < stop and filt[stop - 1] == 0:
        stop -= 1
    return filt[start:stop]


@override(np.extract)
def extract(condition, arr):
    return np.ravel(arr)[np.flatnonzero(condition)]


@override(np.select)
def select(condlist, choicelist, default=0):
    conditions, choices = tuple(condlist), tuple(choicelist)
    if len(conditions) != len(choices):
        raise ValueError("list of cases must be same length as list of conditions")
    if not conditions:
        raise ValueError("select with an empty condition list is not possible")
    dtype = p.result_type(*[x if is_number(x) else np.asarray(x) for x in (*choices, default)])
    # Python's integers wrap here, though `np.where` may check them.
    result, *choices = [p.cast(x, dtype) if is_number(x) else x for x in (default, *choices)]
    for condition, choice in zip(conditions[::-1], choices[::-1]):
        if kind(condition) != "b":
            p.refuse("np.select takes conditions that hold booleans", "compare with 0")
        result = np.where(condition, choice, result)
    return reordered(result, None)
