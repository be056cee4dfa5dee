"""Making arrays: empty, filled, copied, or from nested sequences."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.assignment import fitted
from anyjit.lib.arrays.ordering import allocated, generated, order_of, reversed_order
from anyjit.lib.operands import (
    FLOAT64,
    axes_of,
    dtype_or,
    everywhere,
    is_array,
    is_number,
    new_shape,
    own_dtype,
)
from anyjit.lib.table import override


def _order(name, ndim, like=None):
    """The order of the axes that one of NumPy's letters stands for."""
    if name not in ("C", "F", "A", "K", None):
        p.refuse(f"there is no order {name}", 'use "C", "F", "A" or "K"')
    if name == "F":
        return reversed_order(ndim)
    if name == "C" or like is None or like.ndim != ndim:
        return None
    return fortran_if_contiguous(like) if name == "A" else order_of((like,), ndim)


def fortran_if_contiguous(a):
    """The order "A": Fortran's for an array that is contiguous only in that order, and otherwise C's."""
    if p.are_in_c_order(a):
        return None
    if p.guesses_order(a) and not p.follows_numba():
        return ...
    if p.layout(a) == "F" or p.follows_numba():
        return reversed_order(a.ndim) if p.layout(a) == "F" else None
    is_fortran = is_contiguous(a, "F") & (not is_contiguous(a, "C"))
    return tuple([p.select(is_fortran, a.ndim - 1 - axis, axis) for axis in axes_of(a.ndim)])


def order_anew(name, ndim):
    """For an array that is made from no other, whose order there is thus none to keep."""
    if name in ("A", "K"):
        raise ValueError("only 'C' or 'F' order is permitted")
    return _order(name, ndim)


@override(np.empty)
def empty(shape, dtype=None, order="C"):
    shape = new_shape(shape)
    return allocated(shape, dtype_or(dtype, FLOAT64), order_anew(order, len(shape)))


@override(np.ndarray)
def new_array(shape, dtype=None, *, order="C"):
    return empty(shape, dtype, order)


@override(np.full)
def full(shape, fill_value, dtype=None, order="C"):
    shape = new_shape(shape)
    return _filled(shape, fill_value, dtype, order_anew(order, len(shape)))


def _filled(shape, fill_value, dtype, order):
    value = fill_value if is_number(fill_value) else np.asarray(fill_value)
    dtype = _type_of_items(value) if dtype is None else p.as_dtype(dtype)
    if is_number(value):
        # Unlike an assignment, this checks only Python's integers.
        value = p.convert(value, dtype) if isinstance(value, int) else p.cast(value, dtype)
    value = fitted(value, shape, dtype)
    return generated(shape, lambda i: p.cast(p.element(value, i), dtype), order)


@override(np.zeros)
def zeros(shape, dtype=None, order="C"):
    return full(shape, 0, dtype_or(dtype, FLOAT64), order)


@override(np.ones)
def ones(shape, dtype=None, order="C"):
    return full(shape, 1, dtype_or(dtype, FLOAT64), order)


def _like(a, dtype, order, shape):
    a = np.asarray(a)
    shape = a.shape if shape is None else new_shape(shape)
    return shape, dtype_or(dtype, a.dtype), _order(order, len(shape), a)


@override(np.empty_like)
def empty_like(prototype, dtype=None, order="K", subok=True, shape=None):
    return allocated(*_like(prototype, dtype, order, shape))


@override(np.full_like)
def full_like(a, fill_value, dtype=None, order="K", subok=True, shape=None):
    shape, dtype, order = _like(a, dtype, order, shape)
    return _filled(shape, fill_value, dtype, order)


@override(np.zeros_like)
def zeros_like(a, dtype=None, order="K", subok=True, shape=None):
    return full_like(a, 0, dtype, order, subok, shape)


@override(np.ones_like)
def ones_like(a, dtype=None, order="K", subok=True, shape=None):
    return full_like(a, 1, dtype, order, subok, shape)


def _converted(a, dtype, order):
    return generated(a.shape, lambda i: p.cast(p.read(a, i), dtype), _order(order, a.ndim, a))


def dense_copy(a, dtype):
    """A C-contiguous copy that is really made, where `astype` might be fused into its readers."""
    copy = p.alloc(a.shape, dtype)
    p.assign(copy, lambda i: p.cast(p.read(a, i), dtype))
    return copy


def is_contiguous(a, order):
    """`a.flags.c_contiguous` or `f_contiguous`. It is a constant where the layout is known."""
    if order == "F":
        return is_contiguous(a.T, "C")
    if p.layout(a) == "C":
        return True
    is_dense, expected = True, 2 if a.dtype.kind == "c" else 1
    for extent, stride in reversed(zip(a.shape, p.strides(a))):
        is_dense &= (extent == 1) | (stride == expected)
        expected *= extent
    return is_dense | (a.size == 0)


def _needs_copy(a, dtype, order):
    return dtype != a.dtype or (order in ("C", "F") and not is_contiguous(a, order))


@override(np.array)
def array(object, dtype=None, *, copy=True, order="K", subok=False, ndmin=0):
    _order(order, 0)
    if not is_array(object) and p.special_method(object, "__array__") is not None:
        return array(object.__array__(), dtype, copy=copy, order=order, ndmin=ndmin)
    if isinstance(copy, str):
        raise ValueError("strings are not allowed for 'copy' keyword. Use True/False/None instead.")
    if not is_array(object) and copy is not None and not copy:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    if is_array(object):
        dtype = dtype_or(dtype, object.dtype)
        needs_copy = _needs_copy(object, dtype, order)
        if copy is not None and not copy and needs_copy:
            raise ValueError("Unable to avoid copy while creating an array as requested.")
        result = _converted(object, dtype, order) if copy or needs_copy else object
    elif p.is_flat_list(object) or (p.is_container(object) and isinstance(object, list)):
        result = array(_from_list(object, dtype), copy=None, order=order)
    else:
        result = _from_items(object, dtype_or(dtype, None) or _type_of_items(object) or FLOAT64)
        result = _converted(result, result.dtype, "F") if order == "F" else result
    return result[(None,) * (ndmin - result.ndim) + (...,)] if p.index(ndmin) > result.ndim else result


