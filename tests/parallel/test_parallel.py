"""`prange` gives the serial answer, on threads and on devices."""

import math
import os
import sys
import threading
import time

import anyjit
import numpy as np
import pytest
from anyjit import ParallelWarning, njit, prange
from oracle import check, compare
from systems import needs_fork, press_ctrl_c

RANDOM = np.random.default_rng(3)
WHOLE = RANDOM.integers(-50, 50, 100_000)
# Whole numbers, so that sums are exact in any order.
REAL = WHOLE.astype(float)
WITH_NAN = np.where(np.isin(np.arange(REAL.size), [7, 61_000]), np.nan, REAL)


def run(region, function, *args, **options):
    result = check(function, *args, parallel=True, **options)
    assert region.kernel_launches > 0 or region.device.backend == "host"
    return result


def test_any_step_and_the_last_values(region):
    def fill(a, start, stop, step):
        i = square = found = -1
        for i in prange(start, stop, step):
            square = i * i
            a[i] = square
            if i % 7 == 3:
                found = i
        return i, square, found

    compiled = njit(fill, parallel=True)
    for bounds in [(0, 50_000, 1), (49_999, -1, -3), (5, 5, 1), (-10, 0, 2), (4, 9, 1)]:
        compare(compiled, np.zeros(50_000), *bounds)


def test_reductions_are_found_from_data_flow(region):
    def reduce(a):
        total, product, bits, mask, low, high, count, wave = 10, 1.0, 0, -1, 99, -99, 0, 0j
        for i in prange(a.size):
            if a[i] > 0:
                total = total - a[i] + 2
            else:
                total += 1
            product *= -1.0 if a[i] == 7 else 1.0
            bits ^= a[i]
            mask &= a[i] | 3
            low, high = min(low, a[i]), max(a[i], high)
            for _ in range(a[i] % 3):
                count += 1
            wave += complex(a[i], 1)
        return int(total), product, int(bits), int(mask), int(low), int(high), count, wave

    run(region, reduce, WHOLE)


@pytest.mark.parametrize("start", [2 + 1j, np.complex128(2 + 1j)], ids=["Python's", "NumPy's"])
def test_a_complex_product(region, start):
    def turn(a, z):
        for i in prange(a.size):
            z *= complex(a[i] % 2, 1 - a[i] % 2)
        return z

    if type(start) is complex and sys.version_info >= (3, 14):
        # Python's product recovers infinities at each step, so it cannot be regrouped.
        with anyjit.device_context("host"), pytest.warns(anyjit.ParallelWarning, match="not a reduction"):
            check(turn, WHOLE, start, parallel=True)
    else:
        run(region, turn, WHOLE, start)


def test_flags(region):
    def flags(a):
        any_large, all_small, seen = False, True, False
        for i in prange(a.size):
            any_large = any_large or a[i] > 48
            all_small = all_small and a[i] < 60
            if a[i] == 1000:
                seen = True
        return bool(any_large), bool(all_small), seen

    run(region, flags, WHOLE)


@pytest.mark.parametrize(
    "a", [REAL, WITH_NAN, WITH_NAN[:61_001], REAL[:0]], ids=["plain", "nan", "last", "empty"]
)
def test_compare_then_assign(region, a):
    def best(a):
        high, first, low, last, kept, lost = -np.inf, -1, 60.0, -1, 0.0, 0.0
        for i in prange(a.size):
            if a[i] > high:
                high, first = a[i], i
            if i % 2 == 0 and a[i] <= low:
                last = i
                low = a[i]
            kept, lost = max(kept, a[i]), min(a[i], lost)
        return float(high), first, float(low), last, float(kept), float(lost)

    check(best, a, parallel=True)


def test_reductions_on_whole_arrays(region):
    def columns(m, total):
        top, least, moments = np.full(1, -np.inf), np.zeros(4), np.ones(3)
        for r in prange(m.shape[0]):
            total += m[r]
            top = np.maximum(top, m[r])
            moments = moments + m[r, 0] * np.arange(3)
            for c in range(m.shape[1]):
                if m[r, c] < least[c]:
                    least[c] = m[r, c]
        return top, least, moments

    run(region, columns, REAL.reshape(-1, 4), np.ones(4))


def test_updates_through_computed_indices(region):
    def histogram(where, weights):
        counts, peaks = np.zeros((100, 2)), np.full(100, -99.0)
        for i in prange(where.size):
            counts[where[i], 0] += weights[i]
            counts[where[i], 1] -= 1
            peaks[where[i]] = max(peaks[where[i]], weights[i])
        return counts, peaks

    run(region, histogram, WHOLE, REAL[::-1])
    run(region, histogram, WHOLE[:5], REAL)


