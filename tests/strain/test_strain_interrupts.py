"""Ctrl-C, in each shape of loop and in each place where one can run."""

import contextlib
import math
import signal
import threading
import time

import numpy as np
import pytest
from anyjit import _core, njit, prange
from anyjit.extending import overload
from systems import press_ctrl_c

# It takes under 0.2 s on an idle machine, and the tests share theirs.
PATIENCE = 2


def seconds_to_interrupt(call):
    sent = []

    def press():
        sent.append(time.monotonic())
        press_ctrl_c()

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


@pytest.mark.parametrize("parallel", [False, True])
def test_a_stencil_that_is_tiled_in_time_stops_with_its_rows_level(parallel):
    @njit(parallel=parallel)
    def count_up(a, b, n):
        for _ in range(n):
            b[1:-1] = np.maximum(a[:-2], a[2:]) + 1
            a[1:-1] = np.maximum(b[:-2], b[2:])

    a, b = np.zeros((2, 4_000_000))
    count_up(a, b, 1)
    assert "tiled in time" in count_up.explain(a, b, 1)
    assert seconds_to_interrupt(lambda: count_up(a, b, 2**40)) < PATIENCE
    assert a[1:-1].min() > 1 and np.ptp(a[1:-1]) <= 1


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


@contextlib.contextmanager
def alarm(handler, seconds, repeats=False, timer="REAL"):
    """The handler gets a signal after so long, which for the "VIRTUAL" timer is time spent computing."""
    if not hasattr(signal, "setitimer"):
        clock = time.monotonic if timer == "REAL" else time.process_time
        yield from alarm_from_a_thread(handler, seconds, repeats, clock)
        return
    number = signal.SIGALRM if timer == "REAL" else signal.SIGVTALRM
    previous, which = signal.signal(number, handler), getattr(signal, f"ITIMER_{timer}")
    signal.setitimer(which, seconds, seconds if repeats else 0)
    try:
        yield
    finally:
        signal.setitimer(which, 0)
        signal.signal(number, previous)


def alarm_from_a_thread(handler, seconds, repeats, clock):
    def watch():
        # Windows' clocks move in steps of 16 ms, and the first may come at once.
        due = clock() + seconds + 0.016
        while not is_over.wait(0.005):
            if clock() > due:
                press_ctrl_c()
                due = clock() + seconds if repeats else math.inf

    is_over, watcher = threading.Event(), threading.Thread(target=watch)
    previous = signal.signal(signal.SIGINT, handler)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
        signal.signal(signal.SIGINT, previous)


def interrupted(call, handler=signal.default_int_handler, repeats=False):
    """What a call gives or raises, if this handler gets a signal meanwhile."""
    with alarm(handler, 0.05, repeats):
        try:
            return call()
        except BaseException as error:
            return error


def in_a_while(a, n):
    done = 0
    try:
        while done < n and math.sin(done) < 2:
            done += 1
            a[1] = done
    finally:
        a[0] = done


def in_a_long_range(a, n):
    done, total = 0, 0.0
    try:
        for i in range(n):
            total += math.sin(i)
            done = a[1] = i + 1
    except ValueError:
        a[1] = -1
    finally:
        a[0] = done
    return total


def count_sweeps(a, n):
    for _ in range(n):
        a[2:] += 1
        a[1] += 1


def in_a_callee(a, n):
    try:
        try:
            count_sweeps(a, n)
        except KeyboardInterrupt:
            a[0] += a[2] - 1
            raise
    finally:
        a[0] += 1


@pytest.mark.parametrize("function", [in_a_while, in_a_long_range, in_a_callee])
def test_finally_runs(function, mode):
    compiled, a = njit(function, **mode), np.zeros(100, np.int64)
    compiled(a.copy(), 0)
    assert type(interrupted(lambda: compiled(a, 10**15))) is KeyboardInterrupt
    assert a[0] == a[1] > 0


class Deadline(Exception):
    pass


