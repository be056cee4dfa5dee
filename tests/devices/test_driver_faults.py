"""Ordinary loops that a driver's optimiser has been seen to get wrong."""

import numpy as np
import pytest
from anyjit import njit, prange
from oracle import compare


def one_iteration(a, k):
    for i in prange(len(a)):
        if i == k:
            a[i] += 1


def one_iteration_between_bounds(a, k):
    for i in prange(len(a)):
        if i >= k and i < k + 1:
            a[i] += 1


def all_but_one_skipped(a, k):
    for i in prange(len(a)):
        if i != k:
            continue
        a[i] += 1


def last_index(a, k):
    for i in prange(k + 1):
        last = i
        a[i] = 2
    return last


def last_inner_index(a, k):
    scratch = np.zeros((len(a), k + 1))
    for i in prange(len(a)):
        last = -1
        for j in range(k):
            scratch[i, j], last = 2, j
        a[i] = last
    return scratch


def counter_less_one(a, k):
    scratch = np.zeros((len(a), k + 1))
    for i in prange(len(a)):
        count = 0
        while True:
            scratch[i, count] = 2
            if count + 1 >= k:
                break
            count += 1
        a[i] = count
    return scratch


def sum_before_its_last_term(a, k):
    out = np.zeros(len(a))
    for i in prange(len(a)):
        total = before = 0.0
        for _ in range(1, k):
            before = total
            total += a[i]
        out[i] = total + 100 * before
    return out


def loop_that_runs_in_order(a, k):
    a[:] = np.arange(len(a))
    n, step = len(a) // 4 - k % 7, k % 2 + 2
    for i in prange(n):
        a[i + n] = a[step * i]


def counter_in_a_loop_that_breaks(a, k):
    a[:] = np.arange(len(a)) * 7 % 5
    total, count, width = np.float64(0), 0, k % 21
    for i in prange(1, len(a) - 1):
        for _ in range(width):
            for _ in range(width):
                total += a[i - 1]
                count += k
                if a[i] < 2:
                    break
    return total, count


@pytest.mark.parametrize(
    "function",
    [
        one_iteration,
        one_iteration_between_bounds,
        all_but_one_skipped,
        last_index,
        last_inner_index,
        counter_less_one,
        sum_before_its_last_term,
        loop_that_runs_in_order,
        counter_in_a_loop_that_breaks,
    ],
)
def test_a_region_gives_pythons_answer(opencl, function):
    compiled = njit(function)
    for k in 0, 4, 18, 19, 300:
        compare(compiled, np.ones(1000), k)