def test_rows_blocks_and_scratch_are_private(region):
    def work(m, flat, width):
        for i in prange(m.shape[0]):
            scratch = np.zeros(m.shape[1])
            row = m[i]
            scratch[1:] = row[:-1]
            row += scratch * scratch.max()
            flat[i * width : (i + 1) * width] += i
            for j in range(width):
                flat[i * width + j] *= 2

    run(region, work, REAL.reshape(-1, 10), np.ones(30_000), 3)


def test_totals_keep_their_order_when_outer_iterations_run_side_by_side(region):
    def pull(x, m):
        out = np.empty(x.size)
        for i in prange(x.size):
            total, scale = 0.0, x[i] * 0.1
            for j in range(m.shape[0]):
                total = total * scale + m[j, i] / (x[j] - x[i] + 0.5)
            out[i] = total + scale
        return out, m.max(axis=0, initial=-1), (m > 0.5).sum(axis=0)

    for rows, columns in [(0, 5), (40, 40), (300, 1000)]:
        run(region, pull, RANDOM.random(columns), RANDOM.random((rows, columns)))


def test_pythons_arithmetic_raises_in_a_loop_that_is_vectorised():
    @njit(parallel=True)
    def invert(a, out):
        for i in prange(a.size):
            out[i] = 1 / math.sqrt(a[i])

    a, out = np.ones(1000), np.zeros(1000)
    assert "sqrtpd" in invert.inspect(a, out)
    a[777] = 0
    with pytest.raises(ZeroDivisionError):
        invert(a, out)
    assert out[777] == 0


def test_a_pivot_row_is_tested_on_entry(region):
    def eliminate(m, k, first):
        for i in prange(first, m.shape[0]):
            m[i, 1:] -= m[k, 1:] * 2

    compiled = njit(eliminate, parallel=True)
    for k, first in [(3, 4), (300, 0), (-700, 4)]:
        compare(compiled, REAL.reshape(-1, 100), k, first)


def test_overlapping_arguments_are_tested_on_entry(region):
    def copy(out, a):
        for i in prange(out.size):
            out[i] = a[i] + 1

    compiled = njit(copy, parallel=True)
    compare(compiled, REAL[1:], REAL[:-1])
    compare(compiled, REAL[:50_000], REAL[50_000:])


def running_total(a):
    for i in prange(1, a.size):
        a[i] += a[i - 1]


def recurrence(a):
    x = 0.0
    for i in prange(a.size):
        x = x * 0.5 + a[i]
    return x


def observed_total(a):
    total = 0.0
    for i in prange(a.size):
        total += a[i]
        a[i] = total


def first_match(a):
    for i in prange(a.size):
        if a[i] == 49:
            return i
    return -1


def shared_scratch(a):
    scratch = np.empty(2)
    for i in prange(a.size):
        scratch[0] = a[i]
        a[i] = scratch[0] * 2


def reversal(a):
    for i in prange(a.size):
        a[i] = a[a.size - 1 - i]


def reversal_from_the_end(a):
    for i in prange(a.size):
        a[i] = a[-1 - i]


def scaling_by_the_last(a):
    for i in prange(a.size):
        a[i] = a[i] - a[-1]


def counted_slots(a):
    used = np.zeros(100, np.int64)
    for i in prange(a.size):
        slot = int(a[i])
        used[slot] = used[slot] * 2 + 1
    return used


@pytest.mark.parametrize(
    "function",
    [
        running_total,
        recurrence,
        observed_total,
        first_match,
        shared_scratch,
        reversal,
        reversal_from_the_end,
        scaling_by_the_last,
        counted_slots,
    ],
)
def test_a_dependence_makes_the_loop_serial_with_a_warning(function):
    with pytest.warns(ParallelWarning, match=r"test_parallel.py, line \d+") as caught:
        check(function, REAL[:500] if function is counted_slots else REAL, parallel=True)
    assert len(caught) == 1 and 0 < caught[0].lineno - function.__code__.co_firstlineno < 6


