import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check, compare
from versions import since_numpy

ROWS, COLUMNS = np.array([2, -1, 0, 2]), np.array([[1], [-3]], np.int8)


@pytest.mark.parametrize(("layout", "dtype"), list(zip(LAYOUTS, ["f8", "i2", "c8"])))
def test_integer_arrays_read(layout, dtype):
    def read(a, i, j):
        together = a[i], a[:, i], a[i, j], a[..., j, i], a[1, i], a[None, i, 1:], a[[0, 1], [1, 2]], a[[]]
        return together, a[i, :, j], a[1, ::-1, i], a[:, i, ..., j], a[i, None, j], a[True], a[(0, 1), 2]

    check(read, sample((3, 4, 5), dtype, layout), ROWS, COLUMNS)


@pytest.mark.parametrize("shape", [(3, 4, 5), (3, 0, 2)])
def test_masks_read(shape):
    def read(a):
        rows, plane = a.sum(axis=(1, 2)) > 0, a[0] > 0
        return a[a > 0], a[rows], a[:, plane], a[1, plane], a[rows, ..., 1], a[a > 99], a[..., None][a > 1]

    check(read, sample(shape, layout="F"))


def test_every_mode(mode):
    def update(a, i):
        a[a < 0] = 0.25
        a[i, 1] = 7
        a[i] += 1
        a[a > 2] *= 2
        return a[i] * 2, a[a > 1].sum()

    check(update, sample((3, 4)), ROWS, **mode)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_assignment(layout):
    def store(a, i, j):
        a[i, j] = a[0, :1] + 1
        a[i, :, j] = a[1, :, 0]
        a[:, a[0] > 1] = 3.7
        a[a[:, :, 0] > 0] = a[0, 0]
        a[a < 0] = -a[a < 0]
        a[[0, 0, 1], 1, 1] = [4, 5, 6]
        a[a[:, 0, 0] > -9, 1] = a[:, 2]

    check(store, sample((3, 4, 5), "i4", layout), ROWS, COLUMNS)


@since_numpy("2.3", "an assignment reads indices that it has just stored to")
def test_assignment_that_overlaps():
    def store(a, b, mask):
        a[a] = a[::-1]
        b[np.array([1, 2, 3])] = b[:3]
        b[1:] = b[a[1:]]
        mask[mask] = False

    check(store, np.array([1, 2, 3, 0]), np.arange(4.0), np.array([True, True, False, True]))


def test_indexing_in_a_parallel_loop(mode):
    def rows(a, i, totals):
        for at in anyjit.prange(len(a)):
            row = a[at]
            row[row < 0] = at
            totals[at] = row[i].sum()

    check(rows, sample((50, 4)), ROWS, np.zeros(50), **mode)


@pytest.mark.parametrize("value", [300, np.int64(300), float("nan")])
def test_only_pythons_numbers_must_fit(value):
    def store(a, value):
        a[a > 0] = value
        a[[0, 1]] = value

    check(store, sample(6, "i1"), value)


def test_errors_store_nothing():
    @anyjit.njit(cache=False)
    def attempt(a, i, j, mask, values, case):
        if case == 0:
            a[i, j] = values
        elif case == 1:
            a[0, : len(i)] = a[i, j]
        elif case == 2:
            a[0][mask] = values
        else:
            a[:, mask] = 1

    good, bad, short = np.array([0, 1, 2]), np.array([0, 1, -5]), np.array([0, 1])
    mask, values = np.array([True, False, True, False]), np.full(3, 9.0)
    for args in [
        (good, bad, mask, values, 0),
        (bad, good, mask, values, 1),
        (good, short, mask, values, 0),
        (short, short, mask, values, 0),
        (good, good, mask, values, 2),
        (good, good, mask[1:], values, 3),
    ]:
        assert isinstance(compare(attempt, sample((3, 4)), *args), IndexError | ValueError)
    assert isinstance(check(lambda a: a[a], sample(3)), IndexError)
    assert isinstance(check(lambda a: a[[0], [0]], sample(3)), IndexError)


def test_a_bad_index_can_be_caught():
    def caught(a, i):
        try:
            return a[i].sum()
        except IndexError:
            return np.float64(-1)

    assert check(caught, sample(2), ROWS) == -1
