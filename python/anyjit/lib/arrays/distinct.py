"""An array's distinct values, and arrays as sets."""

import numpy as np
from numpy.lib._arraysetops_impl import UniqueAllResult, UniqueCountsResult, UniqueInverseResult

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.arrays.membership import by_searching
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.arrays.sorting_lines import in_order, order_of_lines, sorted_lines
from anyjit.lib.numpy_versions import INTERSECTION_KEEPS_INTEGERS
from anyjit.lib.operands import INT64, normal_axis, size_of, with_axis
from anyjit.lib.table import override


def _with_extras(values, order, is_first, shape, return_index, return_inverse, return_counts):
    """`order` sorts the items, of which `is_first` marks those that start a group. They have this shape."""
    results = (values,)
    if return_index:
        results += (order[is_first],)
    if return_inverse:
        inverse = np.empty(len(is_first), INT64)
        inverse[order] = np.cumsum(is_first) - 1
        results += (inverse.reshape(shape),)
    if return_counts:
        results += (np.diff(np.append(np.flatnonzero(is_first), len(is_first))),)
    return results if len(results) > 1 else results[0]


def _unique_along(a, axis, extras):
    items = np.moveaxis(a, axis, 0)
    rows = items.reshape(len(items), size_of(items.shape[1:]))
    order = np.lexsort(rows.T[::-1]) if rows.shape[1] else np.arange(len(rows))
    ordered, is_first = rows[order], np.ones(len(rows), np.bool_)
    is_first[1:] = np.any(ordered[1:] != ordered[:-1], 1)
    distinct = ordered[is_first]
    values = np.moveaxis(distinct.reshape(distinct.shape[:1] + items.shape[1:]), 0, axis)
    return _with_extras(values, order, is_first, (len(rows),), *extras)


@override(np.unique)
def unique(
    ar,
    return_index=False,
    return_inverse=False,
    return_counts=False,
    axis=None,
    *,
    equal_nan=True,
    sorted=True,
):
    a, extras, order = np.asarray(ar), (return_index, return_inverse, return_counts), None
    if axis is not None and a.ndim != 1:
        return with_axis(axis, a.ndim, lambda at: _unique_along(a, at, extras))
    if axis is not None:
        normal_axis(axis, 1)
    if return_index or return_inverse:
        order = order_of_lines(as_vector(a))
        keys = dense_copy(in_order(as_vector(a), order), a.dtype)
    else:
        keys = sorted_lines(as_vector(a))

    def starts_group(at):
        key, previous = p.read(keys, at), p.read(keys, (max(at[0] - 1, 0),))
        return (at[0] == 0) | ((key != previous) & ~(np.isnan(key) & np.isnan(previous) & bool(equal_nan)))

    is_first = p.generate(keys.shape, starts_group)
    return _with_extras(keys[is_first], order, is_first, a.shape, *extras)


@override(np.unique_values)
def unique_values(x):
    return unique(x, equal_nan=False)


@override(np.unique_counts)
def unique_counts(x):
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


@override(np.unique_inverse)
def unique_inverse(x):
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


@override(np.unique_all)
def unique_all(x):
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def _merged(first, second, assume_unique):
    parts = [np.ravel(each) if assume_unique else np.unique(each) for each in (first, second)]
    return np.sort(np.concatenate(parts))


@override(np.union1d)
def union1d(ar1, ar2):
    return np.unique(np.concatenate((ar1, ar2), axis=None))


def _stays_whole(first, second):
    """Whether an intersection is in int64 where promotion gives floats. No negative value is then shared."""
    a, b = np.asarray(first).dtype, np.asarray(second).dtype
    are_integers = a.kind in "iu" and b.kind in "iu"
    return INTERSECTION_KEEPS_INTEGERS and are_integers and p.result_type(a, b).kind == "f"


def _intersection_with_indices(first, second, assume_unique):
    (first, in_first), (second, in_second) = [
        (np.ravel(each), np.arange(np.size(each))) if assume_unique else np.unique(each, True)
        for each in (first, second)
    ]
    stays_whole = _stays_whole(first, second)
    both = np.concatenate([each.astype(INT64) if stays_whole else each for each in (first, second)])
    order = np.argsort(both)
    is_shared = both[order[1:]] == both[order[:-1]]
    if stays_whole:
        is_shared &= both[order[1:]] >= 0
    earlier, later = order[:-1][is_shared], order[1:][is_shared]
    return both[earlier], in_first[earlier], in_second[later - len(first)]


@override(np.intersect1d)
def intersect1d(ar1, ar2, assume_unique=False, return_indices=False):
    if return_indices:
        return _intersection_with_indices(ar1, ar2, assume_unique)
    if _stays_whole(ar1, ar2):
        return _intersection_with_indices(ar1, ar2, assume_unique)[0]
    both = _merged(ar1, ar2, assume_unique)
    return both[:-1][both[1:] == both[:-1]]


@override(np.setxor1d)
def setxor1d(ar1, ar2, assume_unique=False):
    both = _merged(ar1, ar2, assume_unique)
    is_alone = np.ones(len(both), np.bool_)
    is_alone[1:] &= both[1:] != both[:-1]
    is_alone[:-1] &= both[1:] != both[:-1]
    return both[is_alone]


@override(np.setdiff1d)
def setdiff1d(ar1, ar2, assume_unique=False):
    if assume_unique:
        own = np.ravel(ar1)
        return own[np.isin(own, ar2, invert=True)]
    # Searches for values that are in order stay in the cache, where a large hash table would not.
    own = np.unique(ar1)
    return own[~p.generate(own.shape, by_searching(own, as_vector(ar2)))]