def test_a_reduction_has_the_same_bits_on_any_thread_count():
    @njit(parallel=True)
    def totals(a):
        total = 0.0
        for i in prange(a.size):
            total += math.sin(a[i])
        return total, (a * a).sum()

    a, before, results = RANDOM.random(1_000_003), anyjit.get_num_threads(), set()
    for count in (1, 2, 3, 8, before):
        anyjit.set_num_threads(count)
        assert anyjit.get_num_threads() == count
        results.add(totals(a))
    assert len(results) == 1
    with pytest.raises(ValueError, match="number of threads"):
        anyjit.set_num_threads(0)


def test_options_belong_to_the_function_where_the_code_is_written():
    def helper(a):
        return a + 1

    serial, parallel = njit(helper), njit(helper, parallel=True)

    def spawns(function, **options):
        return njit(function, **options).inspect(REAL, stage="ir").count("spawn")

    assert spawns(lambda a: helper(a), parallel=True) == spawns(lambda a: parallel(a)) == 1
    assert spawns(lambda a: serial(a), parallel=True) == spawns(helper, parallel={"numpy": False}) == 0


def test_unknown_options_are_errors():
    with pytest.raises(ValueError, match=r"no key 'fuson'.*fusion"):
        njit(parallel={"fuson": True})
    with pytest.raises(ValueError, match="device_context"):
        njit(parallel={"offload": True})
    with pytest.raises(TypeError, match="no option 'paralel'"):
        njit(paralel=True)


def adds_at_a_step(a, w, step):
    for i in prange(w.size):
        a[i * step] += w[i]


def adds_to_rows_at_a_step(a, w, step):
    rows = a.reshape(-1, 2)
    for i in prange(w.size):
        for j in range(2):
            rows[i * step, j] += w[i]


def mixes_beside_a_fixed_element(a, w, step):
    rows = a.reshape(-1, 2)
    for i in prange(w.size):
        rows[i * step, 0] = (rows[i * step, 0] * 3 + w[i] + rows[-1, 1]) % 1009


@pytest.mark.parametrize("step", [0, 1])
@pytest.mark.parametrize("function", [adds_at_a_step, adds_to_rows_at_a_step, mixes_beside_a_fixed_element])
def test_a_step_that_turns_out_to_be_zero_loses_no_update(region, function, step):
    weights = np.tile(WHOLE, 4)
    check(function, np.zeros(2 * weights.size, int), weights, step, parallel=True)


def mixes_elements(a, start, stop):
    for i in prange(start, stop):
        a[i, 0] = a[i, 0] * 3 + i


def mixes_rows_backwards(a, start, stop):
    for i in prange(stop - 1, start - 1, -1):
        a[i] = a[i] * 3 + i


def mixes_beside_the_other_column(a, start, stop):
    for i in prange(stop - start):
        a[start + i, 0] = a[start + i, 0] * 3 + a[-1, 1] + i


@pytest.mark.parametrize(("start", "stop"), [(-50_000, 50_000), (-25_000, 25_000), (-50_000, 0)])
@pytest.mark.parametrize("function", [mixes_elements, mixes_rows_backwards, mixes_beside_the_other_column])
def test_indices_that_meet_from_the_two_ends_lose_no_update(region, function, start, stop):
    check(function, WHOLE.reshape(-1, 2), start, stop, parallel=True)


def test_a_periodic_stencil_needs_no_serial_version():
    def count_stores(back):
        @njit(parallel=True)
        def step(u):
            for i in prange(u.shape[1]):
                u[1, i] += u[0, i - back]

        compare(step, WHOLE.reshape(2, -1))
        return step.inspect(WHOLE.reshape(2, -1), stage="ir").count("store")

    assert count_stores(1) == count_stores(0)


@pytest.mark.parametrize("parallel", [False, True])
def test_ctrl_c_interrupts(parallel):
    @njit(parallel=parallel)
    def forever(n):
        total = 0.0
        for i in prange(n):
            total += math.sqrt(i)
        return total

    forever(1)
    threading.Timer(0.05, press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        forever(2**62)
        time.sleep(60)
    assert forever(2) == 1


def test_many_callers():
    total, results = njit(lambda a: (a * 2).sum(), parallel=True), []
    threads = [
        threading.Thread(target=lambda: results.extend(total(REAL) for _ in range(50))) for _ in range(6)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [2 * REAL.sum()] * 300


@needs_fork
def test_a_child_that_is_forked_after_the_pool_has_started():
    total = njit(lambda a: (a * 2).sum(), parallel=True)
    assert {total(REAL) for _ in range(50)} == {2 * REAL.sum()}
    if (child := os.fork()) == 0:
        os._exit(int(total(REAL) != 2 * REAL.sum()))
    assert os.waitpid(child, 0)[1] == 0
