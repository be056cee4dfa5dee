"""Matrices' diagonals and triangles."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import order_anew
from anyjit.lib.arrays.ordering import generated, order_of, order_of_diagonal, windowed
from anyjit.lib.operands import FLOAT64, check_size, counted, dtype_or, new_shape, normal_axis
from anyjit.lib.table import override


def _pattern(rows, columns, dtype, order, is_one):
    shape, dtype = new_shape((rows, rows if columns is None else columns)), dtype_or(dtype, FLOAT64)
    return generated(shape, lambda at: p.cast(is_one(at[1] - at[0]), dtype), order_anew(order, 2))


@override(np.eye)
def eye(N, M=None, k=0, dtype=None, order="C"):
    return _pattern(N, M, dtype, order, lambda diagonal: diagonal == p.index(k))


@override(np.identity)
def identity(n, dtype=None):
    return eye(n, dtype=dtype)


@override(np.tri)
def tri(N, M=None, k=0, dtype=None):
    # A triangle that is only searched is never allocated.
    check_size((N, N if M is None else M), dtype_or(dtype, FLOAT64))
    return _pattern(
        max(counted(N), 0),
        M if M is None else max(counted(M), 0),
        dtype,
        "C",
        lambda diagonal: diagonal <= p.index(k),
    )


@override(np.diag)
def diag(v, k=0):
    v = np.asarray(v)
    if v.ndim == 2:
        return np.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    return p.generate(
        (len(v) + abs(p.index(k)),) * 2,
        lambda at: p.read(v, (at[0] + min(p.index(k), 0),)) if at[1] - at[0] == k else p.cast(0, v.dtype),
    )


def _triangle(m, is_kept):
    m = np.asarray(m)
    if m.ndim == 0:
        p.refuse("a number has no triangle", "pass a matrix")
    shape = m.shape * 2 if m.ndim == 1 else m.shape
    return generated(
        shape,
        lambda at: p.select(is_kept(at[-1] - at[-2]), p.element(m, at), p.cast(0, m.dtype)),
        # NumPy picks by a mask of two axes.
        None if m.ndim < 3 else order_of((p.alloc(shape[-2:], m.dtype), m), m.ndim),
    )


@override(np.triu)
def triu(m, k=0):
    return _triangle(m, lambda diagonal: diagonal >= p.index(counted(k)))


@override(np.tril)
def tril(m, k=0):
    return _triangle(m, lambda diagonal: diagonal <= p.index(k))


@override(np.triu_indices)
def triu_indices(n, k=0, m=None):
    return np.nonzero(~tri(n, m, k - 1, np.bool_))


@override(np.tril_indices)
def tril_indices(n, k=0, m=None):
    return np.nonzero(tri(n, m, k, np.bool_))


@override(np.fill_diagonal)
def fill_diagonal(a, val, wrap=False):
    if a.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if a.ndim > 2 and min(a.shape) != max(a.shape):
        raise ValueError("All dimensions of input must be of equal length")
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = val
        return
    p.restride(a, 0, (min(a.shape),), (sum(p.strides(a)),), a.dtype).flat[:] = val


@override(np.diagflat)
def diagflat(v, k=0):
    return np.diag(np.ravel(v), k)


def _matrix_shape(arr):
    if arr.ndim != 2:
        raise ValueError("input array must be 2-d")
    return arr.shape


@override(np.tril_indices_from)
def tril_indices_from(arr, k=0):
    rows, columns = _matrix_shape(arr)
    return np.tril_indices(rows, k, columns)


@override(np.triu_indices_from)
def triu_indices_from(arr, k=0):
    rows, columns = _matrix_shape(arr)
    return np.triu_indices(rows, k, columns)


@override(np.diagonal, np.ndarray.diagonal)
def diagonal(a, offset=0, axis1=0, axis2=1):
    a = np.asarray(a)
    if a.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    if normal_axis(axis1, a.ndim) == normal_axis(axis2, a.ndim):
        raise ValueError("axis1 and axis2 cannot be the same")
    corner = np.moveaxis(a, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    shape, strides = corner.shape, p.strides(corner)
    shape, strides = shape[:-2] + (min(shape[-2:]),), strides[:-2] + (strides[-2] + strides[-1],)
    return p.read_only(windowed(corner, 0, shape, strides, a.dtype, order_of_diagonal(corner)))
