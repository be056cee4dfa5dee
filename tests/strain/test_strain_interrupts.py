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
