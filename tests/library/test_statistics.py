import anyjit
import numpy as np
import pytest
from array_samples import LAYOUTS, sample, with_nans
from oracle import check, compare

CASES = [sample((3, 4), dtype, layout) for layout, dtype in zip(LAYOUTS, ["f8", "i1", "f4"])]
GAPPY = with_nans(sample((4, 6), "f4"))


@pytest.mark.parametrize("a", [*CASES[1:], sample((3, 4), "c16"), sample((2, 0), "?")])
def test_running_totals(a):
    def totals(a, axis):
        counts = np.count_nonzero(a), np.count_nonzero(a, 0, keepdims=True)
        return a.cumsum(), np.cumsum(a, axis), a.cumprod(1), np.cumsum(a, 1, complex), counts

    check(totals, a, 0)


@pytest.mark.parametrize("a", CASES)
def test_averages(a):
    def averages(a, w):
        weighted = np.average(a, 1, w, returned=True), np.average(a, weights=a * a, keepdims=True)
        return np.average(a), np.average(a, 0, returned=True), weighted, np.ptp(a), np.ptp(a, -1)

    check(averages, a, np.arange(4), ulps=4)


@pytest.mark.parametrize("a", [GAPPY, CASES[1], with_nans(sample((3, 4), "c16", "F"))])
def test_nan_forms(a):
    def forms(a):
        return (
            (
                np.nansum(a),
                np.nanprod(a, 0),
                np.nancumsum(a, 1),
                np.nanmin(a),
                np.nanmax(a, 0, keepdims=True),
            ),
            (np.nanmean(a), np.nanmean(a, 0), np.nanvar(a, 1, ddof=1), np.nanstd(a), np.nanstd(a, 0)),
            (np.nanargmin(a), np.nanargmax(a, 1)),
        )

    check(forms, a, ulps=8)


@pytest.mark.parametrize("a", [*CASES[1:], GAPPY, sample((0, 3))])
def test_medians(a):
    check(lambda a: (np.median(a), np.median(a, 0, keepdims=True), np.nanmedian(a, 1), np.nanmedian(a)), a)


@pytest.mark.parametrize("a", [*CASES[1:], GAPPY])
def test_quantiles(a):
    def quantiles(a, q):
        return (
            (np.percentile(a, 37), np.quantile(a, q, 0), np.percentile(a, [5, 50], (0, 1), keepdims=True)),
            (
                np.quantile(a, 1),
                np.quantile(a, q, method="nearest"),
                np.quantile(a, 0.4, 0, method="midpoint"),
            ),
            (np.quantile(a, 0.3, 1, method="lower"), np.nanpercentile(a, 80.0, 0, method="higher")),
        )

    check(quantiles, a, np.array([0, 0.25, 0.7, 1]), ulps=2)


@pytest.mark.parametrize("a", [*CASES[:2], sample((3, 4), "c8")])
def test_covariance(a):
    def moments(a):
        covariances = np.cov(a), np.cov(a, rowvar=False, bias=True), np.cov(a[0], a[1], ddof=2), np.cov(a[0])
        return covariances, np.corrcoef(a), np.corrcoef(a[0], a[2])

    check(moments, a, ulps=8, scale=1)


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2"])
def test_histogram(dtype):
    @anyjit.njit(cache=False)
    def count(a, w):
        equal = np.histogram(a), np.histogram(a, 7, (-1.5, 2), weights=w)
        return equal, np.histogram(a, [-2, 0, 0.5, 3], density=True)

    for shape in [(20, 9), (1, 1), (0, 3)]:
        compare(count, sample(shape, dtype), sample(shape, "f4", seed=1))


def test_every_mode(mode):
    def summarise(a, labels):
        counts = np.bincount(labels), np.bincount(labels, a[0], minlength=9), np.histogram(a, 5, weights=a)
        return counts, np.cumsum(a, 1), np.median(a, 1), np.nanmax(a), np.nanmean(a, 0)

    check(summarise, sample((4, 300)), sample(300, "u1"), **mode)


def test_inside_a_parallel_loop():
    def by_rows(a, out):
        for at in anyjit.prange(len(a)):
            row = a[at]
            out[at] = np.histogram(row, 4)[0][1] + np.median(row) + np.unique(row[row > 0]).sum()

    check(by_rows, sample((200, 30)), np.zeros(200), parallel=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.nanargmax(a, 0),
        lambda a: np.nanmin(a[:0]),
        lambda a: np.percentile(a, 101),
        lambda a: np.quantile(a[:0], 0.5),
        lambda a: np.average(a, 0, np.zeros(4)),
        lambda a: np.average(a, weights=np.ones(4)),
        lambda a: np.histogram(a),
        lambda a: np.histogram(a, [2, 1]),
        lambda a: np.bincount([1, -1]),
    ],
)
def test_errors(function):
    assert isinstance(check(function, GAPPY), Exception)
