import itertools

import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample
from oracle import check, compare

ODD_VALUES = np.array([np.nan, np.inf, -np.inf, 0.125, 2.5, -1234.567, 1e-9])


@pytest.mark.parametrize(("layout", "dtype"), list(zip(LAYOUTS, ["f4", "u1", "?"])))
def test_diff(layout, dtype):
    def differences(a, n):
        return np.diff(a), np.diff(a, 2, 0), np.diff(a, n), np.diff(a, 9), np.diff(a, prepend=0, append=a)

    check(differences, sample((3, 5), dtype, layout), 3)


def test_interp(mode):
    def values(x, xp, fp):
        return np.interp(x, xp, fp), np.interp(0.3, xp, fp * 1j), np.interp(x, xp[:1], fp[:1], -1, 9)

    check(values, np.append(ODD_VALUES, [0, 1, 3]), np.array([0, 1, 1, 3]), sample(4, "f4"), ulps=2, **mode)


@pytest.mark.parametrize(("how", "dtype"), list(zip(["full", "same", "valid"], ["i2", "c16", "f4"])))
def test_convolution(how, dtype):
    both = anyjit.njit(lambda a, v: (np.convolve(a, v, how), np.correlate(a, v, how)), cache=False)
    for n, m in itertools.product(range(6), range(1, 6)):
        compare(both, sample(n, dtype), sample(m, dtype, seed=1), messages=False)


@pytest.mark.parametrize("a", [ODD_VALUES, ODD_VALUES.astype("f4"), sample((2, 3), "u1", "F") * 25])
def test_clip_and_round(a):
    def limit(a, digits):
        clipped = np.clip(a, -1, 300), a.clip(0.5), a.clip(max=a[::-1]), np.clip(3, 1, 2), np.clip(a, 3, 1)
        rounded = np.round(a), a.round(digits), np.around(a, -1), np.round(2.675, 2), np.round(a * 1.5j, 1)
        np.clip(a, 1, 2, out=a)
        return clipped, rounded

    check(limit, a, 2)


@pytest.mark.parametrize("a", [ODD_VALUES, ODD_VALUES.astype("c8"), sample(4, "u1"), sample(0)])
def test_comparisons(a):
    def compared(a):
        close = np.isclose(a, a[::-1]), np.isclose(a, 0), np.isclose(1, 1.1, 0.2), np.allclose(a, a)
        equal = np.array_equal(a, a), np.array_equal(a, a, True), np.array_equal(a, a[None])
        finite = np.nan_to_num(a), np.nan_to_num(np.nan, nan=2.0)
        return close, equal, finite, np.allclose(a, a, equal_nan=True), np.nan_to_num(a, False, 1, 2, 3)

    check(compared, a)
