"""What `prange` proves, what it tests on entry, and what it leaves parallel."""

import numpy as np
import pytest
from anyjit import ParallelWarning, get_num_threads, njit, prange, set_num_threads
from oracle import check, compare, regions_backwards

LONG = np.random.default_rng(0).integers(1, 9, 60_003)
SQUARE = LONG[: 240 * 240].reshape(240, 240)


def chain_of_slices(a):
    for i in prange(len(a) - 3):
        a[i + 1 : i + 3] = a[i : i + 2] + 1


def windows_wider_than_their_step(a):
    for i in prange(len(a) // 2):
        a[2 * i : 2 * i + 3] = i


def backward_slices(a):
    for i in prange(1, len(a) - 3):
        a[i + 2 : i : -1] = a[i + 1 : i - 1 : -1] + 1


def clamped_neighbour(a):
    for i in prange(len(a)):
        a[i] = a[max(i - 1, 0)] + 1


def clamped_block(a):
    for i in prange(1000):
        for j in range(4):
            a[4 * min(i, 5) + j] = i


def forward_substitution(a):
    for i in prange(300):
        for j in range(i):
            a[i] -= a[j]


def transposing_in_place(a):
    m = a[: 240 * 240].reshape(240, 240)
    for i in prange(240):
        for j in range(240):
            m[i, j] = m[j, i] + 1


def through_a_choice(a):
    other = np.ones_like(a)
    for i in prange(1, len(a)):
        a[i] = (other if a[i] == 1 else a)[i - 1] + 1


def ragged_windows(a):
    for i in prange(len(a) // 2):
        for j in range(i % 7):
            a[i + j] = i


@pytest.mark.parametrize(
    "function",
    [
        chain_of_slices,
        windows_wider_than_their_step,
        backward_slices,
        clamped_neighbour,
        clamped_block,
        forward_substitution,
        transposing_in_place,
        through_a_choice,
        ragged_windows,
    ],
)
def test_a_dependence_is_proven(function):
    with pytest.warns(ParallelWarning, match="one iteration writes an element that another uses"):
        check(function, LONG, parallel=True)


def own_while_loop(a):
    for i in prange(len(a) - 3):
        j = 0
        while j < 2:
            a[i + j + 1] = a[i + j] + 1
            j += 1


def own_counter(a):
    for i in prange(len(a) - 3):
        k = i
        for _ in range(2):
            a[k + 1] = a[k] + 1
            k += 1


def comparison_as_a_number(a):
    for i in prange(len(a)):
        a[i] = a[i - (i > 0)] + 1


def narrow_index(a):
    for i in prange(1, len(a)):
        k = np.int32(i)
        a[k] = a[k - 1] + 1


def reshaped_rows(a):
    m = a[:60_000].reshape(-1, 6)
    for i in prange(1, len(m)):
        m[i].reshape(2, 3)[:] = m[i - 1].reshape(2, 3) + 1


def chosen_view(a):
    for i in prange(1, len(a) - 2):
        window = a[i - 1 :] if i > 5 else a[i:]
        a[i] = window[0] + 1


def shrinking_view(a):
    for i in prange(1, len(a)):
        window, total = a[i - 1 : i], 1
        while len(window):
            total += window[0]
            window = window[1:]
        a[i] = total


@pytest.mark.parametrize(
    "function",
    [
        own_while_loop,
        own_counter,
        comparison_as_a_number,
        narrow_index,
        reshaped_rows,
        chosen_view,
        shrinking_view,
    ],
)
def test_no_spelling_of_an_index_hides_a_dependence(function):
    with pytest.warns(ParallelWarning, match="cannot be told apart"):
        check(function, LONG, parallel=True)


def field_from_the_record_before(records):
    for i in prange(1, len(records)):
        records[i]["x"] = records[i - 1]["x"] + 1


def field_updated_by_many(records):
    for i in prange(len(records)):
        records[i % 5]["x"] = records[i % 5]["x"] * 3 % 1001 + i


@pytest.mark.parametrize("function", [field_from_the_record_before, field_updated_by_many])
def test_a_dependence_through_a_records_field_is_found(function):
    with pytest.warns(ParallelWarning):
        check(function, np.zeros(5000, [("x", "i8"), ("y", "i8")]), parallel=True)


def row_from_the_one_before(a, k):
    m = a[: 20_000 * k].reshape(k, -1)
    for i in prange(1, m.shape[1]):
        m[0, i] = m[-1, i - 1] + 1


def row_that_may_wrap(a, k):
    m = a.reshape(1, -1) if k == 0 else a.reshape(3, -1)
    for i in prange(1, m.shape[1]):
        m[k, i] = m[k - 1, i - 1] + 1


def shifted(a, k):
    for i in prange(20_000):
        a[i + k] = a[i] + 1


def stores_from_both_ends(a, k):
    for i in prange(len(a) + k):
        a[i - 20_000] = i


def strided_stores(a, k):
    for i in prange(20_000):
        a[i * k] = i


def blocks(a, k):
    for i in prange(10_000):
        a[i * 3 : i * 3 + k] = a[i * 3 : i * 3 + k] * 2 + i


def flattened_rows(a, k):
    for i in prange(10_000):
        for j in range(3):
            a[i * k + j] = a[i * k + j] * 2 + i


def flattened_columns(a, k):
    for i in prange(20_000):
        for j in range(2):
            a[j * k + i] = a[j * k + i] * 2 + j


def two_strides(a, k):
    for i in prange(100):
        for j in range(3):
            a[i * k + j * (len(a) // 1000)] = i


def backwards_through_a_choice(a, k):
    other = np.ones(7, a.dtype)
    for i in prange(len(a) // 2, 0, -1):
        a[i] = (a if i > 5 else other)[i + k if i > 5 else 0] + 1


@pytest.mark.parametrize(
    ("function", "meeting", "apart"),
    [
        (two_strides, 60, 180),
        (backwards_through_a_choice, 1, 0),
        (row_from_the_one_before, 1, 2),
        (row_that_may_wrap, 0, 1),
        (shifted, 1, 20_000),
        (stores_from_both_ends, 15_000, 0),
        (strided_stores, 0, 3),
        (blocks, 4, 3),
        (flattened_rows, 2, 3),
        (flattened_columns, 3, 20_000),
    ],
)
def test_a_dependence_on_sizes_is_tested_on_entry(region, function, meeting, apart):
    compiled = njit(function, parallel=True)
    with regions_backwards():
        compare(compiled, LONG, meeting)
        compare(compiled, LONG, apart)


@pytest.mark.parametrize(
    "holder", [lambda a: [a] * 12, lambda a: dict.fromkeys(range(12), a), lambda a: (a, a)]
)
def test_an_argument_that_overlaps_an_item_of_another(holder):
    def carry_on(items, a):
        for i in prange(1, len(a)):
            a[i] = items[i % len(items)][i - 1] + 1

    with regions_backwards():
        check(carry_on, holder(LONG), LONG, parallel=True)


def mirror_a_triangle(m, n):
    for i in prange(len(m)):
        for j in range(i):
            m[i, j] = m[j, i]


def all_rows_but_the_pivot(m, n):
    for i in prange(len(m)):
        if i != n:
            m[i] -= m[n]


def first_element_apart(m, n):
    for i in prange(len(m)):
        if i == 0:
            m[0, 0] = 1
        else:
            m[i, 0] = 2


def even_columns_from_odd(m, n):
    for i in prange(len(m) // 2):
        m[0, 2 * i] = m[0, 2 * i + 1]


def every_other_in_a_block(m, n):
    for i in prange(len(m) // 4):
        m[0, 4 * i : 4 * i + 4 : 2] = i


@pytest.mark.parametrize(
    "function",
    [
        mirror_a_triangle,
        all_rows_but_the_pivot,
        first_element_apart,
        even_columns_from_odd,
        every_other_in_a_block,
    ],
)
def test_independence_is_proven(function):
    compiled = njit(function, parallel=True)
    with regions_backwards():
        compare(compiled, SQUARE, 7)
    explanation = compiled.explain(SQUARE, 7)
    assert "threaded" in explanation and "in order" not in explanation


def test_two_halves_of_blocks_with_a_computed_width_stay_parallel():
    @njit(parallel=True)
    def butterflies(old, new, rows):
        middle = old.size // 2
        half = middle // rows
        for row in prange(rows):
            for j in range(half):
                even, odd = old[2 * row * half + j], old[2 * row * half + half + j]
                new[row * half + j], new[middle + row * half + j] = even + odd, even - odd

    with regions_backwards():
        compare(butterflies, LONG[:4096], np.zeros(4096, int), 64)
    assert "threaded" in butterflies.explain(LONG, LONG.copy(), 64)


def test_a_periodic_checkerboard_is_a_promise_and_stays_parallel():
    @njit(parallel=True)
    def relax(u, colour):
        n, m = u.shape
        for i in prange(n):
            for j in range((i + colour) % 2, m, 2):
                u[i, j] += u[(i + n - 1) % n, j] + u[(i + 1) % n, j] + u[i, j - 1] + u[i, (j + 1) % m]

    compare(relax, SQUARE, 1)
    assert "threaded" in relax.explain(SQUARE, 1) and "in order" not in relax.explain(SQUARE, 1)


def test_a_broken_promise_shows_when_regions_run_backwards():
    def scatter(a, places):
        for i in prange(len(places)):
            a[places[i]] = i

    with regions_backwards(), pytest.raises(AssertionError):
        check(scatter, np.zeros(3), np.zeros(3, int), parallel=True)


def test_copies_of_a_large_total_go_in_waves_with_the_same_bits_on_any_thread_count():
    @njit(parallel=True)
    def stack(image, views):
        total, weight = np.zeros_like(image), 0.0
        for k in prange(views):
            total += image * (0.1 * k) + 0.3
            weight += 0.1 * k
        return total, weight

    image, threads, found = np.random.default_rng(0).random(300_000), get_num_threads(), []
    compare(stack, image, 100, ulps=100)
    try:
        for count in 1, 2, 3, 7:
            set_num_threads(count)
            total, weight = stack(image, 100)
            found.append((total.tobytes(), weight))
    finally:
        set_num_threads(threads)
    assert len(set(found)) == 1
