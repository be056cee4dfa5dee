"""Distinct values, sorts by several keys, histograms, and statistics with masks and weights."""

import anyjit
import numpy as np
import pytest
from array_samples import noise, sample, with_nans
from oracle import check, compare

CLOSE = {"ulps": 20, "scale": 1}


def compiled(function):
    return anyjit.njit(function, cache=False)


def test_distinct_rows_and_columns():
    distinct = compiled(lambda a, axis: np.unique(a, True, True, True, axis))
    for a in sample((9, 2)) // 2, with_nans(np.ones((4, 2))), np.zeros((0, 3)), np.zeros((3, 0)):
        for axis in 0, 1, 2:
            compare(distinct, a, axis, messages=False)


def test_distinct_values_with_their_places():
    @compiled
    def distinct(a, b):
        named = (
            np.unique_all(a),
            np.unique_counts(a).counts,
            np.unique_inverse(a),
            np.sort(np.unique_values(a)),
        )
        return named, np.intersect1d(a, b, return_indices=True)

    for a in with_nans(sample((12,))), np.zeros(0):
        compare(distinct, a, sample((5,), seed=1))


def test_lexsort():
    order = compiled(lambda a, b, keys: (np.lexsort((a, b)), np.lexsort(keys), np.lexsort((keys,), 0)))
    for length in 12, 0, 5:
        compare(order, with_nans(sample((12,)))[: length and 12], sample((length,), bool), sample((2, 9)))


def test_bins_chosen_by_a_rule():
    @compiled
    def edges(x):
        rules = "fd", "doane", "scott", "sqrt", "sturges"
        others = [np.histogram_bin_edges(x, rule) for rule in rules]
        return np.histogram(x, "auto"), np.histogram_bin_edges(x, "rice", (-1, 1)), others

    for x in noise(200), noise(8), np.ones(3), np.zeros(0), with_nans(noise(8)):
        compare(edges, x, **CLOSE)


def test_histograms_in_several_dimensions():
    @compiled
    def counts(x, y, bins):
        weighted = np.histogram2d(x, y, (2, bins), [[-1, 1], [0, 2]], True, x * x)
        return np.histogram2d(x, y, bins), weighted, np.histogramdd(np.c_[x, y, x], (2, 3, np.arange(-2, 3)))

    x, y = noise(2, 40)
    for args in (x, y, 3), (x[:0], y[:0], 3), (x, y, 0), (with_nans(x), y, 3), (x, y[:3], 3):
        compare(counts, *args, **CLOSE)


def test_a_histogram_of_unknown_rank_is_refused():
    with pytest.raises(anyjit.TypingError, match="pass `bins` as a tuple"):
        compiled(lambda points: np.histogramdd(points, 3))(noise(9, 2))


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.complex128])
def test_moments_of_chosen_elements(dtype):
    def moments(m, chosen):
        along = np.mean(m, 0, where=chosen), np.var(m, 1, where=chosen, correction=1)
        return along, m.std(where=chosen[0], keepdims=True)

    check(moments, sample((3, 4), dtype), np.tri(3, 4, dtype=bool), **CLOSE)


def test_weighted_covariance():
    covariance = compiled(
        lambda m, counts, w: (np.cov(m, fweights=counts), np.cov(m[0], None, 1, 1, None, counts, w))
    )
    for counts in [1, 2, 3, 1], [1, -2, 3, 1], [1.5, 2, 3, 1], [1, 2]:
        compare(covariance, noise(3, 4), np.array(counts), np.arange(1.0, 5), **CLOSE)
