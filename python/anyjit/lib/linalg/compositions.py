"""The functions of linear algebra that are others with their axes arranged, or several others in turn."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.linalg.products import check_cores, check_three_dimensional
from anyjit.lib.numpy_versions import CROSS_NEEDS_THREE
from anyjit.lib.operands import (
    axes_of,
    conjugated,
    is_number,
    moved_last,
    normal_axes,
    size_of,
    transposed,
    with_axis,
)
from anyjit.lib.table import override


@override(np.matrix_transpose, np.linalg.matrix_transpose)
def matrix_transpose(x, /):
    x = np.asarray(x)
    if x.ndim < 2:
        raise ValueError(f"Input array must be at least 2-dimensional, but it is {x.ndim}")
    return transposed(x)


@override(np.ndarray.mT)
def matrix_transpose_property(a):
    if a.ndim < 2:
        raise ValueError("matrix transpose with ndim < 2 is undefined")
    return transposed(a)


def _check_ranks(name, signature, operands, ranks):
    for at, (each, rank) in enumerate(zip(operands, ranks)):
        if each.ndim < rank:
            raise ValueError(
                f"{name}: Input operand {at} does not have enough dimensions "
                f"(has {each.ndim}, gufunc core with signature {signature} requires {rank})"
            )


@override(getattr(np, "matvec", None))
def matvec(a, b, /):
    a, b = np.asarray(a), np.asarray(b)
    _check_ranks("matvec", "(m,n),(n)->(m)", (a, b), (2, 1))
    check_cores("matvec", "(m,n),(n)->(m)", a, b, -1)
    return a @ b if b.ndim == 1 else (a @ b[..., None])[..., 0]


@override(getattr(np, "vecmat", None))
def vecmat(a, b, /):
    a, b = conjugated(np.asarray(a)), np.asarray(b)
    _check_ranks("vecmat", "(n),(n,m)->(m)", (a, b), (1, 2))
    check_cores("vecmat", "(n),(n,m)->(m)", a, b, -2)
    return a @ b if a.ndim == 1 else (a[..., None, :] @ b)[..., 0, :]


@override(np.linalg.matmul)
def matmul(x1, x2, /):
    return np.matmul(x1, x2)


@override(np.linalg.tensordot)
def tensordot(x1, x2, /, *, axes=2):
    return np.tensordot(x1, x2, axes)


@override(np.linalg.vecdot)
def vecdot(x1, x2, /, *, axis=-1):
    return np.vecdot(np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1))


@override(np.linalg.diagonal)
def diagonal(x, /, *, offset=0):
    return np.diagonal(x, offset, -2, -1)


@override(np.linalg.trace)
def trace(x, /, *, offset=0, dtype=None):
    return np.trace(x, offset, -2, -1, dtype)


@override(np.linalg.outer)
def outer(x1, x2, /):
    if np.ndim(x1) != 1 or np.ndim(x2) != 1:
        raise ValueError(
            "Input arrays must be one-dimensional, but they are "
            f"x1.ndim={np.ndim(x1)} and x2.ndim={np.ndim(x2)}."
        )
    return np.outer(x1, x2)


@override(np.linalg.cross)
def cross(x1, x2, /, *, axis=-1):
    if not CROSS_NEEDS_THREE:
        check_three_dimensional(np.shape(x1)[axis], np.shape(x2)[axis])
    return np.cross(x1, x2, axis=axis)


@override(np.linalg.matrix_norm)
def matrix_norm(x, /, *, keepdims=False, ord="fro"):
    return np.linalg.norm(x, ord, (-2, -1), keepdims)


@override(np.linalg.vector_norm)
def vector_norm(x, /, *, axis=None, keepdims=False, ord=2):
    x = np.asarray(x)
    if is_number(axis):
        return with_axis(axis, x.ndim, lambda at: np.linalg.norm(x, ord, at, keepdims))
    axes = normal_axes(axis, x.ndim)
    lines, kept = moved_last(x, axes), x.ndim - len(axes)
    norms = np.linalg.norm(lines.reshape(lines.shape[:kept] + (size_of(lines.shape[kept:]),)), ord, -1)
    if not keepdims:
        return norms
    return np.asarray(norms)[tuple([None if at in axes else slice(None) for at in axes_of(x.ndim)])]


def _chained(matrices):
    """From whichever end takes fewer multiplications, which for three matrices is the best order."""
    extents = [float(each.shape[0]) for each in matrices] + [float(matrices[-1].shape[1])]
    steps = [extents[at] * extents[at + 1] for at in axes_of(len(matrices))]
    if extents[0] * sum(steps[1:]) < extents[-1] * sum(steps[:-1]):
        product = matrices[0]
        for each in matrices[1:]:
            product = np.dot(product, each)
    else:
        product = matrices[-1]
        for each in matrices[-2::-1]:
            product = np.dot(each, product)
    return product


@override(np.linalg.multi_dot)
def multi_dot(arrays):
    if p.is_container(arrays) or not p.is_constant(len(arrays)):
        p.refuse("multi_dot takes a list whose length is known at compile time", "multiply with @ in a loop")
    arrays = tuple([np.asarray(each) for each in arrays])
    if len(arrays) < 2:
        raise ValueError("Expecting at least two arrays.")
    if len(arrays) == 2:
        return np.dot(arrays[0], arrays[1])
    first, last = arrays[0], arrays[-1]
    ends = first[None] if first.ndim == 1 else first, last[:, None] if last.ndim == 1 else last
    matrices = ends[:1] + arrays[1:-1] + ends[1:]
    for each in matrices:
        if each.ndim != 2:
            raise np.linalg.LinAlgError(f"{each.ndim}-dimensional array given. Array must be two-dimensional")
    dtype = p.result_type(*matrices)
    product = _chained(tuple([np.asarray(each, dtype) for each in matrices]))
    return product[0 if first.ndim == 1 else slice(None), 0 if last.ndim == 1 else slice(None)]


@override(np.linalg.tensorinv)
def tensorinv(a, ind=2):
    a, ind = np.asarray(a), p.known(ind)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    return np.linalg.inv(a.reshape(size_of(a.shape[ind:]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


@override(np.linalg.tensorsolve)
def tensorsolve(a, b, axes=None):
    a, b = np.asarray(a), np.asarray(b)
    a = a if axes is None else moved_last(a, normal_axes(axes, a.ndim))
    shape = a.shape[b.ndim - a.ndim :]
    size = size_of(shape)
    if a.size != size * size:
        raise np.linalg.LinAlgError(
            "Input arrays must satisfy the requirement prod(a.shape[b.ndim:]) == prod(a.shape[:b.ndim])"
        )
    return np.linalg.solve(a.reshape(size, size), b.ravel()).reshape(shape)
