"""The methods of ufuncs: `outer`, `reduce`, `accumulate`, `reduceat` and `at`."""

import numpy as np

from anyjit import prange
from anyjit.lib import primitives as p
from anyjit.lib.arrays.ordering import generated, order_along
from anyjit.lib.arrays.reductions import along, fold, masked, total_type
from anyjit.lib.arrays.running import running_totals
from anyjit.lib.arrays.subscripts import check_bounds
from anyjit.lib.numpy_versions import OUTER_IS_WEAK
from anyjit.lib.operands import (
    BOOL,
    axes_of,
    broadcasts_to,
    check_not_boolean,
    delivered,
    dtype_or,
    from_start,
    is_array,
    is_number,
    kind,
    operator_of,
    replaced,
    size_of,
    with_axis,
)
from anyjit.lib.table import override
from anyjit.lib.traversal import in_c_order, unravelled

_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)
_EXTREMES = (np.maximum, np.minimum, np.fmax, np.fmin)
_IDENTITIES = (
    (np.add, 0),
    (np.multiply, 1),
    (np.logical_and, 1),
    (np.logical_or, 0),
    (np.logical_xor, 0),
    (np.bitwise_and, -1),
    (np.bitwise_or, 0),
    (np.bitwise_xor, 0),
    (np.gcd, 0),
    (np.hypot, 0),
    (np.logaddexp, -np.inf),
    (np.logaddexp2, -np.inf),
)


def _is_among(ufunc, ufuncs):
    return any(ufunc is each for each in ufuncs)


def _check_binary(ufunc, method):
    if ufunc.nin != 2:
        raise ValueError(f"{method} only supported for binary functions")


@override(np.ufunc.outer)
def outer(ufunc, a, b, /, *, out=None, where=True, dtype=None):
    _check_binary(ufunc, "outer product")
    if OUTER_IS_WEAK and (p.is_number(a) or p.is_number(b)):
        return ufunc(a, b, out=out, where=where, dtype=dtype)
    a, b = np.asarray(a), np.asarray(b)
    return ufunc(a[(...,) + (None,) * b.ndim], b, out=out, where=where, dtype=dtype)


def _running_type(ufunc, a, dtype, out):
    """The type in which a ufunc can take its own result again."""
    if _is_among(ufunc, _LOGICAL) and dtype is None:
        return BOOL
    if _is_among(ufunc, (np.add, np.multiply)):
        return total_type(a, dtype, out)
    one = p.cast(1, dtype_or(dtype, a.dtype if out is None else p.result_type(a, out)))
    found = p.result_type(ufunc(one, one))
    if found != one.dtype and (dtype is not None or found.kind == "b"):
        p.refuse(f"{ufunc} cannot be repeated in {one.dtype}, as it gives {found}", "convert with astype")
    return found


def _identity_of(ufunc):
    for candidate, identity in _IDENTITIES:
        if ufunc is candidate:
            return identity
    return None


def _is_reorderable(ufunc):
    return _is_among(ufunc, _EXTREMES) if ufunc.__class__ is np.ufunc else ufunc._is_reorderable


@override(np.ufunc.reduce)
def reduce(ufunc, array, axis=0, dtype=None, out=None, keepdims=False, initial=None, where=True):
    _check_binary(ufunc, "reduce")
    a = np.asarray(array)
    one = p.cast(1, _running_type(ufunc, a, dtype, out))
    has_shortcut = not p.is_overridden(ufunc, one, one)
    if has_shortcut and (ufunc is np.add or ufunc is np.multiply):
        return (np.sum if ufunc is np.add else np.prod)(a, axis, dtype, out, keepdims, initial, where)
    dtype, identity = one.dtype, _identity_of(ufunc)
    if has_shortcut and (ufunc is np.maximum or ufunc is np.minimum):
        extreme = np.max if ufunc is np.maximum else np.min
        return extreme(np.asarray(a, dtype), axis, out, keepdims, initial, where)
    if where is not True:
        if identity is None:
            p.refuse(
                f"{ufunc}.reduce takes no argument `where` in compiled code", "select the elements first"
            )
        a = masked(np.asarray(a, dtype), where, p.cast(identity, dtype))

    def in_any_order(shape, element):
        total = fold(shape, element, p.cast(identity, dtype), lambda x, y: ufunc(x, y))
        return total if initial is None else ufunc(p.convert(initial, dtype), total)

    def in_order(shape, element):
        if len(shape) > 1 and not _is_reorderable(ufunc):
            raise ValueError(
                f"reduction operation '{ufunc.__name__}' is not reorderable, "
                "so at most one axis may be specified"
            )
        if initial is None and size_of(shape) == 0:
            raise ValueError(f"zero-size array to reduction operation {ufunc.__name__} which has no identity")
        accumulator = (
            p.cast(element((0,) * len(shape)), dtype) if initial is None else p.convert(initial, dtype)
        )
        for position in range(1 if initial is None else 0, size_of(shape)):
            accumulator = ufunc(accumulator, p.cast(element(unravelled(position, shape)), dtype))
        return accumulator

    return along(a, axis, keepdims, out, in_order if identity is None else in_any_order)


