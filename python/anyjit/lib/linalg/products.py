"""Products of vectors, matrices and stacks of them."""

import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import is_contiguous
from anyjit.lib.arrays.ordering import order_of_outer_axes, reordered
from anyjit.lib.arrays.reductions import add_up, plus, total_type
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.linalg.matrix_products import multiply_add, multiply_groups, multiply_matrices
from anyjit.lib.numpy_versions import CROSS_NEEDS_THREE
from anyjit.lib.operands import (
    axes_of,
    can_cast_same_kind,
    conjugated,
    delivered,
    dtype_or,
    is_number,
    moved_last,
    normal_axes,
    normal_axis,
    transposed,
)
from anyjit.lib.table import override

_SIGNATURE = "(n?,k),(k,m?)->(n?,m?)"


def sum_of_products(shape, left, right, dtype):
    return add_up(shape, lambda k: p.cast(left(k), dtype) * p.cast(right(k), dtype), dtype)


def array_or_number(shape, element):
    return p.generate(shape, element) if shape else element(())


def contracted(a, b, count, dtype):
    """Sums products over the last `count` axes of both. The other axes of `a` come before those of `b`."""
    split = a.ndim - count
    if count > 0 and split > 0 and b.ndim > count:
        return multiply_groups(a, b, 0, count, dtype)
    outer, inner = a.shape[:split] + b.shape[: b.ndim - count], a.shape[split:]
    if not outer:
        return sum_of_products(inner, lambda k: p.read(a, k), lambda k: p.read(b, k), dtype)

    def element(i):
        def step(total, k):
            left, right = p.read(a, i[:split] + k), p.read(b, i[split:] + k)
            return multiply_add(p.cast(left, dtype), p.cast(right, dtype), total)

        if not inner:
            return p.cast(p.read(a, i[:split]), dtype) * p.cast(p.read(b, i[split:]), dtype)
        return p.reduce(inner, p.cast(0, dtype), step, plus, False)

    return p.generate_spread(outer, element)


def _product(a, b, dtype):
    """`a @ b` for shapes that fit. With a vector it is plain loops, which fuse and cost nothing to start."""
    if b.ndim == 1:
        return contracted(a, b, 1, dtype)
    if a.ndim == 1:
        return contracted(a, transposed(b), 1, dtype)
    return multiply_matrices(a, b, dtype)


def _check_cast(source, target, what):
    if not can_cast_same_kind(source, target):
        p.refuse(
            f"cannot cast the {what} of matmul from {source} to {target} with the rule 'same_kind'",
            "convert with astype, or assign the result to a new array",
        )


def check_cores(name, signature, a, b, axis):
    """The last axis of `a` is summed with this axis of `b`."""
    for at, each in enumerate((a, b)):
        if each.ndim == 0:
            raise ValueError(
                f"{name}: Input operand {at} does not have enough dimensions "
                f"(has 0, gufunc core with signature {signature} requires 1)"
            )
    if a.shape[-1] != b.shape[axis]:
        raise ValueError(
            f"{name}: Input operand 1 has a mismatch in its core dimension 0, "
            f"with gufunc signature {signature} (size {b.shape[axis]} is different from {a.shape[-1]})"
        )


@override(np.matmul)
def matmul(a, b, /, out=None, *, dtype=None):
    a, b = np.asarray(a), np.asarray(b)
    check_cores("matmul", _SIGNATURE, a, b, max(b.ndim - 2, 0))
    dtype = dtype_or(dtype, p.result_type(a, b))
    _check_cast(p.result_type(a, b), dtype, "input")
    result = _product(a, b, dtype)
    if out is None:
        return result
    _check_cast(dtype, out.dtype, "output")
    if out.shape != np.asarray(result).shape:
        raise ValueError(f"matmul: Output operand 0 does not fit the gufunc signature {_SIGNATURE}")
    return delivered(result, out)


@override(operator.matmul)
def matmul_operator(a, b):
    if is_number(a) and is_number(b):
        p.refuse("@ takes arrays, not two numbers", "use *")
    if p.special_method(b, "__rmatmul__") is not None and p.attribute(b, "__array_priority__", 0) > 0:
        return b.__rmatmul__(a)
    return matmul(a, b)


@override(operator.imatmul)
def matmul_in_place(a, b):
    if np.asarray(b).ndim < 2:
        raise ValueError(
            "in-place matrix multiplication requires the first operand to have at least one "
            "and the second at least two dimensions."
        )
    if p.is_overridden(np.matmul, a, b):
        a[...] = np.matmul(a, b)
        return a
    return matmul(a, b, a)


def _check_aligned(a, b, axis):
    if a.shape[-1] != b.shape[axis]:
        raise ValueError(
            f"shapes {a.shape:shape} and {b.shape:shape} not aligned: "
            f"{a.shape[-1]} (dim {a.ndim - 1}) != {b.shape[axis]} (dim {axis})"
        )


@override(np.dot, np.ndarray.dot)
def dot(a, b, out=None):
    a, b = np.asarray(a), np.asarray(b)
    dtype = p.result_type(a, b)
    if a.ndim == 0 or b.ndim == 0:
        result = a * b
    else:
        _check_aligned(a, b, max(b.ndim - 2, 0))
        result = _product(a, b, dtype) if b.ndim <= 2 else contracted(a, transposed(b), 1, dtype)
    if out is not None:
        if out.dtype != dtype or out.ndim != np.asarray(result).ndim or not is_contiguous(out, "C"):
            raise ValueError(
                "output array is not acceptable "
                "(must have the right datatype, number of dimensions, and be a C-Array)"
            )
        if out.shape != np.asarray(result).shape:
            raise ValueError("output array has wrong dimensions")
    return delivered(result, out)


