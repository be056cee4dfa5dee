"""Larger arrays from smaller ones: joined, repeated or rolled."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.arrays.ordering import allocated, generated, order_of, order_of_join
from anyjit.lib.arrays.shaping import along_axis, as_vector, sliced, with_depth, with_rank
from anyjit.lib.numpy_versions import JOINS_CHECK_INTEGERS
from anyjit.lib.operands import (
    INT64,
    anywhere,
    as_shape,
    axes_of,
    check_not_boolean,
    check_same_kind,
    check_size,
    counted,
    delivered,
    dtype_or,
    fitted,
    is_array,
    is_number,
    kind,
    new_shape,
    normal_axis,
    operand,
    replaced,
    with_axis,
)
from anyjit.lib.table import override


def _joined_type(sources, dtype, out):
    if dtype is not None and out is not None:
        p.refuse("only one of `out` and `dtype` may be given", "leave one out")
    common = p.result_type(*sources)
    dtype = dtype_or(dtype, common) if out is None else out.dtype
    check_same_kind(common, dtype)
    return dtype


def _check_matching(arrays, axis):
    first = arrays[0]
    for number, a in enumerate(arrays):
        if a.ndim != first.ndim:
            raise ValueError(
                "all the input arrays must have same number of dimensions, but the array at index 0 has "
                f"{first.ndim} dimension(s) and the array at index {number} has {a.ndim} dimension(s)"
            )
        for at in axes_of(a.ndim):
            if at != axis and a.shape[at] != first.shape[at]:
                raise ValueError(
                    "all the input array dimensions except for the concatenation axis must match exactly, "
                    f"but along dimension {at}, the array at index 0 has size {first.shape[at]} "
                    f"and the array at index {number} has size {a.shape[at]}"
                )


def _copy_into(target, source):
    p.assign(target, lambda at: p.read(source, at))


def _joined(arrays, axis, dtype):
    _check_matching(arrays, axis)
    shape = replaced(arrays[0].shape, axis, sum([a.shape[axis] for a in arrays]))
    result = allocated(shape, dtype, order_of_join(arrays))

    def copy_each():
        start = 0
        for a in arrays:
            _copy_into(sliced(result, axis, slice(start, start + a.shape[axis])), a)
            start += a.shape[axis]

    p.concat(axis, result, tuple(arrays), copy_each)
    return result


def _merged(a, axis):
    """A C-contiguous array with an axis and the next as one."""
    shape = a.shape[:axis] + (a.shape[axis] * a.shape[axis + 1],) + a.shape[axis + 2 :]
    return p.restride(a, 0, shape, None, a.dtype)


def _joined_rows(a, axis, dtype):
    if axis is None:
        return a.astype(dtype, "C").ravel()
    if a.ndim < 2:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    return with_axis(axis, a.ndim - 1, lambda at: _merged(np.moveaxis(a, 0, at).astype(dtype, "C"), at))


def _joined_list(arrays, axis):
    """The arrays in a list whose length varies, one after another along a constant axis."""
    first, extent = np.asarray(arrays[0]), 0
    for a in arrays:
        _check_matching([first, np.asarray(a)], axis)
        extent += np.shape(a)[axis]
    result, start = allocated(replaced(first.shape, axis, extent), first.dtype, order_of_join([first])), 0
    for a in arrays:
        stop = start + np.shape(a)[axis]
        result[(slice(None),) * axis + (slice(start, stop),)] = a
        start = stop
    return result


@override(np.concatenate)
def concatenate(arrays, /, axis=0, out=None, *, dtype=None):
    check_not_boolean(axis)
    if len(arrays) == 0:
        raise ValueError("need at least one array to concatenate")
    arrays = arrays._items if p.has_attribute(arrays, "_fixed") else arrays
    if is_array(arrays):
        return delivered(_joined_rows(arrays, axis, _joined_type((arrays,), dtype, out)), out)
    if p.is_container(arrays):
        first = np.asarray(arrays[0])
        if first.ndim == 0:
            raise ValueError("zero-dimensional arrays cannot be concatenated")
        whole = with_axis(axis, first.ndim, lambda at: _joined_list(arrays, at))
        return delivered(np.asarray(whole, _joined_type((first,), dtype, out)), out)
    dtype = _joined_type([a if is_number(a) else np.asarray(a) for a in arrays], dtype, out)
    if JOINS_CHECK_INTEGERS and axis is None:
        arrays = [fitted(a, dtype) for a in arrays]
    arrays = [as_vector(a) if axis is None else np.asarray(a) for a in arrays]
    if arrays[0].ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis = 0 if axis is None else axis
    return delivered(with_axis(axis, arrays[0].ndim, lambda at: _joined(arrays, at, dtype)), out)


def _each_made(arrays, reshape, stacked_index):
    """Each array reshaped. The rows of one array are indexed instead, by the entry for their rank."""
    if not is_array(arrays):
        return [reshape(a) for a in arrays]
    return (
        arrays[(slice(None),) + stacked_index[arrays.ndim - 1]]
        if arrays.ndim <= len(stacked_index)
        else arrays
    )


@override(np.stack)
def stack(arrays, axis=0, out=None, *, dtype=None):
    if len(arrays) == 0:
        raise ValueError("need at least one array to stack")
    if p.is_container(arrays):
        arrays = np.array(arrays)
    if is_array(arrays):
        return delivered(np.moveaxis(arrays, 0, axis).astype(_joined_type((arrays,), dtype, out)), out)
    arrays = [np.asarray(a) for a in arrays]
    for a in arrays:
        if a.shape != arrays[0].shape:
            raise ValueError("all input arrays must have the same shape")
    return with_axis(
        axis,
        arrays[0].ndim + 1,
        lambda at: concatenate([sliced(a, at, None) for a in arrays], at, out, dtype=dtype),
    )


@override(np.vstack, getattr(np, "row_stack", None))
def vstack(tup, *, dtype=None):
    return concatenate(_each_made(tup, lambda a: with_rank(a, 2), [(None, None), (None,)]), dtype=dtype)


@override(np.hstack)
def hstack(tup, *, dtype=None):
    arrays = _each_made(tup, lambda a: with_rank(a, 1), [(None,)])
    return concatenate(arrays, 1 if len(arrays) > 0 and arrays[0].ndim > 1 else 0, dtype=dtype)


@override(np.dstack)
def dstack(tup):
    return concatenate(_each_made(tup, with_depth, [(None,) * 3, (None, ..., None), (..., None)]), 2)


@override(np.column_stack)
def column_stack(tup):
    def as_columns(a):
        a = with_rank(a, 1)
        return a[:, None] if a.ndim == 1 else a

    return concatenate(_each_made(tup, as_columns, [(None, None), (..., None)]), 1)


@override(np.append)
def append(arr, values, axis=None):
    return concatenate((np.asarray(arr), np.asarray(values)), axis)


def _sources_of_repeats(counts, extent):
    if counts.ndim > 1:
        raise ValueError("object too deep for desired array")
    if (len(counts) != extent) & (len(counts) != 1):
        raise ValueError(f"operands could not be broadcast together with shape ({extent},) ({len(counts)},)")
    # A copy that is not fused away, so that all the sweeps see the same counts whatever other threads do.
    counts = dense_copy(np.broadcast_to(counts, extent), INT64)
    if anywhere(counts < 0):
        raise ValueError("repeats may not contain negative values.")
    check_size((np.sum(counts, dtype=np.float64),), INT64)
    sources, start = np.empty(np.sum(counts), INT64), 0
    for source in range(extent):
        for _ in range(counts[source]):
            sources[start] = source
            start += 1
    return sources


@override(np.repeat, np.ndarray.repeat)
def repeat(a, repeats, axis=None):
    check_not_boolean(axis)
    repeats = operand(repeats)
    if kind(repeats) not in "biu":
        p.refuse("`repeats` must be integers", "convert with int() or astype")

    def repeated(a, axis):
        if is_array(repeats):
            return np.take(a, _sources_of_repeats(repeats, a.shape[axis]), axis)
        shape = new_shape(a.shape[: axis + 1] + (int(repeats),) + a.shape[axis + 1 :])
        check_size(shape, a.dtype)
        return _merged(p.generate(shape, lambda at: p.read(a, at[: axis + 1] + at[axis + 2 :])), axis)

    return along_axis(a, axis, repeated)


@override(np.tile)
def tile(A, reps):
    reps = new_shape(counted(reps))
    a = with_rank(A, len(reps))
    pairs = tuple(zip((1,) * (a.ndim - len(reps)) + reps, a.shape))
    check_size(reps + a.shape, a.dtype)
    tiles = p.generate(tuple([extent for pair in pairs for extent in pair]), lambda at: p.read(a, at[1::2]))
    return p.restride(tiles, 0, tuple([count * extent for count, extent in pairs]), None, a.dtype)


def _shifts_in(shift, count):
    """A tuple for so many axes, from an array whose length need not be a constant."""
    if shift.ndim > 1:
        raise ValueError("'shift' and 'axis' should be scalars or 1D sequences")
    if count == 1:
        return (int(np.sum(shift.astype(INT64))),)
    if shift.size not in (1, count):
        raise ValueError("shape mismatch: objects cannot be broadcast to a single shape.")
    return tuple([int(np.ravel(shift)[min(at, shift.size - 1)]) for at in axes_of(count)])


@override(np.roll)
def roll(a, shift, axis=None):
    a = np.asarray(a)
    if axis is None:
        return roll(as_vector(a), shift, 0).reshape(a.shape)
    axes = [normal_axis(each, a.ndim) for each in as_shape(axis)]
    shifts = _shifts_in(shift, len(axes)) if is_array(shift) else as_shape(counted(shift))
    shifts = shifts * len(axes) if len(shifts) == 1 else shifts
    axes = axes * len(shifts) if len(axes) == 1 else axes
    if len(shifts) != len(axes):
        raise ValueError("shape mismatch: objects cannot be broadcast to a single shape.")
    totals = [sum([p.select(each == at, by, 0) for each, by in zip(axes, shifts)]) for at in axes_of(a.ndim)]

    def source(at, total, extent):
        if p.is_constant(total) and total == 0:
            return at
        back = at - total % max(extent, 1)
        return p.select(back < 0, back + extent, back)

    def element(at):
        return p.read(a, tuple([source(*each) for each in zip(at, totals, a.shape)]))

    return generated(a.shape, element, order_of((a,), a.ndim))
