"""Indexing, views, assignment and array expressions."""

import gc
import itertools
import re

import numpy as np
import pytest
from anyjit import njit
from hypothesis import given
from hypothesis import strategies as st
from oracle import check, compare
from versions import since_numpy

DTYPES = [np.dtype(code) for code in [*"?bhi", "i8", *"BHI", "u8", *"fdFD"]]


def layouts(shape=(4, 6), dtype=float):
    size = int(np.prod(shape))
    dense = (np.arange(size) * 7 % 11).astype(dtype).reshape(shape)
    wide = (np.arange(size * 2) * 5 % 13).astype(dtype).reshape(shape[:-1] + (2 * shape[-1],))
    return [dense, np.asfortranarray(dense), wide[::-1, ..., ::2]]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_goes_through(dtype, mode):
    def work(a, x):
        out = np.zeros_like(a)
        out[1:] = a[:-1] * x + a[1:]
        out[0, -1] = x
        return out, a[1, 2], x, a.sum(), a.max(), a.dtype, np.where(a > x, a, x)

    check(work, layouts(dtype=dtype)[2], dtype.type(3), **mode)


@pytest.mark.parametrize("a", layouts(), ids=["C", "F", "strided"])
def test_attributes_views_and_reductions(a, mode):
    def look(a):
        views = a.T, a[1], a[:, -1], a[::-1, 1::2], a[None, ..., 2], a[1:3].T[2], a[...]
        return views, a.shape, a.size, a.ndim, len(a), a.sum(axis=0), a.min(), a.mean(1, keepdims=True)

    check(look, a, ulps=2, **mode)


def test_bad_indices_raise_as_in_numpy():
    get, put = njit(lambda a, i, j: a[i, j]), njit(store)
    for i, j in itertools.product((-5, -4, 3, 4, 2**62), (-7, -1, 6)):
        compare(get, layouts()[0], i, j)
        compare(put, layouts()[2], i, j)
    check(lambda a: a[0, 0, 0], layouts()[0])
    with pytest.raises(IndexError):
        get(layouts()[0], np.uint64(2**64 - 1), 0)


def store(a, i, j):
    a[i][j] = 1


def test_opting_out_of_bounds_checks_keeps_negative_indices():
    unchecked = njit(lambda a, i: a[i], boundscheck=False)
    assert unchecked(np.arange(9)[:3], -1) == 2
    assert unchecked(np.arange(9)[:3], 5) == 5


def test_a_loop_that_goes_out_of_bounds_has_done_its_earlier_work():
    def fill(a, n, shift):
        for i in range(n):
            a[i + shift] = i

    compiled = njit(fill)
    for n, shift in [(5, 0), (9, 0), (5, -2), (5, -9), (3, 2**63 - 2), (0, 99)]:
        compare(compiled, np.zeros(5), n, shift, messages=shift < 100)


bounds = st.none() | st.integers(-9, 9) | st.sampled_from([2**63 - 1, -(2**63)])
take_slice = njit(lambda a, start, stop, step: a[start:stop:step])


@given(st.integers(0, 6), bounds, bounds, st.none() | st.integers(-3, 3))
def test_slices(size, start, stop, step):
    compare(take_slice, np.arange(size), start, stop, step)


def test_constant_slices_of_short_axes():
    compiled = njit(lambda a: (a[1:-1], a[2:], a[:-3], a[:2], a[-2:], a[::-1], a[3:1], a[::2], a[1:0]))
    for size in range(5):
        compare(compiled, np.arange(size))


def combine(a, b):
    a += b
    return a * b - 1


def test_broadcasting_and_its_errors(mode):
    compiled, extents = njit(combine, **mode), (0, 1, 3)
    for n, m, k, j in itertools.product(extents, repeat=4):
        compare(compiled, np.arange(n * m * 1.0).reshape(n, m), np.arange(k * j).reshape(k, j))
    compare(compiled, np.ones((2, 3)), np.arange(3))


def copy_within(a, i, j, n):
    a[i : i + n] = a[j : j + n] * 2


def test_overlapping_assignment(mode):
    compiled = njit(copy_within, **mode)
    for i, j in itertools.product(range(0, 9, 2), repeat=2):
        compare(compiled, np.arange(10.0), i, j, 4)


def test_overlap_within_one_matrix(mode):
    def mix(m, i, j):
        m[i] += m[j] * m[:, j]
        m[1:, 1:] = m[:-1, :-1] + m[1:, 1:]
        m[:] = m[::-1]
        m -= m.T

    compiled = njit(mix, **mode)
    for i, j in [(0, 0), (1, 3), (-1, 3)]:
        compare(compiled, np.arange(16.0).reshape(4, 4) ** 2, i, j)


