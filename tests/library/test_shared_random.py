"""`np.random` and `random` are the interpreter's own generators, but for Numba's rules."""

import contextlib
import ctypes
import random
import threading
import types
from concurrent.futures import ThreadPoolExecutor

import anyjit
import numpy as np
import pytest
from anyjit import njit


def from_numpy(count):
    return np.random.normal(), np.random.random(count).sum() * 0, np.random.randint(1000)


def from_python(count):
    total = 0.0
    for _ in range(count):
        total += random.random()
    return random.gauss(0.0, 1.0), total, random.randrange(1000)


@pytest.mark.parametrize(
    ("draw", "seed", "state"),
    [
        (from_numpy, np.random.seed, lambda: [np.asarray(part).tolist() for part in np.random.get_state()]),
        (from_python, random.seed, random.getstate),
    ],
)
def test_both_sides_draw_from_one_stream(draw, seed, state):
    def run(other, seed):
        seed(3)
        counts = [0, 1, 300, 311, 312, 5000, 200_000, *range(305, 315)]
        return [(other(count), other(1), state(), draw(2), other(0), draw(0)) for count in counts]

    expected = run(draw, seed)
    assert run(njit(draw), seed) == expected
    assert run(njit(draw), njit(lambda number: seed(number))) == expected


def test_python_code_that_a_call_runs_draws_in_its_turn():
    drawn = []
    callback = ctypes.CFUNCTYPE(ctypes.c_double)(lambda: random.random())
    stdout = types.SimpleNamespace(write=lambda text: text == "\n" or drawn.append(random.random()))

    def draw():
        first = random.random(), callback(), random.random()
        print("line", end="")
        return first, random.random()

    results = []
    for function in (draw, njit(draw)):
        random.seed(1)
        with contextlib.redirect_stdout(stdout):
            results.append(function()[0])
    assert results[0] == results[1]
    random.seed(1)
    assert drawn[-1] in [random.random() for _ in range(5)][3:]


def test_a_call_that_raises_has_drawn():
    @njit
    def fail():
        raise ValueError(np.random.random())

    np.random.seed(0)
    with pytest.raises(ValueError):
        fail()
    assert np.random.random() == np.random.RandomState(0).random(2)[1]


def test_threads_draw_distinct_numbers():
    generator = np.random.default_rng(0)
    draws = [
        njit(lambda: np.random.random(200_000)),
        njit(lambda: np.array([random.random() for _ in range(200_000)])),
        njit(lambda: generator.random(200_000)),
    ]
    with ThreadPoolExecutor(4) as pool:
        for draw in draws:
            drawn = np.concatenate([task.result() for task in [pool.submit(draw) for _ in range(8)]])
            assert np.unique(drawn).size == drawn.size


@pytest.mark.parametrize("module", [np.random, random])
def test_a_region_is_keyed_by_the_serial_state(module):
    @njit(parallel=True)
    def draw(out):
        for i in anyjit.prange(len(out)):
            out[i] = module.random()
        return out

    def twice(seed):
        module.seed(seed)
        return draw(np.empty(4)).tolist(), draw(np.empty(4)).tolist()

    first, second = twice(1)
    assert twice(1) == (first, second) and first not in (second, twice(2)[0])


def test_another_bit_generator_is_followed_or_refused():
    draw, original = njit(lambda: np.random.random()), np.random.get_bit_generator()
    try:
        np.random.set_bit_generator(np.random.MT19937(5))
        assert draw() == np.random.RandomState(np.random.MT19937(5)).random()
        np.random.set_bit_generator(np.random.PCG64(5))
        with pytest.raises(anyjit.TypingError, match="not MT19937"):
            draw()
    finally:
        np.random.set_bit_generator(original)


def test_numbas_rules_give_each_thread_its_own_state():
    seed = njit(lambda number: np.random.seed(number), promotion="numba")
    draw = njit(lambda: np.random.random(), promotion="numba")
    np.random.seed(1)
    seed(2)
    other = threading.Thread(target=lambda: (seed(3), draw()))
    other.start()
    other.join()
    assert (np.random.random(), draw()) == tuple(np.random.RandomState(each).random() for each in (1, 2))


@pytest.mark.parametrize(
    ("options", "holds"),
    [({}, False), ({"promotion": "numba"}, True), ({"promotion": "numba", "nogil": True}, False)],
)
def test_numbas_rules_hold_the_gil_without_nogil(options, holds):
    address = ctypes.cast(ctypes.pythonapi.PyGILState_Check, ctypes.c_void_p).value
    has_gil = ctypes.CFUNCTYPE(ctypes.c_int)(address)
    assert njit(lambda: has_gil(), **options)() == holds
