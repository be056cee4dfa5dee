"""Views of an array with its axes moved, added, dropped or reversed."""

import numpy as np
from numpy.lib import array_utils

from anyjit.lib import primitives as p
from anyjit.lib.arrays.shaping import with_depth, with_rank
from anyjit.lib.operands import (
    as_shape,
    axes_of,
    axis_unless_scalar,
    is_array,
    is_number,
    normal_axis,
    replaced,
    with_axes,
    with_axis,
)
from anyjit.lib.table import override


@override(np.transpose)
def transpose(a, axes=None):
    a = np.asarray(a)
    if axes is None:
        return p.permute(a, axes_of(a.ndim)[::-1])
    if len(axes) != a.ndim:
        raise ValueError("axes don't match array")
    return with_axes(axes, a.ndim, lambda order: p.permute(a, order))


@override(np.ndarray.transpose, np.ndarray.T)
def transpose_method(a, *axes):
    if not is_array(a):
        return a
    return transpose(a, axes[0] if len(axes) == 1 and not is_number(axes[0]) else axes or None)


@override(np.swapaxes, np.ndarray.swapaxes)
def swapaxes(a, axis1, axis2):
    a = np.asarray(a)

    def swapped(first, second):
        return p.permute(a, replaced(replaced(axes_of(a.ndim), first, second), second, first))

    return with_axis(axis1, a.ndim, lambda first: with_axis(axis2, a.ndim, lambda last: swapped(first, last)))


@override(np.moveaxis)
def moveaxis(a, source, destination):
    a = np.asarray(a)

    def moved(sources, places):
        if len(sources) != len(places):
            raise ValueError("`source` and `destination` arguments must have the same number of elements")
        order = tuple([axis for axis in axes_of(a.ndim) if axis not in sources])
        for place in axes_of(a.ndim):
            if place in places:
                order = order[:place] + (sources[places.index(place)],) + order[place:]
        return p.permute(a, order)

    return with_axes(
        source, a.ndim, lambda sources: with_axes(destination, a.ndim, lambda places: moved(sources, places))
    )


@override(np.rollaxis)
def rollaxis(a, axis, start=0):
    if not -a.ndim <= start <= a.ndim:
        raise np.exceptions.AxisError(p.index(start), a.ndim, "start")
    axis, start = normal_axis(axis, a.ndim), start + a.ndim if start < 0 else start
    return moveaxis(a, axis, start - int(axis < start))


@override(np.expand_dims)
def expand_dims(a, axis):
    a = np.asarray(a)
    ndim = a.ndim + len(as_shape(axis))
    return with_axes(
        axis, ndim, lambda axes: a[tuple([None if at in axes else slice(None) for at in axes_of(ndim)])]
    )


@override(np.squeeze, np.ndarray.squeeze)
def squeeze(a, axis=None):
    if isinstance(a, np.generic):
        return a
    a = np.asarray(a)
    axis = axis_unless_scalar(axis, a.ndim)

    def without(axes):
        for at in axes:
            if a.shape[at] != 1:
                raise ValueError("cannot select an axis to squeeze out which has size not equal to one")
        return a[tuple([0 if at in axes else slice(None) for at in axes_of(a.ndim)]) + (...,)] if axes else a

    if axis is not None:
        return with_axes(axis, a.ndim, without)
    if not all(p.is_constant(extent) for extent in a.shape):
        p.refuse("the rank that squeeze gives here depends on the array's shape", "pass `axis`")
    return without([at for at in axes_of(a.ndim) if a.shape[at] == 1])


def _one_or_all(results):
    return results[0] if len(results) == 1 else tuple(results)


@override(np.atleast_1d)
def atleast_1d(*arys):
    return _one_or_all([with_rank(a, 1) for a in arys])


@override(np.atleast_2d)
def atleast_2d(*arys):
    return _one_or_all([with_rank(a, 2) for a in arys])


@override(np.atleast_3d)
def atleast_3d(*arys):
    return _one_or_all([with_depth(a) for a in arys])


@override(np.flip)
def flip(m, axis=None):
    m = np.asarray(m)
    return with_axes(
        axis,
        m.ndim,
        lambda axes: m[tuple([slice(None, None, -1 if at in axes else 1) for at in axes_of(m.ndim)])],
    )


def _flipped(m, axis):
    m = np.asarray(m)
    if m.ndim <= axis:
        raise ValueError(f"Input must be >= {axis + 1}-d.")
    return flip(m, axis)


@override(np.flipud)
def flipud(m):
    return _flipped(m, 0)


@override(np.fliplr)
def fliplr(m):
    return _flipped(m, 1)


@override(np.rot90)
def rot90(m, k=1, axes=(0, 1)):
    a, (first, second) = np.asarray(m), axes
    if first == second or abs(first - second) == a.ndim:
        raise ValueError("Axes must be different.")
    if not (-a.ndim <= first < a.ndim and -a.ndim <= second < a.ndim):
        raise ValueError(f"Axes=({first}, {second}) out of range for array of ndim={a.ndim}.")
    if k % 4 == 0:
        return a[...]
    if k % 4 == 2:
        return np.flip(np.flip(a, first), second)
    return np.swapaxes(np.flip(a, second if k % 4 == 1 else first), first, second)


@override(array_utils.normalize_axis_index)
def normalize_axis_index(axis, ndim):
    return normal_axis(axis, p.index(ndim))


@override(array_utils.normalize_axis_tuple)
def normalize_axis_tuple(axis, ndim, *, allow_duplicate=False):
    axes = tuple([normalize_axis_index(each, ndim) for each in as_shape(axis)])
    for at, each in enumerate(axes):
        if not allow_duplicate and each in axes[:at]:
            raise ValueError("repeated axis")
    return axes
