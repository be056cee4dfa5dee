"""`np.linalg.norm`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.linalg.spectra import svdvals
from anyjit.lib.operands import (
    FLOAT64,
    as_shape,
    axes_of,
    counted,
    is_number,
    kind,
    moved_last,
    normal_axes,
    normal_axis,
    real_only,
    real_type,
)
from anyjit.lib.table import override


def _euclidean(x, axis, keepdims):
    squares = x.real * x.real + x.imag * x.imag if kind(x) == "c" else x * x
    return np.sqrt(np.sum(squares, axis, keepdims=keepdims))


def _vector_norm(x, order, axis, keepdims):
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order is not None:
        real_only(order)
    if order is None or order == 2:
        return _euclidean(x, axis, keepdims)
    if order == np.inf:
        return np.max(abs(x), axis, keepdims=keepdims, initial=0)
    if order == -np.inf:
        return np.min(abs(x), axis, keepdims=keepdims)
    dtype = real_type(x.dtype)
    if order == 0:
        return np.sum(x != 0, axis, dtype, keepdims=keepdims)
    if order == 1:
        return np.sum(abs(x), axis, keepdims=keepdims)
    order = p.cast(order, dtype)
    return np.sum(abs(x) ** order, axis, keepdims=keepdims) ** (1 / order)


def _matrix_norm(x, order):
    """Over the last two axes."""
    if order is None or isinstance(order, str):
        if order in (None, "fro", "f"):
            return _euclidean(x, (-2, -1), False)
        if order == "nuc":
            return np.sum(svdvals(x), -1)
    elif abs(order) == 1 or abs(order) == 2 or abs(order) == np.inf:
        sizes = (
            svdvals(x) if abs(order) == 2 else np.sum(abs(x), -2) if abs(order) == 1 else np.sum(abs(x), -1)
        )
        return np.max(sizes, -1, initial=0) if order > 0 else np.min(sizes, -1)
    raise ValueError("Invalid norm order for matrices.")


@override(np.linalg.norm)
def norm(x, ord=None, axis=None, keepdims=False):
    x = np.asarray(x)
    x = x if kind(x) in "fc" else x.astype(FLOAT64)
    if axis is None and ord is None:
        return _euclidean(x, None, keepdims)
    axis = counted(axis)
    axes = axes_of(x.ndim) if axis is None else as_shape(axis)
    if len(axes) == 1:
        normal_axis(axes[0], x.ndim)
        return _vector_norm(x, ord, axis if is_number(axis) else axes[0], keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    axes = normal_axes(axes[0], x.ndim) + normal_axes(axes[1], x.ndim)
    if axes[0] == axes[1]:
        raise ValueError("Duplicate axes given.")
    result = _matrix_norm(moved_last(x, axes), ord)
    if not keepdims:
        return result
    return np.asarray(result)[tuple([None if k in axes else slice(None) for k in axes_of(x.ndim)])]
