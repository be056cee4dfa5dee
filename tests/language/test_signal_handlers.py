"""A signal's handler sees a running call's stores, and cannot change in silence what the call has read."""

import _thread
import contextlib
import dataclasses
import functools
import json
import math
import signal
import sys
import threading
import time

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange

# A loop that misses its handler ends after this many steps.
STEPS = 10**9


@contextlib.contextmanager
def signalled(handler):
    """Gives an array. Once its first element has been set, the handler runs."""
    marks, is_over = np.zeros(2), threading.Event()

    def send():
        while not is_over.wait(0.001):
            if marks[0]:
                return _thread.interrupt_main(signal.SIGINT)

    before, sender = signal.signal(signal.SIGINT, handler), threading.Thread(target=send)
    sender.start()
    try:
        yield marks
    finally:
        is_over.set()
        sender.join()
        signal.signal(signal.SIGINT, before)


class Job:
    def __init__(self):
        self.stop, self.count, self.rows, self.unused = False, 0, [[1]], 0

    def halt(self, *_):
        self.stop = True

    def __call__(self, *_):
        self.stop = True


@dataclasses.dataclass
class Settings:
    stop: bool = False


JOB, STOP = Job(), False


def until(is_stopped, state, marks, steps):
    x = 0.5
    for _ in range(steps):
        marks[0] = 1
        if is_stopped(state):
            break
        x = math.sin(x)
    marks[1] = 1
    return x


def sleeping_until(is_stopped, state, marks, steps):
    for _ in range(min(steps, 1000)):
        marks[0] = 1
        if is_stopped(state):
            break
        time.sleep(0.01)
    marks[1] = 1


def has_stop(state):
    return state.stop


@pytest.mark.parametrize("loop", [until, sleeping_until])
@pytest.mark.parametrize(
    ("make", "is_stopped", "change", "what"),
    [
        (Job, has_stop, Job.halt, "changed the attribute `stop`"),
        (Settings, has_stop, Job.halt, "changed the attribute `stop`"),
        (
            lambda: {"stop": False},
            lambda state: state["stop"],
            lambda state: state.update(stop=True),
            "changed a dict",
        ),
        (lambda: [0] * 9, lambda state: sum(state) > 0, lambda state: state.append(1), "changed a list"),
        (int, lambda _: JOB.stop, lambda _: JOB.halt(), "changed the attribute `stop`"),
        (int, lambda _: STOP, lambda _: globals().update(STOP=True), "rebound a global"),
    ],
)
def test_a_flag_that_a_loop_would_miss_is_an_error(loop, make, is_stopped, change, what, monkeypatch):
    monkeypatch.setitem(globals(), "STOP", False)
    monkeypatch.setattr(JOB, "stop", False)
    state, compiled = make(), njit(loop, cache=False)
    with (
        signalled(lambda *_: change(state)) as marks,
        pytest.raises(RuntimeError, match=f"handler has {what}"),
    ):
        compiled(is_stopped, state, marks, STEPS)
    assert is_stopped(state)
    assert not marks[1], "the loop has run to its end"


UNTIL = njit(until, cache=False)


@pytest.mark.parametrize("has_profiler", [False, True])
@pytest.mark.parametrize(
    "wrap", [lambda job: job, lambda job: job.halt, lambda job: functools.partial(Job.halt, job)]
)
def test_any_handler_in_python_is_watched_and_no_hook_is_left(wrap, has_profiler):
    if sys.getprofile() or sys.gettrace():
        pytest.skip("the tests are running under a profiler or a tracer")
    job, profiler = Job(), (lambda *_: None) if has_profiler else None
    UNTIL(has_stop, job, np.zeros(2), 1)
    sys.setprofile(profiler)
    try:
        with signalled(wrap(job)) as marks, pytest.raises(RuntimeError, match="handler has changed"):
            UNTIL(has_stop, job, marks, STEPS)
        assert (sys.getprofile(), sys.gettrace()) == (profiler, None)
    finally:
        sys.setprofile(None)


def storing(job, table, marks, is_handled):
    job.count += 7
    job.rows.append([2])
    table[1] = 3
    for i in prange(2):
        for _ in range(STEPS):
            # A clock keeps the loop from taking the array for unchanged.
            time.monotonic()
            marks[i] = 1
            if is_handled[0]:
                break
    job.rows.pop(0)


def storing_and_spinning(job, table, marks):
    job.count += 7
    job.rows.append([2])
    table[1] = 3
    return until(has_stop, job, marks, STEPS)


@pytest.mark.parametrize("parallel", [False, True])
def test_it_sees_the_stores_and_may_change_what_the_call_does_not_use(parallel):
    def outcome_of(function):
        job, table, seen, is_handled = Job(), {0: 0}, [], np.zeros(1)

        def handler(*_):
            seen.append(repr((vars(job), table)))
            job.unused += 1
            is_handled[0] = 1

        with signalled(handler) as marks:
            function(job, table, marks, is_handled)
        return seen, vars(job), table

    assert outcome_of(njit(storing, parallel=parallel, cache=False)) == outcome_of(storing)


def test_what_it_raises_comes_before_a_change_that_it_has_made():
    def outcome_of(function):
        job, table = Job(), {0: 0}

        def handler(*_):
            job.halt()
            raise TimeoutError(repr((vars(job), table)))

        with signalled(handler) as marks, pytest.raises(TimeoutError) as raised:
            function(job, table, marks)
        return str(raised.value), vars(job), table

    assert outcome_of(njit(storing_and_spinning, cache=False)) == outcome_of(storing_and_spinning)


def test_a_fragment_that_has_caught_an_interruption_is_not_run_again():
    def search(n):
        x, found = json.loads("0.5"), 1
        try:
            for _ in range(n):
                x = math.sin(x)
        except KeyboardInterrupt:
            for _ in range(100):
                found *= 3
        return json.dumps((x, found))

    def in_the_fragment(number, frame):
        if frame.f_code.co_name == "search":
            is_raised.set()
            raise KeyboardInterrupt

    def send():
        while not is_raised.wait(0.2):
            _thread.interrupt_main(signal.SIGINT)

    compiled, is_raised = anyjit.jit(search, cache=False), threading.Event()
    with pytest.warns(anyjit.InterpreterWarning):
        assert compiled(3) == search(3)
    compiled(3)
    before, sender = signal.signal(signal.SIGINT, in_the_fragment), threading.Thread(target=send)
    sender.start()
    try:
        with pytest.raises(OverflowError, match="64 bits"):
            compiled(STEPS)
    finally:
        is_raised.set()
        sender.join()
        signal.signal(signal.SIGINT, before)
