"""Ctrl-C, in each shape of loop and in each place where one can run."""

import math
import os
import signal
import threading
import time

import numpy as np
import pytest
from anyjit import njit, prange

# It takes under 0.2 s on an idle machine, and the tests share theirs.
PATIENCE = 2


def seconds_to_interrupt(call):
    sent = []

    def press():
        sent.append(time.monotonic())
        os.kill(os.getpid(), signal.SIGINT)

    timer = threading.Timer(0.1, press)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
    return time.monotonic() - sent[0]


def unbounded(a, n):
    x = 0.5
    while n > 1:
        x = math.sin(x)
    return x


def pairs_in_steps(a, n):
    total = 0.0
    for _ in range(n):
        for i in prange(min(n, len(a))):
            for j in range(len(a)):
                total += math.sqrt(a[i] * a[j] + i)
    return total


def long_runs_over_a_table(a, n):
    total = 0.0
    for _ in prange(3):
        for i in range(n):
            total += math.sin(a[i % 100])
    return total


def long_runs_on_one_element(a, n):
    for k in prange(3):
        for _ in range(n):
            a[k] = math.sqrt(a[k] + 1)


def sweeps(a, n):
    for _ in range(n):
        a[1:] = a[:-1] * 0.5 + 1


def branching(a, n):
    return 1 if n < 2 else branching(a, n // 2) + branching(a, n // 2 + n % 2)


def products(a, n):
    square = np.ones((min(n, 4000), min(n, 4000)))
    return square @ square @ square @ square


def from_a_generator(a, n):
    return sum(math.sqrt(i) for i in range(n))


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        unbounded,
        pairs_in_steps,
        long_runs_over_a_table,
        long_runs_on_one_element,
        sweeps,
        branching,
        products,
        from_a_generator,
    ],
)
def test_on_the_host(function, parallel):
    compiled, a = njit(function, parallel=parallel), np.ones(500_000)
    before = compiled(a.copy(), 1)
    assert seconds_to_interrupt(lambda: compiled(a.copy(), 2**40)) < PATIENCE
    assert compiled(a.copy(), 1) == before


def test_between_launches_and_the_arrays_come_back(region):
    @njit(parallel=True)
    def count_up(a, n):
        for _ in range(n):
            for i in prange(len(a)):
                a[i] += 1

    a = np.zeros(200_000)
    count_up(a, 1)
    assert seconds_to_interrupt(lambda: count_up(a, 2**40)) < PATIENCE
    assert a.min() > 1 and a.max() - a.min() <= (region.device.language == "host")


def row_totals(a, n):
    for i in prange(n):
        total = 0.0
        for j in range(n):
            total += math.sqrt(i * j + total)
        a[i] = total


def pairs(a, n):
    total = 0.0
    for i in prange(n):
        for j in range(n):
            total += math.sqrt(a[i] * a[j] + i)
    return total


def series(a, n):
    total = 0.0
    for i in prange(n * n):
        total += math.sqrt(i)
    return total


@pytest.mark.parametrize("function", [row_totals, pairs, series])
def test_within_one_long_region(function, region):
    compiled, a = njit(function, parallel=True), np.ones(500_000)
    before = compiled(a.copy(), 3)
    # A driver may build the kernel again for the shape of a long launch, which is not what is timed.
    seconds_to_interrupt(lambda: compiled(a.copy(), len(a)))
    assert seconds_to_interrupt(lambda: compiled(a.copy(), len(a))) < PATIENCE
    assert compiled(a.copy(), 3) == before


def test_an_array_that_was_being_replaced_keeps_no_rubbish(region):
    @njit(parallel=True)
    def replace(a):
        a[:] = np.sqrt(np.arange(len(a))[:, None] + np.arange(len(a))).sum(axis=1)

    replace(np.zeros(3))
    a = np.full(500_000, 7.0)
    seconds_to_interrupt(lambda: replace(a))
    assert ((a == 7) | (a > len(a))).all()


@pytest.mark.parametrize("parallel", [False, True])
def test_in_one_costly_sweep(parallel):
    @njit(parallel=parallel)
    def total_of_gammas(a):
        total = 0.0
        for i in prange(len(a)):
            total += math.gamma(a[i] + i % 5)
        return total

    a = np.broadcast_to(1.5, 2**30)
    total_of_gammas(a[:3])
    assert seconds_to_interrupt(lambda: total_of_gammas(a)) < PATIENCE
