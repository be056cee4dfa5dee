"""Views that see an array's memory with other strides, or as another type."""

import numpy as np
from numpy.lib import stride_tricks

from anyjit._compiler._records import Records, layout_of
from anyjit.lib import primitives as p
from anyjit.lib.arrays.ordering import is_constant, order_of, restrided, windowed
from anyjit.lib.arrays.shaping import with_rank
from anyjit.lib.operands import (
    UINT8,
    as_shape,
    axes_of,
    check_size,
    is_array,
    new_shape,
    real_type,
    replaced,
    with_each_axis,
)
from anyjit.lib.table import override

_UNALIGNED = {
    dtype.name: layout_of(dtype, False) for dtype in map(np.dtype, "i2 i4 i8 u2 u4 u8 f4 f8 c8 c16".split())
}


@override(np.ndarray.view)
def view(a, dtype=None):
    dtype = a.dtype if dtype is None else p.as_dtype(dtype)
    if "b" in (dtype.kind, a.dtype.kind) and a.dtype.kind != "b":
        p.refuse("numbers cannot be viewed as booleans in compiled code", "compare them with 0")
    old, new = a.dtype.itemsize, dtype.itemsize
    if not is_array(a):
        if old != new or "c" in (dtype.kind, a.dtype.kind):
            p.refuse(f"a scalar of {a.dtype} cannot be viewed as {dtype}", "use a real type of its size")
        return p.cast(a, dtype) if a.dtype.kind == "b" else p.bitcast(a, dtype)
    shape, strides = a.shape, a.strides
    if old != new:
        if a.ndim == 0:
            raise ValueError(
                "Changing the dtype of a 0d array is only supported if the itemsize is unchanged"
            )
        if strides[-1] != old and shape[-1] != 1 and a.size != 0:
            raise ValueError("To change to a dtype of a different size, the last axis must be contiguous")
        if shape[-1] * old % new:
            raise ValueError(
                "When changing to a larger dtype, its size must be a divisor of the total size in bytes "
                "of the last axis of the array."
            )
        shape, strides = shape[:-1] + (shape[-1] * old // new,), strides[:-1] + (new,)
    if p.layout(a) == "C":
        return p.restride(a, 0, shape, None, dtype)
    return restrided(a, 0, shape, _in_parts(strides, dtype), dtype)


def _in_parts(strides, dtype):
    for stride in strides:
        if stride % real_type(dtype).itemsize:
            raise ValueError("compiled code needs strides that are whole numbers of elements")
    return tuple([stride // real_type(dtype).itemsize for stride in strides])


@override(stride_tricks.as_strided)
def as_strided(x, shape=None, strides=None, subok=False, writeable=True):
    a = np.asarray(x)
    shape = a.shape if shape is None else new_shape(shape)
    if strides is None:
        p.refuse("as_strided needs `strides` in compiled code", "pass them, or use reshape")
    if len(strides) != len(shape):
        raise ValueError("mismatch in length of strides and shape")
    a, strides = a if writeable else p.read_only(a), as_shape(strides)
    if any([p.is_constant(stride) and stride % real_type(a.dtype).itemsize != 0 for stride in strides]):  # noqa: C419
        # The elements are not aligned, as those of a packed record's field are not.
        raw = p.restride(a, 0, (*shape, a.itemsize), (*strides, 1), UINT8)
        return Records(raw, _UNALIGNED[a.dtype.name])
    window = p.restride(a, 0, shape, _in_parts(strides, a.dtype), a.dtype)
    return window if p.follows_numba() else p.as_window(window, _are_known_to_fall(strides))


def _are_known_to_fall(strides):
    falls = [abs(strides[at - 1]) >= abs(strides[at]) for at in axes_of(len(strides))[1:]]
    return all([p.is_constant(each) and each for each in falls])  # noqa: C419


@override(stride_tricks.sliding_window_view)
def sliding_window_view(x, window_shape, axis=None, *, subok=False, writeable=False):
    a, widths = np.asarray(x), as_shape(window_shape)
    axes = axes_of(a.ndim) if axis is None else as_shape(axis)
    return with_each_axis(axes, a.ndim, lambda known: _sliding(a, widths, known, writeable))


def _sliding(a, widths, axes, writeable):
    if len(axes) != len(widths):
        raise ValueError("Must provide matching length window_shape and axis")
    shape, strides = a.shape, p.strides(a)
    for at, width in zip(axes, widths):
        if width < 0:
            raise ValueError("`window_shape` cannot contain negative values")
        if width > shape[at]:
            raise ValueError("window shape cannot be larger than input array shape")
        shape, strides = replaced(shape, at, shape[at] - width + 1), strides + (strides[at],)
    # Each axis of a window has the stride of the axis that it slides along.
    order, walked = order_of((a,), a.ndim), axes_of(a.ndim) + tuple(axes)
    order = order if order is not None and is_constant(order) else axes_of(a.ndim)
    order = tuple([at for axis in order for at, own in enumerate(walked) if own == axis])
    window = windowed(a, 0, shape + widths, strides, a.dtype, order)
    window = p.as_window(window, True) if a.ndim == 1 and not p.follows_numba() else window
    return window if writeable else p.read_only(window)


@override(np.broadcast_shapes)
def broadcast_shapes(*shapes):
    return p.broadcast_shapes((), *[new_shape(shape) for shape in shapes])


@override(np.broadcast_arrays)
def broadcast_arrays(*args, subok=False):
    shape = p.broadcast_shapes((), *[np.shape(each) for each in args])
    return tuple([np.broadcast_to(each, shape) for each in args])


@override(np.broadcast_to)
def broadcast_to(array, shape, subok=False):
    a, shape = np.asarray(array), new_shape(shape)
    if a.ndim > len(shape):
        raise ValueError("input operand has more dimensions than allowed by the axis remapping")
    check_size(shape, a.dtype)
    a = with_rank(a, len(shape))
    for extent, wanted in zip(a.shape, shape):
        if (extent != wanted) & (extent != 1):
            raise ValueError(f"could not broadcast an array of shape {a.shape:shape} to shape {shape:shape}")
    strides = [p.select(extent == 1, 0, stride) for extent, stride in zip(a.shape, p.strides(a))]
    return p.read_only(restrided(a, 0, shape, tuple(strides), a.dtype))
