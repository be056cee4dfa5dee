"""Arrays that are made by calling the user's function, or from Python's iterables, and lists of arrays."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import as_shape, axes_of, moved_last, size_of, with_axis
from anyjit.lib.table import override
from anyjit.lib.traversal import unravelled


@override(np.apply_along_axis)
def apply_along_axis(func1d, axis, arr, *args, **kwargs):
    a = np.asarray(arr)

    def along(axis):
        lines = moved_last(a, (axis,))
        others = lines.shape[:-1]
        if size_of(others) == 0:
            raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")

        def starting_with(first):
            first = np.asarray(first)
            results = np.zeros(others + first.shape, first.dtype)
            results[(0,) * len(others) + (...,)] = first
            for position in range(1, size_of(others)):
                at = unravelled(position, others) + (...,)
                results[at] = np.asarray(func1d(lines[at], *args, **kwargs))
            axes = axes_of(results.ndim)
            return p.permute(results, axes[:axis] + axes[len(others) :] + axes[axis : len(others)])

        # The first result decides the dtype.
        return p.split(starting_with, func1d(lines[(0,) * len(others) + (...,)], *args, **kwargs))

    return with_axis(axis, a.ndim, along)


@override(np.apply_over_axes)
def apply_over_axes(func, a, axes):
    result = np.asarray(a)
    for axis in as_shape(axes):
        axis = p.known(axis + result.ndim if axis < 0 else axis)
        reduced = np.asarray(func(result, axis))
        if not result.ndim - 1 <= reduced.ndim <= result.ndim:
            raise ValueError("function is not returning an array of the correct shape")
        result = reduced if reduced.ndim == result.ndim else np.expand_dims(reduced, axis)
    return result


@override(np.fromiter)
def fromiter(iter, dtype, count=-1):
    dtype, count = p.as_dtype(dtype), p.index(count)
    items, filled = np.empty(count if count >= 0 else 16, dtype), 0
    if count != 0:
        for item in iter:
            if filled == len(items):
                items = np.concatenate((items, items))
            items[filled] = item
            filled += 1
            if filled == count:
                break
    if filled < count:
        raise ValueError(f"iterator too short: Expected {count} but iterator had only {filled} items.")
    return items[:filled].copy()


@override(np.iterable)
def iterable(y):
    if y is None or p.is_number(y) or p.is_array(y):
        return p.is_array(y) and y.ndim > 0
    if not isinstance(y, (tuple, list, dict, set, str, bytes, range)):
        p.refuse(f"np.iterable cannot tell for {p.describe(y)}", "test it with isinstance")
    return True


@override(np.ndarray.tolist)
def tolist(a):
    if a.ndim == 0:
        return p.to_python(np.asarray(a)[()])
    return [p.to_python(x) for x in a] if a.ndim == 1 else [tolist(row) for row in a]
