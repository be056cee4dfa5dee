"""`reshape` and `ravel`, and the changes of shape that the rest of the library uses."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import is_contiguous
from anyjit.lib.operands import (
    as_shape,
    axes_of,
    check_size,
    normal_axis,
    replaced,
    size_of,
    with_axis,
)
from anyjit.lib.table import override


def sliced(a, axis, part):
    """`a[:, ..., part]`, with the part at a constant axis."""
    return a[(slice(None),) * axis + (part,)]


def on_axis(line, axis, ndim):
    """A vector as a view of this rank, lying along one axis."""
    return line[replaced((None,) * ndim, axis, slice(None))]


def is_known(number, value):
    return p.is_constant(number) and number == value


def _resolved(shape, a):
    """The shape with its negative extent worked out."""
    shape, size = as_shape(shape), a.size
    check_size(shape, a.dtype)
    unknown = sum([int(extent < 0) for extent in shape])
    if unknown > 1:
        raise ValueError("can only specify one unknown dimension")
    known = size_of([p.select(extent < 0, 1, extent) for extent in shape])
    missing = p.binary("div", size, known)
    if p.select(unknown == 0, known != size, (known == 0) | (missing * known != size)):
        raise ValueError(f"cannot reshape array of size {size} into shape {shape:shape}")
    return tuple([p.select(extent < 0, missing, extent) for extent in shape])


def _spans(shape):
    """For each axis, how many elements one step along it passes in C order."""
    return [size_of(shape[axis + 1 :]) for axis in axes_of(len(shape))]


def _strides_for(a, shape):
    """Whether strides can give the array this shape, and those strides."""
    spans, fits = _spans(shape), True
    old = tuple(zip(a.shape, p.strides(a), _spans(a.shape)))[::-1]
    continued = 2 if a.dtype.kind == "c" else 1
    strides = [continued * span for span in spans]
    for extent, stride, span in old:
        # Where memory jumps, the new shape must start an axis too.
        starts_axis = span == 1
        for each in spans:
            starts_axis |= each == span
        jumps = (extent != 1) & (stride != continued)
        fits &= starts_axis | (not jumps)
        continued = p.select(extent == 1, continued, stride * extent)
        strides = [
            p.select(jumps & (each >= span), stride * p.binary("div", each, span), found)
            for each, found in zip(spans, strides)
        ]
    return fits | (a.size == 0), tuple(strides)


def _dense(a, shape):
    return p.restride(a, 0, shape, None, a.dtype)


def _reshaped(a, shape, copy):
    if copy:
        return _dense(a.copy(), shape)
    long_axes = [axis for axis in axes_of(len(shape)) if not is_known(shape[axis], 1)]
    if a.ndim == 1 and len(long_axes) == 1:
        # A plain view, unlike a new window on the memory, can be fused.
        return on_axis(a, long_axes[0], len(shape))
    if p.layout(a) == "C":
        return _dense(a, shape)
    fits, strides = _strides_for(a, shape)
    if len(long_axes) > 1:
        p.forget_order(a)
    if fits:
        return p.restride(a, 0, shape, strides, a.dtype)
    if copy is not None:
        raise ValueError("Unable to avoid creating a copy while reshaping.")
    return _dense(a.copy(), shape)


def _reads_columns_first(a, order):
    if order not in ("C", "F", "A", None):
        p.refuse(f"the order {order} is not supported here", 'use "C", "F" or "A"')
    return order == "F" or (order == "A" and not is_contiguous(a, "C") and is_contiguous(a, "F"))


@override(np.reshape)
def reshape(a, /, shape, order="C", *, copy=None):
    a = np.asarray(a)
    shape = _resolved(shape, a)
    if _reads_columns_first(a, order):
        return _reshaped(a.T, shape[::-1], copy).T
    return _reshaped(a, shape, copy)


@override(np.ndarray.reshape)
def reshape_method(a, *shape, order="C", copy=None):
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


def with_shape(a, shape):
    """What the compiler calls for `a.shape = shape`."""
    shape = _resolved(shape, a)
    if p.layout(a) != "C" and not _strides_for(a, shape)[0]:
        raise AttributeError(
            "Incompatible shape for in-place modification. "
            "Use `.reshape()` to make a copy with the desired shape."
        )
    return _reshaped(a, shape, False)


def _in_order(a, order):
    if order == "K" and (p.layout(a) != "A" or a.ndim == 1):
        return a.T if p.layout(a) == "F" else a
    return a.T if _reads_columns_first(a, order) else a


@override(np.ravel, np.ndarray.ravel)
def ravel(a, order="C"):
    a = _in_order(np.asarray(a), order)
    if a.ndim == 1 and p.layout(a) == "C":
        return a[:]
    return _dense(a, (a.size,)) if is_contiguous(a, "C") else _dense(a.copy(), (a.size,))


@override(np.ndarray.flatten)
def flatten(a, order="C"):
    return ravel(_in_order(np.asarray(a), order).copy())


def as_vector(a):
    """The elements in C order, for reading: it may be a view or a copy."""
    a = np.asarray(a)
    return a if a.ndim == 1 else ravel(a)


def along_axis(a, axis, compute):
    """`compute(array, axis)` for a constant axis. No axis means that of the flattened array."""
    a = np.asarray(a)
    if axis is None or a.ndim == 0:
        return compute(as_vector(a), 0 if axis is None else p.known(normal_axis(axis, 1)))
    return with_axis(axis, a.ndim, lambda known: compute(a, known))


def with_rank(a, ndim):
    """The array with enough new axes in front to have at least this many."""
    a = np.asarray(a)
    return a[(None,) * (ndim - a.ndim) + (...,)] if ndim > a.ndim else a


def with_depth(a):
    a = with_rank(a, 2)
    return a[:, :, None] if a.ndim == 2 else a
