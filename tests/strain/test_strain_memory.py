"""Memory stays flat, is freed with its owner, and running out of it is an exception."""

import contextlib
import gc
import os
import sys
import weakref

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange
from churn import Ledger, churn
from processes import printed_by
from systems import allocated_bytes, anonymous_code_bytes, needs_memory_limit


def bytes_in_use():
    """What `malloc` has given out, and about what Python has."""
    gc.collect()
    return allocated_bytes() + 32 * sys.getallocatedblocks()


def growth(action, times):
    for _ in range(1 + times // 10):
        action()
    before = bytes_in_use()
    for _ in range(times):
        action()
    return bytes_in_use() - before


def test_a_million_calls():
    compiled, a = njit(lambda a, x: (a * x, a[1:], x + 1)), np.ones(5)
    references = sys.getrefcount(a)
    assert growth(lambda: compiled(a, 2.0), 1_000_000) < 50_000
    assert sys.getrefcount(a) == references


def test_calls_with_containers_keywords_and_generators():
    @njit
    def gather(rows, names, scale=1):
        rows.append(rows.pop() * scale)
        return {name: [row + 1 for row in rows] for name in names}

    @njit
    def multiples(a):
        for i in range(10):
            yield a * i

    rows, names = [np.ones(9), np.ones(3)], {1, 2}
    assert growth(lambda: (gather(rows, names, scale=1), next(multiples(rows[0]))), 5000) < 50_000


def test_calls_that_make_keep_and_drop_objects():
    compiled, ledger, totals = njit(churn), Ledger(), anyjit.typed.Dict({0: 0})

    def call():
        with contextlib.suppress(ValueError):
            compiled(ledger, totals, "name")

    assert growth(call, int(os.environ.get("STRAIN_CALLS", "20000"))) < 50_000
    assert ledger.kept.after.after is ledger.kept and ledger.recent[-1] == ledger.calls


def test_a_thousand_calls_that_raise(mode):
    @njit(**mode)
    def fail(a, at):
        held = [np.cumsum(a) + 1, a * 2]
        for i in prange(len(a)):
            a[i] = a[i] * 1.0
        if at < 0:
            raise ValueError("negative", at)
        return (held[0] * held[1])[at]

    a = np.ones(1000)

    def action():
        for at, expected in ((-1, ValueError), (5000, IndexError)):
            with pytest.raises(expected):
                fail(a, at)

    assert growth(action, 500) < 100_000


def test_refused_arguments_are_not_kept():
    class Thing(bytearray):
        pass

    compiled, thing = njit(lambda x: x), Thing()
    with pytest.raises(anyjit.TypingError):
        compiled(thing)
    thing = weakref.ref(thing)
    gc.collect()
    assert thing() is None


def executable_bytes():
    gc.collect()
    return anonymous_code_bytes()


def plain():
    return njit(lambda a: a.sum() + 1, parallel=True)


def recursive():
    @njit
    def down(a):
        return down(a[1:]) + 1 if len(a) else 4

    return down


def with_a_callee_and_a_table():
    table, callee = np.ones(9), njit(lambda x: x + 3)
    return njit(lambda a: callee(table[len(a)]))


def with_a_default_that_leads_back():
    def helper(x):
        return x + 1

    helper.owner = njit(lambda a, f=helper: f(a.sum()))
    return helper.owner


def with_an_override():
    def helper(x):
        return x + 1

    anyjit.overlays.device_override(helper)(lambda x: 1 + x)
    return njit(lambda a: helper(a.sum()))


@pytest.mark.parametrize(
    "make", [plain, recursive, with_a_callee_and_a_table, with_a_default_that_leads_back, with_an_override]
)
def test_code_is_freed_with_its_function(make):
    before, compiled = executable_bytes(), make()
    assert compiled(np.ones(3)) == compiled.py_func(np.ones(3))
    assert executable_bytes() > before
    source, compiled = weakref.ref(compiled.py_func), weakref.ref(compiled)
    assert executable_bytes() == before
    assert (source(), compiled()) == (None, None)


@pytest.mark.parametrize("cache", [True, False])
def test_making_and_dropping_functions(cache):
    a = np.ones(3)
    # llvmlite loses 1.5 kB with each pass builder.
    assert growth(lambda: njit(lambda a: a.sum() + 1, cache=cache)(a), 40) < 40 * (500 if cache else 2500)


def test_results_outlive_their_arguments_and_their_function():
    table = np.arange(5.0)
    compiled, a = njit(lambda a: (a[2:], (a + 1)[::2].T, table[1:], [a[:1]])), np.arange(50_000.0)
    expected = [np.array(part) for part in compiled.py_func(a)]
    results, base = compiled(a), weakref.ref(a)
    del compiled, a
    gc.collect()
    litter = njit(lambda: np.full(50_000, -1.0))()
    assert all(map(np.array_equal, results, expected)) and litter[0] == -1
    assert base() is not None
    del results
    assert base() is None


@pytest.mark.parametrize(
    "function",
    [
        lambda n: np.zeros((n, n)),
        lambda n: np.ones(n * 1000, np.int8),
        lambda n: np.arange(n * 1000),
        lambda n: np.repeat(np.ones(1000), n),
        lambda n: np.sort(np.broadcast_to(1.0, (n * 1000,))),
        lambda n: np.broadcast_to(1.0, (n, 2)) @ np.ones((2, 1000)),
        lambda n: np.bincount(np.array([n * 1000])),
        lambda n: [0] * (n * 1000),
        lambda n: np.ones(-n),
        lambda n: np.pad(np.ones(4), (n - 1) * 32768 + 32767),
        lambda n: np.tile(np.ones(4), (n * 16384, n * 16384)).shape,
        lambda n: np.broadcast_to(np.ones(4), (n * 16384, 4)).size,
        lambda n: np.ones(4).reshape(n * 16384 + 1, 4)[n, 0],
    ],
)
def test_an_impossible_allocation(function):
    with pytest.raises((MemoryError, ValueError)) as expected, np.errstate(over="ignore"):
        function(2**48)
    with pytest.raises(MemoryError if issubclass(expected.type, MemoryError) else ValueError):
        njit(function)(2**48)


@needs_memory_limit
def test_containers_that_grow_until_memory_ends():
    script = """
        import resource
        import numpy as np
        from anyjit import njit

        def numbers(n):
            items = [0]
            for i in range(n):
                items.append(i)
            return len(items)

        def keys(n):
            return len({i: i for i in range(n)})

        def arrays(n):
            return len([np.ones(1 + i % 2) for i in range(n)])

        functions = list(map(njit, [numbers, keys, arrays]))
        print(*(function(3) for function in functions))
        with open("/proc/self/statm") as file:
            limit = int(file.read().split()[0]) * resource.getpagesize() + (60 << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        for function in functions:
            try:
                function(2**40)
            except MemoryError:
                print(function(3))
    """
    assert printed_by(script).split() == ["4", "3", "3"] * 2
