"""A call sees the current globals, cells, defaults and attributes, and may change what they hold."""

import copy
import ctypes
import dataclasses
import pickle
import types

import anyjit
import numpy as np
import pytest
from anyjit import _store, njit, prange

RATE, AXIS, TABLE, ALIAS = 0.5, 0, None, None


@pytest.fixture
def rebind(monkeypatch):
    return lambda **values: [monkeypatch.setitem(globals(), *pair) for pair in values.items()]


@pytest.fixture
def compiles(monkeypatch):
    """The programs that have been compiled or loaded."""
    found, obtain = [], _store.obtain
    monkeypatch.setattr(_store, "obtain", lambda *args: found.append(obtain(*args)) or found[-1])
    return found


def scaled(x):
    return x * RATE


def test_a_sweep_costs_one_more_compile(rebind, compiles):
    f = njit(lambda x: scaled(x) + RATE)
    for rate in [0.5, 0.25, -0.0, 7.0, 0.5, 1e300]:
        rebind(RATE=rate)
        assert f(2.0) == f.py_func(2.0)
    assert len(compiles) == 2


def test_a_global_may_change_its_type_or_go(rebind, monkeypatch):
    f = njit(scaled)
    for rate in [0.5, 3, np.float32(2), 1j, True, False, np.arange(2), np.ones((2, 2))]:
        rebind(RATE=rate)
        assert repr(f(2)) == repr(scaled(2))
    monkeypatch.delitem(globals(), "RATE")
    with pytest.raises(anyjit.TypingError, match="`RATE` is not defined"):
        f(2)


def test_only_the_number_that_must_be_a_constant_stays_one(rebind, compiles):
    f = njit(lambda: (np.ones(2), np.ones((2, 2)))[AXIS].ndim * RATE)
    for axis in (0, 1, 0):
        for rate in (1.0, 2.0, 3.0, 4.0):
            rebind(AXIS=axis, RATE=rate)
            assert f() == (axis + 1) * rate
    assert len(compiles) == 3


def test_helpers_and_built_ins_are_current(rebind, monkeypatch):
    f = njit(lambda x: scaled(abs(x)))
    assert f(-4.0) == 2.0
    monkeypatch.setattr(scaled, "__code__", (lambda x: x + RATE).__code__)
    assert f(-4.0) == 4.5
    rebind(scaled=njit(lambda x: -x))
    assert f(-4.0) == -4.0
    rebind(abs=lambda x: x)
    assert f(-4.0) == 4.0


def test_cells_and_defaults_are_current():
    offset = 1

    def helper(x, step=10, *, scale=1):
        return (x + step + offset) * scale

    f, direct = njit(lambda x: helper(x)), njit(helper)
    for offset, step, scale in [(1, 10, 1), (2, 10, 1), (2, 20, 1), (2, 20, 3), (4, 5, 6)]:
        helper.__defaults__, helper.__kwdefaults__["scale"] = (step,), scale
        assert f(0) == direct(0) == (step + offset) * scale


@dataclasses.dataclass
class Settings:
    rate: float
    limit = 1.0

    def capped(self):
        return min(self.rate, self.limit)


def test_attributes_are_current(monkeypatch):
    module, namespace, settings = types.ModuleType("own"), types.SimpleNamespace(rate=1.0), Settings(5.0)
    module.rate = 1.0
    f = njit(lambda: (module.rate, namespace.rate, settings.capped(), Settings.limit, hasattr(module, "new")))
    changes = [
        (module, "rate", 2.0),
        (namespace, "rate", 3.0),
        (settings, "rate", 0.5),
        (Settings, "limit", 0.25),
        (Settings, "capped", lambda self: -1.0),
        (module, "new", None),
    ]
    for change in changes:
        assert f() == f.py_func()
        monkeypatch.setattr(*change, raising=False)
    assert f() == (2.0, 3.0, -1.0, 0.25, True)


def test_a_property_may_give_a_new_object_each_time():
    class Source:
        count = 0

        @property
        def latest(self):
            return types.SimpleNamespace(count=self.count)

    source = Source()
    f = njit(lambda: source.latest.count)
    for source.count in range(4):
        assert f() == source.count


def test_an_array_is_shared_and_may_be_rebound_or_reshaped(rebind, compiles):
    @njit
    def bump():
        TABLE[0] += 1
        return TABLE

    for table in (np.zeros(2), np.ones(5)):
        rebind(TABLE=table)
        table[0] = 10
        assert bump() is table and table[0] == 11
    assert len(compiles) == 1
    table.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        bump()


