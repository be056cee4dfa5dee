"""Compiled code whose arrays another thread changes meanwhile."""

import threading

import numpy as np
import pytest
from anyjit import njit
from oracle import check
from processes import printed_by


def test_indices_that_change_after_their_check_stay_in_range():
    script = """
        import threading, time
        import numpy as np
        from anyjit import njit

        @njit
        def use(way, a, places, values):
            if way == 0:
                return a[places].max()
            if way == 1:
                return np.take(a, places).max()
            if way == 2:
                return np.maximum.reduceat(a, places).max()
            if way == 3:
                return np.repeat(values, places + 1 & 0xFF)[-1]
            if way == 4:
                return np.quantile(a, places).max()
            if way == 5:
                return values[np.flatnonzero(places)].sum() * 0 + 1
            if way == 6:
                a[places] = values
            else:
                np.put(a, places, values)
            return a.max()

        @njit
        def flip(places, rounds):
            for turn in range(rounds):
                places[-64:] = -(10**12) - 1 if turn % 2 else 0
                np.sort(np.ones(2))

        def keep_flipping():
            while True:
                flip(places, 1001)

        a, places, values = np.ones(10), np.zeros(5000, int), np.ones(5000)
        use(0, a, places, values), flip(places, 1)
        threading.Thread(target=keep_flipping, daemon=True).start()
        results = set()
        for way in range(8):
            end = time.monotonic() + 0.1
            while time.monotonic() < end:
                try:
                    results.add(float(use(way, a, places, values)))
                except (IndexError, ValueError):
                    pass
        print(results)
    """
    assert printed_by(script) == "{1.0}"


def by_subscript(a, mask, x):
    a[mask] = x


def in_place(a, mask, x):
    a[mask] += x - a[mask]


def by_ufunc(a, mask, x):
    np.positive(x, out=a, where=mask)


def by_copyto(a, mask, x):
    np.copyto(a, x, where=mask)


MASKED = [by_subscript, in_place, by_ufunc, by_copyto]


@pytest.mark.parametrize("store", MASKED)
def test_masked_stores_leave_other_threads_elements_alone(store):
    store = njit(store, cache=False)

    @njit(cache=False)
    def count_lost(a, mask, own):
        lost = 0
        for turn in range(2000):
            store(a, mask, float(turn))
            lost += np.count_nonzero(a[own::2] != turn)
        return lost

    a, lost = np.zeros(4096), []
    masks = [np.arange(len(a)) % 2 == own for own in range(2)]
    count_lost(a, masks[0], 0)
    threads = [
        threading.Thread(target=lambda own=own: lost.append(count_lost(a, masks[own], own)))
        for own in range(2)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert lost == [0, 0]


@pytest.mark.parametrize("store", MASKED)
def test_masked_stores_are_vectorised(store):
    report = str(njit(store).explain(np.zeros(100), np.ones(100, bool), 1.0))
    assert "vectorised" in report and "not vectorised" not in report, report


@pytest.mark.parametrize("dtype", [np.int8, np.complex128])
def test_a_masked_store_reads_all_of_its_source_first(dtype):
    def shift(a):
        np.copyto(a[1:], a[:-1], where=a[:-1].real % 3 > 0)
        np.negative(a[::-1], out=a, where=a[::-1].real % 2 > 0)
        a[a.real < 0] = 7

    check(shift, np.arange(70).astype(dtype))
