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


@pytest.mark.parametrize("cuts", [2, np.array([1, 2])])
def test_an_unknown_number_of_parts_is_refused(cuts):
    with pytest.raises(anyjit.TypingError, match="number of parts must be known"):
        anyjit.njit(lambda a, cuts: np.split(a, cuts))(np.ones(4), cuts)