@pytest.mark.parametrize(
    "raised, outcome",
    [(KeyboardInterrupt, 1), (Deadline, 2), (TimeoutError, 3), (KeyError, 4), (SystemExit, None)],
)
def test_the_handler_for_the_class_runs(raised, outcome):
    @njit
    def search(n):
        x = 0.5
        try:
            while n > 0:
                x = math.sin(x)
        except KeyboardInterrupt:
            return 1
        except Deadline:
            return 2
        except Exception as error:
            return 3 if isinstance(error, OSError) else 4
        return 0

    def handler(*_):
        raise raised

    assert search(0) == 0
    found = interrupted(lambda: search(1), handler)
    assert found == outcome if outcome else type(found) is raised


def test_after_a_try_has_been_left():
    @njit
    def leave(a, n):
        for _ in range(3):
            try:
                while n > 0:
                    break
                continue
            finally:
                a[0] += 1
        return unbounded(a, n)

    leave(np.zeros(1), 0)
    assert seconds_to_interrupt(lambda: leave(np.zeros(1), 2)) < PATIENCE


def test_a_second_signal_does_not_wait_for_a_region():
    @njit(parallel=True)
    def guarded(a, n):
        try:
            for _ in prange(3):
                while n > 1:
                    pass
        finally:
            a[0] = 1

    errors = [KeyboardInterrupt, KeyboardInterrupt]

    def raise_twice(*_):
        if errors:
            raise errors.pop()

    guarded(np.zeros(1), 0)
    assert type(interrupted(lambda: guarded(np.zeros(1), 2), raise_twice, repeats=True)) is KeyboardInterrupt


def test_a_sweep_inside_a_try_is_still_vectorised():
    @njit(boundscheck=False)
    def scale(a, n):
        try:
            for i in range(n):
                a[i] *= 2
        finally:
            a[0] = 0

    assert "vectorised" in str(scale.explain(np.ones(100), 100))


def test_a_try_inside_a_region_is_still_offloaded(opencl):
    @njit(parallel=True)
    def count(a):
        for i in prange(len(a)):
            try:
                for _ in range(i):
                    a[i] += 1
            finally:
                a[i] += 1

    a = np.zeros(3)
    count(a)
    assert a.tolist() == [1, 2, 3] and opencl.kernel_launches == 1


STOPPED = False
HANDLED = False


def until_stopped(n):
    x = 0.5
    for _ in range(n):
        if STOPPED:
            break
        x = math.sin(x)
    return x


def with_alarm(name, call):
    """Makes a call during which a signal's handler rebinds a global."""
    with alarm(lambda *_: globals().update({name: True}), 0.01, timer="VIRTUAL"):
        return call()


def test_a_handler_that_rebinds_a_global_is_not_missed(monkeypatch):
    monkeypatch.setitem(globals(), "STOPPED", False)
    compiled = njit(until_stopped, cache=False)
    compiled(1)
    assert with_alarm("HANDLED", lambda: compiled(10**7)) < 0.5
    assert HANDLED
    with pytest.raises(RuntimeError, match="rebound a global"):
        with_alarm("STOPPED", lambda: compiled(10**9))
    assert compiled(10**9) == 0.5


def test_a_compile_that_has_moved_to_a_larger_stack(monkeypatch):
    def halve(x):
        return x / 2

    @overload(halve)
    def choose(x):
        if not outcomes:
            outcomes.append(threading.current_thread() is threading.main_thread())
            press_ctrl_c()
            for _ in range(6000):
                time.sleep(0.01)
            outcomes.append("went on")
        return lambda x: x / 2

    monkeypatch.setattr(_core, "has_stack_to_compile", lambda: threading.get_ident() != main)
    compiled, outcomes, main = njit(lambda x: halve(x), cache=False), [], threading.get_ident()
    with pytest.raises(KeyboardInterrupt):
        compiled(3)
    assert (compiled(3), outcomes) == (1.5, [False])
