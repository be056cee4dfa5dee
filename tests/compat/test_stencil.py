"""`stencil`, against the same sums written with slices."""

import numpy as np
import pytest
from anyjit import njit, stencil
from oracle import assert_same

GRID = np.arange(30.0).reshape(5, 6) ** 2
LINE = GRID[1]
REACH = 2


@stencil
def cross(a):
    return 0.25 * (a[0, 1] + a[1, 0] + a[0, -1] + a[-1, 0])


def crossed(a):
    return np.pad(0.25 * (a[1:-1, 2:] + a[2:, 1:-1] + a[1:-1, :-2] + a[:-2, 1:-1]), 1)


def test_the_neighborhood_is_inferred():
    assert_same(cross(GRID), crossed(GRID))
    assert cross.neighborhood == ((-1, 1), (-1, 1))
    assert_same(cross(GRID[:1]), np.zeros((1, 6)))

    @stencil(cval=True)
    def rises(a, b, by):
        back = -1
        return a[REACH] - b[back] > by

    assert rises(LINE, LINE, 50).tolist() == [True, False, True, True, True, True]


def test_compiled_code_calls_it(mode):
    @njit(**mode)
    def relax(a, out):
        cross(cross(a) + 1, out=out)

    out, expected = np.full(GRID.shape, 7.0), np.full(GRID.shape, 7.0)
    relax(GRID, out)
    expected[1:-1, 1:-1] = crossed(crossed(GRID) + 1)[1:-1, 1:-1]
    assert_same(out, expected)


def test_the_output_may_be_the_input():
    a = GRID.copy()
    assert_same(cross(a, out=a)[1:-1, 1:-1], crossed(GRID)[1:-1, 1:-1])


def test_loops_slices_and_standard_indexing():
    @stencil(neighborhood=((-2, 0),), standard_indexing=("weights",))
    def weighted(a, weights):
        total = 0.0
        for back in range(len(weights)):
            total += a[-back] * weights[back]
        return total + a[-1:1].max()

    weights = np.array([1.0, 2.0, 3.0])
    assert_same(weighted(LINE, weights), np.r_[0, 0, np.convolve(LINE, weights, "valid") + LINE[2:]])
    with pytest.raises(IndexError, match="outside its neighborhood"):
        weighted(LINE, np.ones(4))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stencil(lambda a, k: a[k])(LINE, 1), "needs `neighborhood`"),
        (lambda: stencil(lambda a, b: a[0] + b[1])(LINE, LINE[1:]), "at least as large"),
        (lambda: stencil(neighborhood=(1, 2)), "for each axis"),
        (lambda: stencil("wrap"), "only mode"),
        (lambda: cross(LINE), "array of 2 axes"),
        (lambda: cross(GRID, out=GRID.T.copy()), "shape of its first"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
