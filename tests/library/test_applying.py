"""Functions that call the user's own, and conversions between arrays and Python's sequences."""

import math

import anyjit
import numpy as np
import pytest
from array_samples import sample
from oracle import check, compare

M, V = sample((3, 4)), np.array([-1.5, 2.5, 0.5])


def compiled(function):
    return anyjit.njit(function, cache=False)


def test_along_and_over_axes():
    @compiled
    def applied(t, axis):
        spread = np.apply_along_axis(lambda line, by: np.outer(line[:2], line) * by, axis, t, 2)
        return np.apply_along_axis(np.sum, axis, t), spread, np.apply_over_axes(np.sum, t, [0, 2])

    for shape, axis in ((2, 3, 4), 1), ((2, 3, 4), -1), ((2, 0, 4), 0), ((2, 3, 4), 3):
        compare(applied, sample(shape), axis)


def test_the_first_result_decides_the_dtype():
    @compiled
    def applied(m):
        along = np.apply_along_axis(lambda line: max(line[0], 0), 1, m)
        return along, np.vectorize(lambda x: x if x > 0 else 0)(m)

    dtypes = [[each.dtype.kind for each in compare(applied, sign * V[:, None])] for sign in (1, -1)]
    assert dtypes == [["i", "i"], ["f", "f"]]


def test_vectorize_passes_pythons_numbers():
    erf = np.vectorize(math.erf, otypes="f")

    @compiled
    def applied(small, v):
        pairs = np.vectorize(lambda x, y: (x / y, x > y))(small[:, None], v)
        return np.vectorize(lambda x: isinstance(x, int))(small), erf(v), pairs

    for v in V, V * 0, V[:0]:
        compare(applied, np.array([1, 200], np.uint8), v, ulps=2)


def test_vectorize_refuses_a_choice_among_dtypes():
    with pytest.raises(anyjit.TypingError, match="call it in a lambda"):
        compiled(lambda v: np.vectorize(max)(v, 0))(V)
    check(lambda v: np.vectorize(lambda x, y: max(x, y))(v, 0), V)


def test_fromiter():
    collected = compiled(lambda n, count: np.fromiter((x * 4 for x in range(n)), np.int8, count))
    for n, count in (20, -1), (0, -1), (20, 5), (3, 5), (40, -1):
        compare(collected, n, count, messages=False)


def test_lists_of_arrays():
    def lists(m, flags):
        return (
            m.tolist(),
            m[:0].tolist(),
            flags.tolist(),
            np.array(3).tolist(),
            np.iterable(m),
            np.iterable(3),
        )

    check(lists, M, V > 0)


def test_a_tuple_whose_length_varies():
    @compiled
    def uses(m, at):
        items = tuple(at)
        m[items] += 1
        return items, items[::-1], items == (1, 2), items != at, type(items) is tuple, np.stack(tuple(m))

    for at in [1, 2], [0, -1], [5, 0]:
        compare(uses, M, np.array(at))
    with pytest.raises(ValueError, match="to have 2 items"):
        uses(M.copy(), np.array([1]))


def test_broadcast():
    @compiled
    def pairs(a, b):
        both = np.broadcast(a, b)
        return both.shape, both.size, both.ndim, [x * y for x, y in both], both.index

    for b in M[0], V:
        compare(pairs, M, b, messages=False)


def test_a_range_can_be_indexed():
    item = compiled(lambda stop, at: range(3, stop, 2)[at])
    for stop, at in (9, 0), (9, -1), (9, 3), (9, -4), (0, 0):
        compare(item, stop, at)
