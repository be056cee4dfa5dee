"""Python code that runs during a call sees its stores, and cannot change in silence what it has read."""

import collections
import concurrent.futures
import contextlib
import ctypes
import io
import logging
import random
import threading
import types

import anyjit
import numpy as np
import pytest
from anyjit import njit, objmode, prange, typed
from systems import LIBC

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


COMPARISON = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
QSORT = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, COMPARISON)(("qsort", LIBC))
comparison = COMPARISON(lambda a, b: other.look() or 0)


def by_a_c_function():
    QSORT(np.zeros(2).ctypes, 2, 8, comparison)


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


WAYS = pytest.mark.parametrize(
    "leave", [by_a_block, by_a_log, by_a_stream, by_printing, by_a_callback, by_a_c_function]
)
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
        (lambda state, table: state.rows.append([7]), "a list"),
        (lambda state, table: state.rows[-1].append(0.5), "a list"),
        (lambda state, table: table.update({9: None}), "a dict"),
        (lambda state, table: HISTORY.insert(0, 1.0), "a list"),
    ],
)
def test_so_is_one_to_a_container_that_it_cannot_take_in(change, what, leave):
    with pytest.raises(RuntimeError, match=f"Python code has changed {what}"):
        run(READING, leave, change)


READING, SINK = njit(reading, cache=False), io.StringIO()


def summing(state, table, leave):
    for _ in range(3):
        state.count += sum(state.rows[0]) + table[9]
        leave()


def printing(state, table, leave):
    for _ in range(3):
        leave()
        print(sum(state.rows[0]) + table[9], file=SINK)


def add_to_both(state, table):
    state.rows[0].append(7)
    table[9] += 1


@WAYS
@pytest.mark.parametrize("function", [summing, printing])
def test_the_call_sees_stores_to_containers_of_numbers(function, leave):
    def outcome_of(function):
        start = SINK.tell()
        return run(function, leave, add_to_both), SINK.getvalue()[start:]

    assert outcome_of(njit(function, cache=False)) == outcome_of(function)


def edit(kind, value, items, table, members, queue):
    if kind == 0:
        items.append(value)
    elif kind == 1 and items:
        items.pop(value % len(items))
    elif kind == 2 and items:
        items[value % len(items)] = value
    elif kind == 3:
        table[value] = value + len(items)
    elif kind == 4 and value in table:
        del table[value]
    elif kind == 5:
        members.symmetric_difference_update({value})
    elif kind == 6:
        queue.append(value)
    elif kind == 7:
        queue.appendleft(value)
    elif kind == 8 and queue:
        queue.popleft()
    elif kind == 9 and queue:
        queue[-1] = value


def taking_turns(script, items, table, members, queue):
    totals = []
    for kind, value in script:
        if kind > 9:
            by_a_block()
        edit(kind, value, items, table, members, queue)
        totals.append((sum(items), sum(table), sum(members), sum(queue), len(queue)))
    return totals


@pytest.mark.parametrize("limit", [None, 6])
def test_both_sides_may_edit_containers_of_numbers_in_turn(limit):
    def outcome_of(function, seed):
        draws = random.Random(seed)
        script = [(draws.randrange(13), draws.randrange(8)) for _ in range(80)]
        table = {key: key for key in range(5)}
        shared = [list(range(12)), table, {1, 2}, collections.deque(range(4), limit)]

        def take_turn():
            for _ in range(draws.randrange(3)):
                edit(draws.randrange(10), draws.randrange(8), *shared)
            return repr((shared[0], table, sorted(shared[2]), shared[3]))

        other.seen, other.action = [], take_turn
        return function(script, *shared), take_turn(), other.seen

    compiled = njit(taking_turns, cache=False)
    for seed in range(40):
        assert outcome_of(compiled, seed) == outcome_of(taking_turns, seed)


def looping(items):
    seen = []
    for item in items:
        seen.append(item)
        by_a_block()
    return seen


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: list(range(12)), list.clear),
        (lambda: list(range(12)), lambda items: len(items) < 20 and items.append(7)),
        (lambda: dict.fromkeys(range(12), 0), lambda table: table.update({5: len(other.seen)})),
        (lambda: dict.fromkeys(range(12), 0), dict.popitem),
        (lambda: collections.deque(range(12)), collections.deque.pop),
    ],
)
def test_a_loop_meets_a_change_as_pythons_does(make, change):
    def outcome_of(function):
        items = make()
        other.seen, other.action = [], lambda: change(items)
        try:
            return function(items), items
        except RuntimeError as error:
            return str(error), items

    assert outcome_of(njit(looping, cache=False)) == outcome_of(looping)


