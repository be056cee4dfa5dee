"""Python code that runs during a call sees its stores, and cannot change in silence what it has read."""

import contextlib
import ctypes
import io
import logging
import types

import numpy as np
import pytest
from anyjit import njit, objmode

# It stands for another module, whose functions the compiler does not look into.
other = types.ModuleType("other")
exec("def look():\n    seen.append(action())", vars(other))


class Handler(logging.Handler):
    def emit(self, record):
        other.look()


class Stream(io.StringIO):
    def write(self, text):
        if text.strip():
            other.look()
        return len(text)


log, STREAM = logging.Logger("during a call"), Stream()
log.addHandler(Handler())
callback = ctypes.CFUNCTYPE(None)(other.look)
STEPS, RATE, HISTORY = 0, 2, [0.5]


def by_a_block():
    with objmode():
        other.look()


def by_a_log():
    log.error("step")


def by_a_stream():
    print("step", file=STREAM)


def by_printing():
    print("step")


def by_a_callback():
    callback()


class State:
    def __init__(self):
        self.count, self.scale, self.rows, self.heat, self.unused = 0, 3, [[1]], np.zeros(2), 0


def stepping(state, table, leave):
    global STEPS
    for i in range(3):
        STEPS += RATE
        HISTORY.append(i / 2)
        state.count += state.scale
        state.rows.append([i])
        state.heat = state.heat + 1
        table[i] = table.pop(i - 1) + 1
        leave()
    state.rows.pop(1)


def counting(state, table, leave):
    for _ in range(3):
        state.count += state.scale
        leave()


def run(function, leave, action):
    global STEPS, RATE
    STEPS, RATE, HISTORY[:] = 0, 2, [0.5]
    state, table = State(), {-1: 0, 9: 9}
    other.seen, other.action = [], lambda: action(state, table)
    with contextlib.redirect_stdout(STREAM):
        function(state, table, leave)
    return other.seen, everything(state, table)


def everything(state, table):
    state.unused += 1
    return repr((vars(state), table, STEPS, HISTORY))


WAYS = pytest.mark.parametrize("leave", [by_a_block, by_a_log, by_a_stream, by_printing, by_a_callback])
COMPILED = {function: njit(function, cache=False) for function in (stepping, counting)}


@WAYS
@pytest.mark.parametrize("function", COMPILED)
def test_it_sees_globals_containers_and_attributes_as_they_are(function, leave):
    assert run(COMPILED[function], leave, everything) == run(function, leave, everything)


@WAYS
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("change", "what"),
    [
        (lambda state, table: setattr(state, "scale", 5), "the attribute `scale`"),
        (lambda state, table: setattr(state, "count", -1), "the attribute `count`"),
        (lambda state, table: globals().update(RATE=7), "a global"),
        (lambda state, table: globals().update(STEPS=-1), "the attribute `STEPS`"),
    ],
)
def test_a_change_to_what_the_call_has_read_is_an_error(change, what, leave):
    with pytest.raises(RuntimeError, match=f"Python code has changed {what}"):
        run(COMPILED[stepping], leave, change)


def reading(state, table, leave):
    for _ in range(3):
        print(state.rows[0][0] + table[9] + HISTORY[0], end="", file=SINK)
        leave()


@WAYS
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("change", "what"),
    [
        (lambda state, table: state.rows[-1].append(7), "a list"),
        (lambda state, table: table.update({9: 0}), "a dict"),
        (lambda state, table: HISTORY.insert(0, 1.0), "a list"),
    ],
)
def test_so_is_one_to_a_container_that_it_only_reads(change, what, leave):
    with pytest.raises(RuntimeError, match=f"Python code has changed {what}"):
        run(READING, leave, change)


READING, SINK = njit(reading, cache=False), io.StringIO()


def editing(items, table, members):
    for i in range(3):
        items[i] = 1.0
        items.append(2.0)
        table[10 + i] = table.pop(i)
        members.add(10 + i)
        members.remove(i)
        by_a_block()


def test_stores_to_other_items_are_kept_beside_the_calls_own():
    def outcome_of(function):
        items, table, members = [0.0] * 9, dict.fromkeys(range(9), 0), set(range(9))

        def edit():
            at = 3 + len(other.seen)
            items[at], table[at], table[20 + at] = 7.0, 7, 7
            del table[at + 3]
            members.symmetric_difference_update({at, 20 + at})
            return list(items), dict(table), set(members)

        other.seen, other.action = [], edit
        function(items, table, members)
        return other.seen, items, table, members

    assert outcome_of(njit(editing, cache=False)) == outcome_of(editing)


def note(state):
    state.unused += 1


def noting(state):
    for _ in range(3):
        state.count += 1
        with objmode():
            note(NOTED)


NOTED = State()


def test_an_attribute_that_only_python_uses_may_change():
    njit(noting, cache=False)(NOTED)
    assert (NOTED.count, NOTED.unused) == (3, 3)
