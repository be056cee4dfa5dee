"""An array's distinct values, and arrays as sets."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.arrays.membership import by_searching
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.arrays.sorting_lines import in_order, order_of_lines, sorted_lines
from anyjit.lib.operands import INT64
from anyjit.lib.table import override


@override(np.unique)
def unique(ar, return_index=False, return_inverse=False, return_counts=False, *, equal_nan=True):
    a = np.asarray(ar)
    if return_index or return_inverse:
        order = order_of_lines(as_vector(a))
        keys = dense_copy(in_order(as_vector(a), order), a.dtype)
    else:
        keys = sorted_lines(as_vector(a))

    def starts_group(at):
        key, previous = p.read(keys, at), p.read(keys, (max(at[0] - 1, 0),))
        return (at[0] == 0) | ((key != previous) & ~(np.isnan(key) & np.isnan(previous) & bool(equal_nan)))

    is_first = p.generate(keys.shape, starts_group)
    results = (keys[is_first],)
    if return_index:
        results += (order[is_first],)
    if return_inverse:
        inverse = np.empty(a.size, INT64)
        inverse[order] = np.cumsum(is_first) - 1
        results += (inverse.reshape(a.shape),)
    if return_counts:
        results += (np.diff(np.append(np.flatnonzero(is_first), a.size)),)
    return results if len(results) > 1 else results[0]


def _merged(first, second, assume_unique):
    parts = [np.ravel(each) if assume_unique else np.unique(each) for each in (first, second)]
    return np.sort(np.concatenate(parts))


@override(np.union1d)
def union1d(ar1, ar2):
    return np.unique(np.concatenate((ar1, ar2), axis=None))


@override(np.intersect1d)
def intersect1d(ar1, ar2, assume_unique=False):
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
