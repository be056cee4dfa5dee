import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check, compare


@pytest.mark.parametrize(("layout", "dtype"), list(zip(LAYOUTS, ["f4", "u1", "c16"])))
def test_gradient_with_even_steps(layout, dtype):
    def slopes(a, h):
        return np.gradient(a), np.gradient(a, h, axis=-1, edge_order=2), np.gradient(a, 2, h, axis=(1, 0))

    check(slopes, sample((3, 5), dtype, layout), 0.3, ulps=4, scale=1)


def test_gradient_with_coordinates():
    slopes = anyjit.njit(lambda a, x, order: np.gradient(a, x, axis=0, edge_order=order), cache=False)
    for x in ([0, 1, 4, 6], [0, 2, 4, 6], [0, 1, 2]):
        for order in (1, 2, 3):
            if len(x) == 4 or order < 3:
                compare(slopes, sample((4, 2)), np.array(x), order)
    assert isinstance(compare(slopes, sample((2, 2)), np.array([0, 1]), 2), ValueError)


def test_bad_gradients_raise_as_in_numpy():
    assert isinstance(check(lambda a: np.gradient(a, 1, 2, 3), sample((3, 3))), TypeError)
    assert isinstance(check(lambda a: np.gradient(a, axis=(0, -2)), sample((3, 3))), ValueError)
    assert isinstance(check(lambda a: np.gradient(a), sample((0,))), ValueError)


@pytest.mark.parametrize(("dtype", "shape"), [("f4", (3, 4)), ("i2", (1, 3)), ("c16", (2, 0))])
def test_trapezoid(dtype, shape):
    def areas(y, x):
        return np.trapezoid(y[0]), np.trapezoid(y, dx=0.5, axis=0), np.trapezoid(y, x), np.trapezoid(y, x[0])

    check(areas, sample(shape, dtype), sample(shape, seed=1), ulps=16, scale=100)


def test_windows():
    windows = anyjit.njit(
        lambda n: (np.hanning(n), np.hamming(n), np.blackman(n), np.bartlett(n)), cache=False
    )
    for n in (-1, 0, 1, 2, 7, 64):
        compare(windows, n, ulps=2, scale=1)


def test_every_mode(mode):
    check(
        lambda a: np.trapezoid(np.gradient(a, axis=1) * np.hanning(4)),
        sample((3, 4)),
        ulps=8,
        scale=100,
        **mode,
    )