def test_an_array_may_overlap_an_argument_or_another_global(rebind):
    @njit(parallel=True)
    def shift(a):
        a[1:] = TABLE[:-1] * 2
        ALIAS[0] = 7
        return TABLE[0]

    table = np.arange(50.0)
    rebind(TABLE=table, ALIAS=table[:])
    assert shift(table) == 7
    assert table[1:].tolist() == (np.arange(49.0) * 2).tolist()


def test_an_unaligned_array_is_current(rebind):
    table = np.zeros(17, np.uint8)[1:].view(np.float64)
    rebind(TABLE=table)
    f = njit(lambda: TABLE.sum())
    for table[0] in (1.0, 2.0):
        assert f() == table[0]


def test_a_list_that_grows_is_not_compiled_for_each_length(rebind, compiles):
    rebind(TABLE=[1.0])
    f = njit(lambda: sum(TABLE))
    for item in range(20):
        assert f() == sum(TABLE)
        TABLE.append(float(item))
    assert len(compiles) == 2


def test_containers_may_be_changed(rebind, compiles):
    log, seen, counts = [], {1}, {"calls": 0}

    def last():
        return log[-1]

    @njit
    def note(x):
        log.append(x)
        seen.add(last())
        counts["calls"] += 1

    for x in range(5):
        note(x)
    assert (log, seen, counts) == ([0, 1, 2, 3, 4], {0, 1, 2, 3, 4}, {"calls": 5})
    assert len(compiles) <= 2
    assert njit(lambda: (1, log))()[1] is log


def test_a_list_may_be_a_global_and_an_argument():
    log = [1]

    def through_the_argument(items):
        items.append(2)
        return len(log)

    def through_the_global(items):
        log.append(3)
        return len(items)

    assert (njit(through_the_argument)(log), njit(through_the_global)(log)) == (2, 3)


MEMO = {0: 0.0}


@njit
def fibonacci(n):
    if n not in MEMO:
        MEMO[n] = fibonacci(n - 1) + fibonacci(n - 2) if n > 1 else RATE * TABLE[0]
    return MEMO[n]


def test_recursion_reaches_globals(rebind):
    for rate in (1.0, 2.0, 3.0):
        rebind(RATE=rate, TABLE=np.ones(1), MEMO={0: 0.0})
        assert fibonacci(50) == 12586269025 * rate and len(MEMO) == 51


def test_every_kind_of_function_sees_a_change(rebind):
    @njit(parallel=True)
    def region(a):
        for i in prange(len(a)):
            a[i] = scaled(a[i])
        return a

    @anyjit.kernel
    def kernel(a):
        a[anyjit.gpu.global_id(0)] *= RATE

    @njit
    def generator():
        while True:
            yield RATE

    ufunc, stencil, steps = anyjit.vectorize(scaled), anyjit.stencil(lambda a: a[AXIS] * RATE), generator()
    pointer = anyjit.cfunc("float64(float64)")(lambda x: scaled(x) + TABLE[0])
    rebind(TABLE=np.zeros(1))
    in_c = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(pointer.address)
    for axis, rate in enumerate([0.5, 2.0, 3.0]):
        rebind(RATE=rate, AXIS=axis, TABLE=np.zeros(1))
        a = np.ones(4)
        kernel[4](a)
        assert [a[0], region(np.ones(4))[0], ufunc(np.ones(4))[0], next(steps), in_c(1.0)] == [rate] * 5
        assert stencil(np.ones(4)).tolist() == [rate] * (4 - axis) + [0] * axis
        TABLE[0] = 1
        assert in_c(0.0) == 1


def test_numbas_rules_read_names_once_and_arrays_at_each_call(rebind):
    rebind(TABLE=np.zeros(1))
    f = njit(lambda: scaled(1.0) + TABLE[0], promotion="numba")
    assert f() == 0.5
    TABLE[0] = 1
    rebind(RATE=9.0, TABLE=None)
    assert f() == 1.5


def test_each_unpickled_copy_has_the_globals_that_it_was_sent_with(rebind, compiles):
    f, sent = njit(lambda: RATE + TABLE[0]), []
    rebind(TABLE=np.zeros(1))
    for rate in range(5):
        rebind(RATE=float(rate))
        TABLE[0] = 10 * rate
        sent.append(pickle.dumps(f))
    assert [each() for each in list(map(pickle.loads, sent))] == [0, 11, 22, 33, 44]
    assert len(compiles) == 2
    assert copy.deepcopy(f) is f