@override(np.inner)
def inner(a, b, /):
    b = np.asarray(b)
    return dot(a, b if b.ndim < 2 or np.asarray(a).ndim == 0 else transposed(b))


@override(np.vdot)
def vdot(a, b, /):
    a, b = as_vector(a), as_vector(b)
    if a.size != b.size:
        raise ValueError(f"cannot reshape array of size {b.size} into shape ({a.size},)")
    return contracted(conjugated(a), b, 1, p.result_type(a, b))


@override(np.vecdot)
def vecdot(a, b, /):
    a, b = np.asarray(a), np.asarray(b)
    check_cores("vecdot", "(n),(n)->()", a, b, -1)
    result = array_or_number(
        p.broadcast_shapes(a.shape[:-1], b.shape[:-1]),
        lambda i: sum_of_products(
            a.shape[-1:],
            lambda k: conjugated(p.element(a, i + k)),
            lambda k: p.element(b, i + k),
            p.result_type(a, b),
        ),
    )
    return reordered(result, order_of_outer_axes((a, b), max(a.ndim, b.ndim), 1))


@override(np.outer)
def outer(a, b, out=None):
    return np.multiply(as_vector(a)[:, None], as_vector(b)[None, :], out=out)


@override(np.tensordot)
def tensordot(a, b, axes=2):
    a, b = np.asarray(a), np.asarray(b)
    if is_number(axes):
        axes = tuple(range(-p.known(axes), 0)), axes_of(axes)
    left, right = normal_axes(axes[0], a.ndim), normal_axes(axes[1], b.ndim)
    a, b, count = moved_last(a, left), moved_last(b, right), len(left)
    if count != len(right) or a.shape[a.ndim - count :] != b.shape[b.ndim - count :]:
        raise ValueError("shape-mismatch for sum")
    if count == 1 and b.ndim == 2:
        return _product(a, b.T, p.result_type(a, b))
    return np.asarray(contracted(a, b, count, p.result_type(a, b)))


@override(np.kron)
def kron(a, b):
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    a, b = np.array(a, copy=None, ndmin=b.ndim), np.array(b, copy=None, ndmin=a.ndim)

    def element(index):
        block = tuple([p.binary("div", at, extent) for at, extent in zip(index, b.shape)])
        within = tuple([p.binary("rem", at, extent) for at, extent in zip(index, b.shape)])
        return p.read(a, block) * p.read(b, within)

    return p.generate(tuple([m * n for m, n in zip(a.shape, b.shape)]), element)


def check_three_dimensional(first, second):
    if first != 3 or second != 3:
        raise ValueError(
            "Both input arrays must be (arrays of) 3-dimensional vectors, but they are "
            f"{first} and {second} dimensional instead."
        )


@override(np.cross)
def cross(a, b, axisa=-1, axisb=-1, axisc=-1, axis=None):
    if axis is not None:
        axisa, axisb, axisc = axis, axis, axis
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim == 0 or b.ndim == 0:
        raise ValueError("At least one array has zero dimension")
    a, b = moved_last(a, normal_axes(axisa, a.ndim)), moved_last(b, normal_axes(axisb, b.ndim))
    if CROSS_NEEDS_THREE:
        check_three_dimensional(a.shape[-1], b.shape[-1])
    if not (2 <= a.shape[-1] <= 3 and 2 <= b.shape[-1] <= 3):
        raise ValueError("incompatible dimensions for cross product\n(dimension must be 2 or 3)")
    # The rank of the result would depend on a length.
    if a.shape[-1] == 2 and b.shape[-1] == 2:
        raise ValueError("compiled code has no cross product of two 2-D vectors, which NumPy 2 deprecates")

    def part(vectors, index, at):
        is_there = at < vectors.shape[-1]
        return p.select(is_there, p.element(vectors, index[:-1] + (p.select(is_there, at, 0),)), 0)

    def element(i):
        second, third = p.select(i[-1] == 2, 0, i[-1] + 1), p.select(i[-1] == 0, 2, i[-1] - 1)
        return part(a, i, second) * part(b, i, third) - part(a, i, third) * part(b, i, second)

    result = p.generate(p.broadcast_shapes(a.shape[:-1], b.shape[:-1]) + (3,), element)
    last = result.ndim - 1
    place = p.known(normal_axis(axisc, result.ndim))
    return p.permute(result, axes_of(last)[:place] + (last,) + axes_of(last)[place:])


@override(np.trace, np.ndarray.trace)
def trace(a, offset=0, axis1=0, axis2=1, dtype=None, out=None):
    a = np.asarray(a)
    if a.ndim < 2:
        raise ValueError("diag requires an array of at least two dimensions")
    axes = normal_axes(axis1, a.ndim) + normal_axes(axis2, a.ndim)
    if axes[0] == axes[1]:
        raise ValueError("axis1 and axis2 cannot be the same")
    a, dtype = moved_last(a, axes), total_type(a, dtype, out)
    row, column = max(-p.index(offset), 0), max(p.index(offset), 0)
    count = max(min(a.shape[-2] - row, a.shape[-1] - column), 0)

    def element(index):
        return add_up((count,), lambda k: p.read(a, index + (row + k[0], column + k[0])), dtype)

    result = array_or_number(a.shape[:-2], element)
    return delivered(reordered(result, order_of_outer_axes((a,), a.ndim, 2)), out)
