"""The functions that find, take and put elements by position."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.assignment import fitted
from anyjit.lib.arrays.flat import store_cycling
from anyjit.lib.arrays.scans import compacted
from anyjit.lib.arrays.shaping import along_axis, as_vector, on_axis
from anyjit.lib.arrays.subscripts import check_bounds, index_array
from anyjit.lib.operands import (
    INT64,
    anywhere,
    axes_of,
    check_not_boolean,
    check_result_holds,
    check_same_kind,
    delivered,
    from_start,
    kind,
    new_shape,
    operand,
    replaced,
)
from anyjit.lib.table import override
from anyjit.lib.traversal import unravelled


def _coordinate(axis):
    return lambda index: index[axis]


@override(np.nonzero, np.ndarray.nonzero)
def nonzero(a):
    a = np.asarray(a)
    if a.ndim == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed. Use np.atleast_1d(scalar).nonzero()")
    return compacted(a, INT64, *[_coordinate(axis) for axis in axes_of(a.ndim)])


def _as_truth(a):
    """For `None` or a string, whose NULs an array drops, whether the one element is true."""
    return False if a is None else bool(np.any(p.codes(a))) if isinstance(a, str) else a


@override(np.flatnonzero)
def flatnonzero(a):
    a = _as_truth(a)
    return nonzero(as_vector(a))[0]


@override(np.argwhere)
def argwhere(a):
    a = _as_truth(a)
    a = np.asarray(a)
    return np.stack(nonzero(a)).T if a.ndim else np.empty((int(a != 0), 0), INT64)


def _positions(indices, extent, axis, mode):
    """Indices as an array of positions from the start of an axis."""
    indices = index_array(indices)
    if kind(indices) not in "biu":
        p.refuse(f"indices must be integers, not {indices.dtype}", "convert them with astype(np.int64)")
    if mode not in ("raise", "wrap", "clip"):
        p.refuse(f"there is no mode {mode}", 'use "raise", "wrap" or "clip"')
    if mode == "raise":
        check_bounds(indices, extent, axis)

    def position(at):
        index = p.cast(p.read(indices, at), INT64)
        if mode == "raise":
            return from_start(index, extent)
        return index % extent if mode == "wrap" else max(min(index, extent - 1), 0)

    return p.generate(indices.shape, position)


@override(np.take, np.ndarray.take)
def take(a, indices, axis=None, out=None, mode="raise"):
    check_not_boolean(axis)
    indices = index_array(indices)
    if out is not None:
        check_result_holds(np.asarray(a).dtype, out)

    def taken(a, axis):
        if (a.shape[axis] == 0) & (indices.size > 0):
            raise IndexError("cannot do a non-empty take from an empty axes.")
        positions, end = _positions(indices, a.shape[axis], axis, mode), axis + indices.ndim
        return p.generate(
            a.shape[:axis] + indices.shape + a.shape[axis + 1 :],
            lambda at: p.read(a, at[:axis] + (p.read(positions, at[axis:end]),) + at[end:]),
        )

    return delivered(operand(along_axis(a, axis, taken)), out)


def subscript_along(a, indices, axis):
    if kind(indices) not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != a.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    lines = [on_axis(np.arange(extent), at, a.ndim) for at, extent in enumerate(a.shape)]
    return replaced(tuple(lines), axis, indices)


@override(np.take_along_axis)
def take_along_axis(arr, indices, axis=-1):
    return along_axis(arr, axis, lambda a, axis: a[subscript_along(a, indices, axis)])


@override(np.compress)
def compress(condition, a, axis=None, out=None):
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return take(a, flatnonzero(condition), axis, out)


@override(np.ndarray.compress)
def compress_method(a, condition, axis=None, out=None):
    return compress(condition, a, axis, out)


@override(np.ix_)
def open_mesh(*args):
    def line(items, axis):
        items = index_array(items)
        if items.ndim != 1:
            raise ValueError("Cross index must be 1 dimensional")
        return on_axis(flatnonzero(items) if kind(items) == "b" else items, axis, len(args))

    return tuple([line(items, axis) for axis, items in enumerate(args)])


@override(np.put, np.ndarray.put)
def put(a, ind, v, mode="raise"):
    p.check_writable(a, "put: output array is read-only")
    ind = index_array(ind)
    if (a.size == 0) & (ind.size > 0):
        raise IndexError("cannot replace elements of an empty array")
    if np.size(v) > 0:
        store_cycling(a, _positions(ind, a.size, 0, mode), v)


@override(np.copyto)
def copyto(dst, src, casting="same_kind", where=True):
    if casting not in ("same_kind", "unsafe"):
        p.refuse(f"casting={casting} is not supported", 'use "same_kind" or "unsafe"')
    source = p.result_type(src, dst) if p.is_python(src) else np.asarray(src).dtype
    if casting == "same_kind":
        check_same_kind(source, dst.dtype)
    if kind(operand(where)) != "b":
        p.refuse("`where` must be boolean", "compare it with zero")
    p.check_writable(dst, "assignment destination is read-only")
    value = fitted(np.asarray(p.convert(src, source) if p.is_python(src) else src), dst.shape, dst.dtype)
    if where is True:
        dst[...] = value
    else:
        mask = fitted(np.array(where), dst.shape, dst.dtype)
        p.assign(dst, lambda at: p.element(value, at), lambda at: p.element(mask, at))


@override(np.unravel_index)
def unravel_index(indices, shape, order="C"):
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    if order == "F":
        return unravel_index(indices, new_shape(shape)[::-1])[::-1]
    indices, shape = operand(indices), new_shape(shape)
    size = np.prod(shape)
    if kind(indices) not in "iu":
        raise TypeError("only int indices permitted")
    if anywhere((indices < 0) | (indices >= size)):
        raise ValueError(f"an index is out of bounds for array with size {size}")
    signed = np.asarray(indices, INT64)

    def coordinates(axis):
        return p.generate(signed.shape, lambda at: unravelled(p.read(signed, at), shape)[axis])

    return tuple([operand(coordinates(axis)) for axis in axes_of(len(shape))])
