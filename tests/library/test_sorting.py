import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample, with_nans
from oracle import check, compare


@pytest.mark.parametrize("dtype", ["f8", "c8", "u1", "?"])
def test_every_length(dtype):
    both = anyjit.njit(lambda a: (np.sort(a), a.argsort(kind="stable")), cache=False)
    for length in [*range(36), 127, 128, 129, 1000]:
        a = sample(length, dtype, seed=length)
        compare(both, with_nans(a) if a.dtype.kind in "fc" else a)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_axes(layout):
    def sorts(a):
        results = np.sort(a, None), np.argsort(a, 0, stable=True)
        a.sort(1)
        return results

    check(sorts, sample((11, 20, 2), "f4", layout))


def test_every_mode(mode):
    check(lambda a: (np.sort(a), np.searchsorted(np.sort(a[0]), a)), sample((5, 40)), **mode)


@pytest.mark.parametrize("a", [with_nans(sample((5, 6))), sample(20, "i1", "strided"), sample((0, 2))])
def test_searching(a):
    def search(a, bins):
        line = np.sort(a, None)
        places = np.searchsorted(line, a), line.searchsorted(0.5, "right"), np.isin(a, bins)
        binned = np.digitize(a, bins), np.digitize(a, bins[::-1], right=True)
        distinct = np.unique(a), np.unique(a, True, True, True), np.unique(a, equal_nan=False)
        return places, binned, distinct, np.searchsorted(bins[::-1], a, sorter=[2, 1, 0])

    check(search, a, np.array([-1, 0.5, 2]))


def test_errors():
    assert isinstance(check(lambda a: np.sort(a, 1), sample(3)), np.exceptions.AxisError)
    assert isinstance(check(lambda a: np.digitize(a, [1, 3, 2]), sample(3)), ValueError)
