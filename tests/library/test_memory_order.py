"""A result has the order in memory that NumPy gives it, which shows in whether `reshape` copies."""

import anyjit
import numpy as np
import pytest
from anyjit import njit
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import check

BASE = np.arange(60.0).reshape(3, 4, 5)
PICKS = np.array([0, 1])
LAYOUTS = [
    BASE,
    np.asfortranarray(BASE),
    BASE[:, ::2, ::-1],
    np.ascontiguousarray(BASE.transpose(1, 2, 0)).transpose(2, 0, 1),
]


def order_of(a):
    return [int(axis) for axis in np.argsort(-np.abs(a.strides), kind="stable") if a.shape[axis] > 1]


def check_order(function, *args, **options):
    results, expected = check(function, *args, ulps=8, scale=100, **options), function(*args)
    assert [order_of(each) for each in results] == [order_of(each) for each in expected]


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a * 2, a + a[0], a + np.ones(a.shape), a[:, None] + 1, a.transpose(1, 2, 0) * 2),
        lambda a: (np.where(a > 1, a, 0), np.round(a, 1), (a + 1j).real * 2, np.select([a > 1], [a])),
        lambda a: (a.astype(np.float32), a.copy(), np.copy(a), a.copy("A"), np.zeros_like(a)),
        lambda a: (a.sum(0), a.max(1, keepdims=True), a.argmax(0), np.vecdot(a, a), np.einsum("ijk->ij", a)),
        lambda a: (np.concatenate((a, a), 1), np.stack((a[0], a[1])), np.roll(a, 1, 1), np.pad(a, 1)),
        lambda a: (a[PICKS], a[:, PICKS], a[:, :, PICKS], a[PICKS, :, PICKS], a.take(PICKS, 1)),
        lambda a: (np.triu(a), np.diagonal(a) * 2, np.broadcast_to(a, (2, *a.shape)) * 2),
        lambda a: (sliding_window_view(a.T.copy()[0], (2, 2)) * 2, a.reshape(3, -1, 1, 5) * 2),
    ],
)
def test_results_follow_their_operands(function, mode):
    for a in LAYOUTS:
        check_order(function, a, **mode)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (np.sort(a, 1), np.argsort(a, 1), np.median(a, 1), np.cumsum(a, 1), np.fft.fft(a)),
        lambda a: (np.delete(a, 1, 1), np.delete(a, [0], 2), np.insert(a, 1, 0, 1), np.argwhere(a)),
    ],
)
def test_results_of_the_hosts_routines(function):
    for a in LAYOUTS:
        check_order(function, a)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, n: [as_strided(a, (3, 4), (8, 8 * n)) * 2, as_strided(a, (3, 4), (8 * n, 16)) + 1],
        lambda a, n: [as_strided(a, (3, 4, 2), (8, 80, 32)) * 2, np.copy(as_strided(a, (3, 4), (8, 24)))],
        lambda a, n: [as_strided(a, (4, 6), (8, 8)).T * 2, as_strided(a, (4, 6), (8, 8))[:, ::n] * 2],
        lambda a, n: [sliding_window_view(a, 6).T * 2, sliding_window_view(a, 6)[::n, ::2] * 2],
        lambda a, n: [(sliding_window_view(a, 6) if n > 1 else sliding_window_view(a, 4)).T * 2],
        lambda a, n: [np.broadcast_to(as_strided(a, (3, 4), (8, 8 * n)), (2, 3, 4)) * 2],
    ],
)
def test_results_follow_a_windows_strides(function):
    for n in 1, 3:
        check_order(function, BASE.ravel(), n)


def test_frames_of_a_signal_keep_a_known_order():
    def frames(a, hop):
        return sliding_window_view(a, 6)[::hop] * 2

    assert njit(frames).inspect(BASE.ravel(), 2, stage="specialise").count("restride") == 1


def doubled(a, depth):
    return a * 2 if depth == 0 else doubled(a, depth - 1)


def through_a_list(a, n):
    found = []
    for _ in range(n + 1):
        found.append(a)
        found.append(a.T)
    return found[n] * 2


def turned(a, n):
    for _ in range(n):
        a = (a + 1).T
    return a * 2


def turned_thrice(a, n):
    for _ in range(3):
        a = (np.zeros(a.shape) + a * n).T
    return a * 2


@pytest.mark.parametrize(
    "function", [lambda a, n: (a.T if n else a) * 2, doubled, through_a_list, turned, turned_thrice]
)
def test_an_order_that_is_known_only_at_run_time(function):
    for a in LAYOUTS[:2]:
        for n in 0, 1:
            check_order(lambda a, n: [function(a, n)], a, n)


def test_arrays_of_both_orders_in_a_list():
    check_order(lambda arrays: [a + 1 for a in arrays], LAYOUTS * 3)


def test_a_signature_keeps_the_order():
    scaled = anyjit.njit("(float64[:, :, :],)")(lambda a: a * 2)
    assert [order_of(scaled(a)) for a in LAYOUTS] == [order_of(a * 2) for a in LAYOUTS]


def test_a_store_through_a_reshaped_result_arrives(mode):
    def darken(planes):
        image = planes.transpose(1, 2, 0) * 2
        image.transpose(2, 0, 1).reshape(-1)[0] = -1
        image.reshape(-1)[1] = -2
        return image, image.strides, image.flags.c_contiguous

    check(darken, BASE, **mode)


def test_an_order_that_does_not_show_is_not_followed():
    def total(a):
        return (a * 2 + 1).sum()

    check(total, LAYOUTS[3])
    assert "allocate" not in njit(total).inspect(LAYOUTS[3], stage="ir")


def test_an_order_that_shows_only_inside_the_function():
    def darken(a):
        image = a * 2 + 1
        image.reshape(-1)[1] = -2
        return image.sum(), (a + 1).strides, (a * 3).flags.c_contiguous

    check(darken, LAYOUTS[3])


def test_numbas_rules_know_only_two_orders():
    assert njit(lambda a: a * 2, promotion="numba")(LAYOUTS[3]).flags.c_contiguous


@pytest.mark.parametrize(
    "function",
    [
        np.sum,
        np.mean,
        np.argmax,
        np.cumsum,
        np.argsort,
        np.sort,
        np.median,
        np.average,
        np.flip,
        np.concatenate,
    ],
)
def test_a_boolean_axis_is_taken_only_where_numpy_takes_it(function):
    check(lambda a, axis: function(a, axis=axis), BASE, True, messages=False)