def _type_of_items(items):
    """The dtype of a nested sequence, or `None` if it holds no number."""
    if is_number(items) or is_array(items):
        return own_dtype(items)
    if isinstance(items, range):
        return p.result_type(0)
    if p.is_flat_list(items) or (p.is_container(items) and isinstance(items, list)):
        p.refuse("the rows of this list have lengths that vary", "make an array of each row first")
    if not isinstance(items, (tuple, list)):
        p.refuse(
            f"an array cannot be made from {p.describe(items)}", "use numbers, or lists or tuples of them"
        )
    dtypes = [dtype for dtype in [_type_of_items(item) for item in items] if dtype is not None]
    return p.result_type(*dtypes) if dtypes else None


def _shape_of_items(items):
    if is_number(items) or is_array(items):
        return items.shape if is_array(items) else ()
    if isinstance(items, range):
        return (len(items),)
    shapes = [_shape_of_items(item) for item in items]
    for shape in shapes:
        if shape != shapes[0]:
            raise ValueError(
                "setting an array element with a sequence. The requested array has an inhomogeneous shape"
            )
    return (len(items),) + (shapes[0] if shapes else ())


def _from_items(items, dtype):
    if is_number(items):
        value = p.convert(items, dtype)
        return p.generate((), lambda i: value)
    result = p.alloc(_shape_of_items(items), dtype)
    _fill_with_items(result, (), items)
    return result


def _fill_with_items(target, index, items):
    if is_number(items):
        p.write(target, index, p.stored(items, target.dtype))
    elif is_array(items):
        target[index + (...,)] = items
    else:
        for at, item in enumerate(items):
            _fill_with_items(target, index + (at,), item)


@override(np.asarray, np.asanyarray)
def asarray(a, dtype=None, order=None, *, copy=None):
    if is_array(a) and dtype is None and order is None and copy is None:
        return a
    return array(a, dtype, copy=copy, order=order)


@override(np.ascontiguousarray)
def ascontiguousarray(a, dtype=None):
    return array(a, dtype, copy=None, order="C", ndmin=1)


@override(np.asfortranarray)
def asfortranarray(a, dtype=None):
    return array(a, dtype, copy=None, order="F", ndmin=1)


@override(np.copy)
def copy(a, order="K", subok=False):
    return array(a, order=order)


@override(np.ndarray.copy)
def copy_method(a, order="C"):
    return array(a, order=order) if is_array(a) else a


@override(np.ndarray.astype, np.astype)
def astype(a, dtype, order="K", casting="unsafe", subok=True, copy=True):
    if casting != "unsafe":
        p.refuse("astype takes no argument `casting` in compiled code", "leave it out")
    return array(a, dtype, copy=copy or None, order=order) if is_array(a) else p.cast(a, p.as_dtype(dtype))


@override(np.asarray_chkfinite)
def asarray_chkfinite(a, dtype=None):
    a = np.asarray(a, dtype)
    if not everywhere(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return a


def _holds(a, b):
    """Whether one array's dtype is that of its sum with another."""
    dtype = p.result_type(a, b)
    if dtype not in (a.dtype, b.dtype):
        raise ValueError("compiled code cannot join arrays of these dtypes; pass `dtype`")
    return dtype == a.dtype


def _widest_array(items):
    """Of a list of arrays of several dtypes, one whose dtype holds the others'."""
    widest = 0
    for at in range(1, len(items)):
        if not p.split(_holds, p.item_at(items, widest), p.item_at(items, at)):
            widest = at
    return p.item_at(items, widest) if len(items) else p.sample_of(items)


def _from_container(items, dtype):
    """`np.array` of a list that is a container."""
    if not p.is_typed(items):
        return np.empty(0, dtype)
    first = items[0] if len(items) else p.sample_of(items)
    if dtype is None and p.has_several_types(first) and isinstance(first, np.ndarray):
        return p.split(lambda widest: _from_container(items, widest.dtype), _widest_array(items))
    first = np.asarray(first if dtype is not None else p.widened(first), dtype)
    result = p.alloc((len(items), *first.shape), first.dtype)
    for at in range(len(items)):
        row = p.item_at(items, at) if dtype is not None else p.widened(p.item_at(items, at))
        if not is_number(row):
            row = np.asarray(row, dtype)
            if row.shape != first.shape:
                raise ValueError(
                    "setting an array element with a sequence. The requested array has an inhomogeneous shape"
                )
        result[at] = row
    return result


def _from_mixed(vector, sample, dtype):
    dtype_of_result = _type_of_items(sample) if dtype is None else p.as_dtype(dtype)
    result = p.alloc((len(vector), *_shape_of_items(sample)), dtype_of_result)
    for at, item in enumerate(vector):
        _fill_with_items(result, (at,), p.widened(item) if dtype is None else item)
    return result


def _from_list(items, dtype):
    """`np.array` of a list whose length varies. `empty_vectors.rs` gives an empty one NumPy's type."""
    if p.is_container(items):
        return _from_container(items, dtype)
    count, storage, sample = p.flat_list_parts(items)
    if p.has_several_types(sample):
        return _from_mixed(items, sample, dtype)
    if isinstance(storage, tuple):
        return np.array(np.stack([column[:count] for column in storage], axis=1), dtype)
    return np.array(storage[:count], dtype)
