"""Loops that carry several values under branches, at lengths where the vectoriser takes them."""

import numpy as np
import pytest
from anyjit import njit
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