def naming(names):
    for i in range(3):
        names.append(f"name {i}")
        by_a_block()
    names.pop()


@pytest.mark.parametrize("make", [list, collections.deque, typed.List])
def test_a_container_of_text_is_seen_and_may_not_change(make):
    compiled = njit(naming, cache=False)

    def outcome_of(function, action):
        names = make(["first"] * 9)
        other.seen, other.action = [], lambda: action(names)
        function(names)
        return other.seen, list(names)

    assert outcome_of(compiled, list) == outcome_of(naming, list)
    with pytest.raises(RuntimeError, match="Python code has changed a"):
        outcome_of(compiled, lambda names: names.append("other"))


def appending(shared, number, convert):
    for i in range(3):
        shared.append(convert(10 * number + i))
        by_a_block()


@pytest.mark.parametrize("make", [list, collections.deque])
@pytest.mark.parametrize("convert", [int, str])
def test_threads_that_append_lose_nothing(make, convert):
    compiled, shared, everyone = njit(appending, cache=False), make([convert(0)] * 9), threading.Barrier(3)
    other.seen, other.action = [], int
    compiled(shared.copy(), 0, convert)
    other.action = lambda: everyone.wait(60)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda number: compiled(shared, number, convert), (1, 2, 3)))
    assert sorted(map(int, shared)) == [0] * 9 + [10, 11, 12, 20, 21, 22, 30, 31, 32]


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


def yielding(names):
    own = [1]
    for i in range(3):
        own.append(i)
        names.append(f"name {i}")
        by_a_block()
        yield sum(own)


def test_it_sees_the_stores_of_a_generator_that_has_a_container_of_its_own():
    def outcome_of(function):
        names = ["first"]
        other.seen, other.action = [], names.copy
        return list(function(names)), other.seen, names

    assert outcome_of(njit(yielding, cache=False)) == outcome_of(yielding)


def remark():
    REMARKED.rows.append("text")


def remarking(state):
    for _ in range(3):
        state.count += 1
        with objmode():
            remark()


def remarking_and_counting(state):
    remarking(state)
    return len(state.rows)


REMARKED = State()


def test_a_container_that_only_python_uses_may_change():
    # The second function of each pair comes from the cache.
    for _ in range(2):
        REMARKED.count, REMARKED.rows = 0, ["first"] * 9
        njit(remarking)(REMARKED)
        assert (REMARKED.count, REMARKED.rows[8:]) == (3, ["first", "text", "text", "text"])
        with pytest.raises(RuntimeError, match="Python code has changed a list"):
            njit(remarking_and_counting)(REMARKED)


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


def in_a_region(state, table, leave):
    total = 0.0
    for _ in range(2):
        state.count += state.scale
        state.rows.append([state.count])
        table[9] += 1
        for _ in prange(8):
            leave()
            for k in range(200_000):
                total += np.sqrt(k + table[9])
    return total


@pytest.fixture
def three_threads():
    before = anyjit.get_num_threads()
    anyjit.set_num_threads(3)
    yield
    anyjit.set_num_threads(before)


@pytest.mark.parametrize("leave", [by_a_block, by_printing, by_a_callback])
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_each_thread_of_a_region_sees_the_stores_and_may_change_nothing(leave, three_threads):
    threads = set()

    def look(state, table):
        threads.add(threading.get_ident())
        # This lets the other threads in.
        threading.Event().wait(0.02)
        return repr((state.count, state.rows, table))

    compiled = njit(in_a_region, parallel=True, cache=False)
    seen = run(compiled, leave, look)
    assert len(threads) > 1
    assert seen == run(in_a_region, leave, look)
    with pytest.raises(RuntimeError, match="Python code has changed a dict"):
        run(compiled, leave, lambda state, table: table.update({9: table[9] + 1}))


def heating(state, table, leave):
    for _ in range(3):
        state.heat = state.heat * 2 + 1
        leave()


@pytest.mark.parametrize("leave", [by_a_block, by_printing, by_a_callback])
def test_it_shares_a_new_array_that_a_kernel_has_filled(leave, opencl):
    def look_and_store(state, table):
        state.heat[0] += 5
        return state.heat.tolist()

    assert run(njit(heating, cache=False), leave, look_and_store) == run(heating, leave, look_and_store)
    assert opencl.kernel_launches == 3
