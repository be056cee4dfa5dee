"""Accumulators that start as Python's numbers stay reductions, and keep the type that Python gives them."""

import math
import warnings

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange
from hardware import lacking
from oracle import compare

pytestmark = pytest.mark.filterwarnings("ignore::anyjit.NarrowingWarning")

DTYPES = [np.int32, np.int64, np.float32, np.float64]


def total(a, start):
    for i in prange(len(a)):
        start += a[i]
    return start, type(start)


def total_of_some(a, start):
    for i in prange(len(a)):
        if a[i] < 2:
            continue
        if a[i] > 5:
            start += a[i] * a[len(a) - 1 - i]
        elif a[i] < 4:
            start -= a[i]
    return start, type(start)


def total_of_positives(a, start):
    for i in prange(len(a)):
        start += max(a[i], 0)
    return start, type(start)


def total_of_both_kinds(a, start):
    for i in prange(len(a)):
        if a[i] > 4:
            start += a[i]
        else:
            start -= 1
    return start, start * 2, type(start)


def least(a, start):
    at = -1
    for i in prange(len(a)):
        if a[i] < start:
            start, at = a[i], i
    return start, at, type(start)


def least_of_some(a, start):
    for i in prange(len(a)):
        if a[i] > 1 and a[i] < start:
            start = a[i]
    return start, type(start)


def minimum(a, start):
    for i in prange(len(a)):
        start = min(start, a[i])
    return start, type(start)


def maximum(a, start):
    for i in prange(len(a)):
        start = max(start, a[i])
    return start, type(start)


SUMS = [total, total_of_some, total_of_positives, total_of_both_kinds]
CASES = [(function, start) for function in SUMS for start in (0, 0.0)]
CASES += [
    (function, start) for function in (least, least_of_some, minimum) for start in (math.inf, 1e18, 10**18, 3)
]
CASES += [(maximum, start) for start in (-math.inf, 0, 0.0)]


def samples(dtype):
    """Arrays that leave the start as it is, or that replace it early or late."""
    rising = np.random.default_rng(0).integers(-9, 10, 9001).astype(dtype)
    late = np.full(9001, -1, dtype)
    late[8000] = 7
    yield from (rising[:0], rising[:5], rising, late, -late * 4, np.zeros(9001, dtype))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function, start", CASES)
def test_an_accumulator_that_starts_from_a_constant(function, start, dtype, mode):
    compiled = njit(lambda a: function(a, start), cache=False, **mode)
    with warnings.catch_warnings():
        warnings.simplefilter("error", anyjit.ParallelWarning)
        for a in samples(dtype):
            compare(compiled, a, wider=True)
    if mode["parallel"] and not anyjit._devices.current():
        assert "- vectorised" in str(compiled.explain(a))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("function", [total, total_of_some, least, maximum])
def test_an_accumulator_that_starts_from_an_argument(function, dtype, mode):
    compiled = njit(function, cache=False, **mode)
    with warnings.catch_warnings():
        warnings.simplefilter("error", anyjit.ParallelWarning)
        for a in samples(dtype):
            compare(compiled, a, 3, wider=True)
            compare(compiled, a, 2.5, wider=True)


@pytest.mark.parametrize("function", [least, minimum])
def test_large_integers_are_searched_exactly(function, mode):
    compiled = njit(lambda a: function(a, math.inf), cache=False, **mode)
    times = 1_700_000_000_123_456_700 + np.random.default_rng(0).integers(5, 90, 9001)
    times[7000] -= times[7000] % 100
    for a in times, np.full(9001, 2**63 - 1):
        compare(compiled, a)


def test_a_start_of_over_64_bits_gives_way(mode):
    compiled = njit(lambda a: least(a, 10**30)[:2], cache=False, **mode)
    for a in np.arange(9001)[::-1].copy(), np.linspace(1, 0, 9001):
        compare(compiled, a)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_start_that_does_not_fit_matters_only_once_it_is_used(dtype, mode):
    compiled = njit(total, cache=False, **mode)
    for count in 0, 1:
        compare(compiled, np.ones(count, dtype), 2**24 + 1, messages=False)


def halved(a, out):
    for i in prange(len(a)):
        x = a[i] if a[i] > 0 else 0.5
        out[i] = x // 2 + min(x, 7)


def test_each_iteration_has_its_own_types(mode):
    a = np.arange(-50, 50) * (2**56 + 1)
    compare(njit(halved, cache=False, **mode), a, np.zeros(100, np.int64))


def test_the_mean_of_no_rows_raises_in_a_region(mode):
    def means(a, out):
        for i in prange(a.shape[0]):
            row = 0.0
            for j in range(a.shape[1]):
                row += a[i, j]
            out[i] = row / a.shape[1]

    compiled = njit(means, cache=False, **mode)
    for width in 0, 4:
        compare(compiled, np.ones((50, width), np.float32), np.zeros(50))


def standardised(a, out, start):
    for i in prange(a.shape[0]):
        total = squares = start
        for j in range(a.shape[1]):
            total += a[i, j]
        mean = total / a.shape[1]
        for j in range(a.shape[1]):
            squares += (a[i, j] - mean) * (a[i, j] - mean)
        out[i, 0] = mean
        out[i, 1] = np.sqrt(squares / a.shape[1] + 0.25)


@pytest.mark.parametrize("start", [0, 0.0])
def test_a_python_start_needs_no_float64_on_a_device(opencl, start):
    modest = lacking(opencl.device, "has_float64")
    a = np.arange(200, dtype=np.float32).reshape(50, 4)
    with anyjit.device_context(modest, strict=True):
        compare(
            njit(lambda a, out: standardised(a, out, start), cache=False), a, np.zeros((50, 2), np.float32)
        )


def test_a_list_of_python_zeros_is_filled_by_threads():
    def doubled(a):
        out = [0] * len(a)
        for i in prange(len(a)):
            if a[i] > 3:
                out[i] = a[i] * 2
        return out

    with warnings.catch_warnings():
        warnings.simplefilter("error", anyjit.ParallelWarning)
        compare(njit(doubled, parallel=True, cache=False), np.arange(9001, dtype=np.float32))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_start_whose_type_is_never_asked_for_costs_nothing(dtype):
    def function(a, out, start):
        for i in range(a.shape[0]):
            row = best = start
            for j in range(a.shape[1]):
                if a[i, j] > 0:
                    row += a[i, j]
                best = max(best, a[i, j])
            out[i] = row * a[i, 0] + math.fabs(best)

    def size(start):
        compiled = njit(lambda a, out: function(a, out, start), cache=False)
        return len(compiled.inspect(np.ones((3, 3), dtype), np.ones(3), stage="ir").splitlines())

    assert size(0) == size(dtype(0))