def test_a_column_is_read_whole_before_it_is_stored_in_a_row():
    def copy(m):
        m[3, :-2] = m[2:, 3]

    m = np.arange(81).reshape(9, 9)
    column = m[2:, 3].copy()
    njit(copy)(m)
    assert list(m[3, :-2]) == list(column)


def test_arguments_that_overlap(mode):
    def shift(out, a):
        doubled = a * 2
        out[:] = a + 1
        out[0] = -1
        return doubled + a

    compiled, v = njit(shift, **mode), np.arange(40.0)
    for out, a in [(v[:20], v[20:]), (v[1:21], v[:20]), (v[:20], v[:20]), (v[::2], v[1::2]), (v[::-1], v)]:
        compare(compiled, out, a)


def test_a_failed_assignment_stores_nothing(mode):
    def assign(a, b, c):
        a[:] = b**c

    compiled = njit(assign, **mode)
    compare(compiled, np.zeros(3, int), np.arange(3), np.array([1, 2, -1]))
    compare(compiled, np.zeros(3, int), np.arange(2), np.arange(2))


def test_stores_convert_as_in_numpy():
    def put(a, x):
        a[0] = x
        a[1:] = x

    compiled = njit(put)
    for dtype, x in itertools.product("bBl?", (300, -1, 2.9, float("nan"), 1e30, np.int64(300))):
        compare(compiled, np.zeros(3, dtype), x)


def test_read_only_arrays():
    a = np.ones(3)
    a.flags.writeable = False
    assert isinstance(check(combine, a, a), ValueError)
    assert isinstance(check(copy_within, a, 0, 1, 1), ValueError)
    assert not check(lambda a: a[1:], a).flags.writeable


def test_making_arrays(mode):
    def make(a, n):
        filled = np.zeros(n), np.ones((n, 2), np.int8), np.full((2, n), 1.5, dtype="f4"), np.full_like(a, 7)
        return (
            filled,
            np.empty((n, 0)).shape,
            np.ones_like(a, dtype=bool),
            np.array([[1, n], [2.5, 3]]),
            a.copy(),
        )

    compiled = njit(make, **mode)
    for n in (0, 3, -1):
        compare(compiled, layouts()[1], n)
    with pytest.raises(ValueError, match="too big"):
        njit(lambda n: np.empty((n, n)))(2**40)
    with pytest.raises(MemoryError):
        njit(lambda n: np.empty(n))(2**56)


def test_results_keep_their_identity_layout_and_memory():
    same, view, fresh = njit(lambda a: (a, a[1:], (a.T + 1)[1:]))(a := np.ones((3, 4)))
    assert same is a and np.shares_memory(view, a) and fresh.strides == (8, 32)
    del a, same
    gc.collect()
    assert view.sum() == 8 and fresh.sum() == 18


def test_arrays_carried_through_loops_and_branches(mode):
    def relax(a, steps):
        b, kept = np.zeros_like(a), a
        for step in range(steps):
            b[1:-1] = (a[:-2] + a[2:]) / 2
            a, b = b, a
            if step % 2:
                kept = kept + a
            if a[1] > 100:
                return a[::2], kept
        return a, kept

    compiled = njit(relax, **mode)
    for first, steps in [(0, 0), (0, 5), (900, 5)]:
        compare(compiled, np.array([first, 1.0, 4, 9, 16, 25]), steps)


def test_a_loop_may_change_the_layout_of_an_array_that_it_carries():
    def flip(a, n):
        b = a * 2
        for _ in range(n):
            b = a[::-1]
        return b

    check(flip, np.arange(4.0), 2)


@since_numpy("2.3", "a long sum is pairwise only within each buffer, and so less accurate")
def test_long_sums_keep_their_accuracy(mode):
    compiled = njit(lambda a: (a.sum(), a.mean()), **mode)
    for dtype in (np.float32, np.float64):
        compare(compiled, np.full(3_000_000, 0.1, dtype), ulps=2 if dtype is np.float32 else 20_000)


def test_nothing_is_contracted(mode):
    a = np.random.default_rng(0).random(1000)
    check(lambda a: a * a - a[::-1] * 0.3, a, **mode)


def test_inner_loops_use_vector_instructions():
    def axpy(a, x, y):
        for i in range(x.size):
            y[i] += a * x[i]

    x = np.ones(8)
    for compiled, args in [
        (njit(axpy), (2.0, x, x.copy())),
        (njit(lambda a, b: np.exp(a) * b, parallel=True), (x, x)),
    ]:
        assert re.search(r"mulpd\s.*%[xyz]mm", compiled.inspect(*args))


def test_expressions_are_fused():
    def norm(a, b):
        difference = a - 2 * b
        return np.sqrt((difference * difference).sum())

    assert "allocate" not in njit(norm).inspect(np.ones(3), np.ones(3), stage="ir")