@override(np.ufunc.accumulate)
def accumulate(ufunc, array, axis=0, dtype=None, out=None):
    _check_binary(ufunc, "accumulate")
    a = np.asarray(array)
    if a.ndim == 0:
        raise TypeError("cannot accumulate on a scalar")
    check_not_boolean(axis)
    dtype = _running_type(ufunc, a, dtype, out)
    result = with_axis(axis, a.ndim, lambda axis: running_totals(a, axis, dtype, ufunc))
    return delivered(result, out)


@override(np.ufunc.reduceat)
def reduceat(ufunc, array, indices, axis=0, dtype=None, out=None):
    _check_binary(ufunc, "reduceat")
    a, starts = np.asarray(array), np.asarray(indices)
    if starts.ndim != 1 or kind(starts) not in "iu":
        p.refuse("reduceat takes a one-dimensional array of integers", "convert the indices with astype")
    dtype = _running_type(ufunc, a, dtype, out)

    def over(axis):
        extent = a.shape[axis]
        for start in starts:
            if not 0 <= start < extent:
                raise IndexError(f"index {start} out-of-bounds in {ufunc.__name__}.reduceat [0, {extent})")

        def element(index):
            at = index[axis]
            start = from_start(p.read(starts, (at,)), extent)
            stop = from_start(p.read(starts, (at + 1,)), extent) if at + 1 < len(starts) else extent
            accumulator = p.cast(p.read(a, replaced(index, axis, start)), dtype)
            for step in range(start + 1, stop):
                accumulator = ufunc(accumulator, p.cast(p.read(a, replaced(index, axis, step)), dtype))
            return accumulator

        return generated(replaced(a.shape, axis, len(starts)), element, order_along(a, axes_of(a.ndim)))

    return delivered(with_axis(axis, a.ndim, over), out)


def _are_integers(index):
    is_array_like = is_number(index) or is_array(index) or isinstance(index, list)
    return is_array_like and kind(np.asarray(index)) in "iu"


def _coordinates(a, indices):
    """Integer arrays that index the leading axes of `a` and pick the same elements as `indices`."""
    if len(indices) <= a.ndim and all(_are_integers(index) for index in indices):
        return [np.array(index) for index in indices]
    return [np.asarray(_positions_along(a, axis)[indices]) for axis in axes_of(a.ndim)]


def _positions_along(a, axis):
    return p.generate(a.shape, lambda index: np.int64(index[axis]))


def _swap_in(a, index, change):
    """Replaces an element with `change(element)` atomically."""
    bits, old = np.dtype(np.uint32 if a.itemsize == 4 else np.uint64), p.cast(0, a.dtype)
    while True:
        found = p.atomic("compare_exchange", a, index, old, p.cast(change(old), a.dtype))
        if p.bitcast(found, bits) == p.bitcast(old, bits):
            return
        old = found


@override(np.ufunc.at)
def at(ufunc, a, indices, b=None, /):
    if not is_array(a):
        raise TypeError("first operand must be array")
    if (b is None) != (ufunc.nin == 1):
        raise ValueError(
            "second operand needed for ufunc" if b is None else "second operand provided when ufunc is unary"
        )
    p.check_writable(a, "output array is read-only")
    coordinates = _coordinates(a, indices if isinstance(indices, tuple) else (indices,))
    picked = p.broadcast_shapes(*[each.shape for each in coordinates])
    shape = picked + a.shape[len(coordinates) :]
    # The values are those from before any update, even if they are a view of `a`.
    operands = [] if b is None else [np.array(b)]
    for values in operands:
        if values.ndim > len(shape) or not broadcasts_to(values.shape, shape):
            raise ValueError("array is not broadcastable to correct shape")

    def place(index):
        return tuple(
            [
                p.checked_index(p.index(p.element(each, index)), a.shape[axis], axis)
                for axis, each in enumerate(coordinates)
            ]
        )

    def update(index):
        here = place(index[: len(picked)]) + index[len(picked) :]
        p.write(a, here, ufunc(p.read(a, here), *[p.element(values, index) for values in operands]))

    def update_by_swapping(index):
        here, value = place(index[: len(picked)]) + index[len(picked) :], p.element(operands[0], index)
        _swap_in(a, here, lambda old: ufunc(old, value))

    # No atomic of the device's computes in a wider type than it stores.
    is_widened = p.result_type(a, *operands) != a.dtype
    is_parallel = (
        p.offloads()
        and ufunc in (np.add, np.subtract, np.maximum, np.minimum)
        and a.dtype.kind in "iuf"
        and not (is_widened and (a.itemsize < 4 or (a.dtype.kind != "f" and kind(operands[0]) in "fc")))
    )

    def update_all():
        if is_parallel and is_widened:
            p.each(shape, update_by_swapping)
        elif is_parallel:
            for position in prange(size_of(shape)):
                update(unravelled(position, shape))
        else:
            in_c_order(shape, update)

    # A bad index raises before anything is stored.
    if not is_parallel:
        if p.offloads():
            p.stay_on_host()
        in_c_order(picked, place)
    elif size_of(picked) > 0:
        for axis, each in enumerate(coordinates):
            check_bounds(each, a.shape[axis], axis)
    operator = operator_of(ufunc)
    if operator is not None and len(coordinates) == a.ndim and not is_widened:
        p.scatter(operator, a, operands[0], tuple(coordinates), update_all)
    else:
        update_all()
