import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check, compare


@pytest.mark.parametrize(("layout", "shape"), list(zip(LAYOUTS, [(4, 6, 2), (2, 0, 4), (6, 3, 2)])))
def test_splits(layout, shape):
    def splits(a, at):
        return (
            (np.split(a, 2), np.split(a, 3, axis=-2), np.split(a, [1, at, -1], 1), np.split(a, ())),
            (np.array_split(a, 4, 1), np.array_split(a, 1), np.array_split(a, 3, at - 1)),
            (np.hsplit(a, 3), np.hsplit(a[0, :, 0], (at,)), np.vsplit(a, 2), np.dsplit(a, 2)),
        )

    check(splits, sample(shape, "i2", layout), 2)


def test_parts_are_views(mode):
    def update(a):
        left, right = np.split(a, 2, axis=1)
        left += 2 * right

    check(update, sample((3, 4)), **mode)


def test_bad_splits_raise_as_in_numpy():
    halves = anyjit.njit(lambda a, axis: np.split(a, 2, axis), cache=False)
    assert isinstance(compare(halves, sample((3, 4)), 0), ValueError)
    assert isinstance(compare(halves, sample((3, 4)), 2), IndexError)
    assert isinstance(check(lambda a: np.array_split(a, 0), sample((3,))), ValueError)
    assert isinstance(check(lambda a: np.vsplit(a, 1), sample((3,))), ValueError)


def test_the_number_of_parts_may_vary():
    parts = anyjit.njit(lambda a, cuts, axis: np.array_split(a, cuts, axis), cache=False)
    for cuts in 1, 3, 7, 0, np.array([1, 3, 9]), np.array([3, 1, -1]), np.zeros(0, int):
        for axis in 0, 1:
            compare(parts, sample((3, 4)), cuts, axis)


def test_unstack_gives_views():
    if not hasattr(np, "unstack"):
        pytest.skip("this release of NumPy does not have it")
    check(lambda a: (np.unstack(a), np.unstack(a, axis=-1), np.unstack(a[0])), sample((3, 4)))
