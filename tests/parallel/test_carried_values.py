"""Loops that carry several values under branches, at lengths where the vectoriser takes them."""

import numpy as np
import pytest
from anyjit import ParallelWarning, njit, prange
from oracle import compare


def knapsack(a, w):
    used, skipped = 0, 0
    for i in range(len(a)):
        if used + a[i] <= 2 * len(a):
            used += a[i]
        else:
            skipped += w[i]
    return used, skipped


def peak_under_a_test(a, w):
    peak, dips = a[0] * 0, w[0] * 0
    for i in range(len(a)):
        if a[i] >= 2:
            if a[i] > peak:
                peak = a[i]
            else:
                dips += w[i]
    return peak, dips


def ties_with_the_peak(a, w):
    dips, ties, peak = w[0] * 0, 0, a[0] * 0
    for i in range(len(a)):
        if a[i] > peak:
            peak = a[i]
        else:
            dips += w[i]
        ties += int(a[i] == peak)
    return peak, dips, ties


def taking_turns(a, w):
    low, high = a[0], w[0]
    for i in range(len(a)):
        if low < high:
            low = a[i]
        else:
            high = w[i]
    return low, high


def one_choice_for_two(a, w):
    p, q = a[0], w[0]
    for i in range(len(a)):
        p = q = p if a[i] > q else q
    return p, q


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize(
    "function", [knapsack, peak_under_a_test, ties_with_the_peak, taking_turns, one_choice_for_two]
)
def test_both_arms_change_what_is_carried(function, dtype):
    compiled = njit(function)
    for length in 8, 255, 256, 1003:
        compare(compiled, *np.random.default_rng(length).integers(1, 9, (2, length)).astype(dtype))


def test_a_count_beside_a_running_best_is_still_vectorised():
    def losers(a):
        count, best = 0, -1.0
        for x in a:
            if x > best:
                best = x
            else:
                count += 1
        return best, count

    a = np.random.default_rng(0).random(1003)
    compare(compiled := njit(losers), a)
    assert "new best runs alone" in compiled.explain(a)


def test_many_choices_in_a_row_compile():
    def best_of_windows(a):
        best = a[0]
        for i in range(len(a)):
            for shift in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9) * 4:
                if a[i] > shift:
                    if a[i] * shift > best:
                        best = a[i] * shift
        return best

    compare(njit(best_of_windows), np.random.default_rng(0).random(300) * 10)


def least_with_a_label(a, labels):
    least, label = 99.0, -1
    for i in prange(len(a)):
        if a[i] < least:
            least, label = a[i], labels[i]
    return least, label


def least_or_a_look(a, labels):
    least = 99.0
    for i in prange(len(a)):
        if a[i] < least:
            least = a[i]
        else:
            _ = labels[i]
    return least


def found_early(a, labels):
    is_found = False
    for i in prange(len(a)):
        is_found = is_found or labels[i] == 2
    return is_found


@pytest.mark.parametrize("function", [least_with_a_label, least_or_a_look, found_early])
@pytest.mark.parametrize("length", [5, 99_999, 100_000])
def test_a_reduction_checks_the_indices_that_the_serial_loop_does(function, length, region):
    a = np.arange(100_000.0, 0, -1) / 100_000
    a[3] = 0
    compiled = njit(function, parallel=True)
    for values in a, a + 100:
        compare(compiled, values, np.arange(length), wider=True)


def test_such_an_index_that_data_picks_makes_the_loop_serial():
    @njit(parallel=True)
    def nearest(a, places):
        least, other = 99.0, 0.0
        for i in prange(len(a)):
            if a[i] < least:
                least, other = a[i], a[places[i]]
        return least, other

    with pytest.warns(ParallelWarning, match="subscript before the test"):
        assert nearest(np.arange(9.0), np.arange(4, 13)) == (0, 4)
