import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check
from versions import since_numpy

CASES = list(zip(LAYOUTS, ["f8", "i2", "c8"]))


@pytest.mark.parametrize(("shape", "dtype"), [((3, 4), "f4"), ((5,), "?"), ((2, 0, 2), "c16")])
def test_nonzero(shape, dtype):
    check(lambda a: (a.nonzero(), np.where(a), np.flatnonzero(a), np.argwhere(a)), sample(shape, dtype, "F"))


@pytest.mark.parametrize(("layout", "dtype"), CASES)
def test_take_and_put(layout, dtype):
    def move(a, i):
        taken = np.take(a, i), a.take(i, 1), np.take(a, 5), a.take([7, -9], 0, mode="wrap")
        others = a.take([7, -9], mode="clip"), np.take_along_axis(a, i, 1), np.compress([0, 1, 1], a, 0)
        a.put([0, -1, 5], [1, 2])
        np.put(a, 14, 3, mode="wrap")
        np.copyto(a, a[::-1], where=a.real > 1)
        np.copyto(a[0], 2)
        return taken, others, a[np.ix_([0, 2], [True, False, True, False])], np.unravel_index(i + 1, a.shape)

    check(move, sample((3, 4), dtype, layout), np.array([[0, 3], [1, 1], [-1, 2]]))


@pytest.mark.parametrize(("layout", "dtype"), CASES)
def test_flat_and_item(layout, dtype):
    def use(a):
        total = np.complex128(0)
        for at, x in enumerate(a.flat):
            total += complex(x) * at
        a.flat[5] = 9
        a.flat[::5] = [1, 2]
        a.flat[[1, -1]] += 1
        # NumPy's `np.array(a.flat)` fails to copy a contiguous array.
        items = np.array(a.flat).copy()
        return total, len(a.flat), a.flat[-2], a.flat[2:7], items, a.item(5), a.item(1, 2)

    check(use, sample((3, 4), dtype, layout))


@pytest.mark.parametrize(
    "function",
    [
        lambda a: a.take([0, 6]),
        lambda a: a[:0].take([0], 0),
        pytest.param(lambda a: a.flat[6], marks=since_numpy("2.4", "the error is worded otherwise")),
        lambda a: a.item(),
        lambda a: np.copyto(a, a.T),
        lambda a: np.take_along_axis(a, np.array([0]), 0),
    ],
)
def test_errors(function):
    assert isinstance(check(function, sample((2, 3))), Exception)
