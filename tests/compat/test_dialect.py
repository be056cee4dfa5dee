"""`promotion="numba"`, `error_model`, `locals` and `fastmath`. The expected types are Numba 0.68's."""

import operator
import random
import warnings

import anyjit
import numpy as np
import pytest
from anyjit import get_num_threads, get_thread_id, njit, prange, typed

CODES = "?bhilBILfd"
# Here these two have 64 bits on every system.
DTYPES = {code: np.dtype({"l": "int64", "L": "uint64"}.get(code, code)) for code in CODES}
SAMPLES = tuple(dtype.type(1) for dtype in DTYPES.values())


def joined(a, b):
    x = a
    if a != b:
        x = b
    return x


# A word for each left operand, with a letter for each right one.
TYPES = [
    (
        lambda a, b: a + b,
        "llllllllfd llllllllfd llllllllfd lllllllldd lllllllldd "
        "lllllLLLfd lllllLLLdd lllllLLLdd fffddfddfd dddddddddd",
    ),
    (
        lambda a, b: a // b,
        "llllllllfd llllllllfd llllllllfd lllllllldd lllllllldd "
        "lllllLLLfd lllllLLLdd lllllLLLdd fffddfddfd dddddddddd",
    ),
    (
        lambda a, b: a / b,
        "ddddddddfd ddddddddfd ddddddddfd dddddddddd dddddddddd "
        "ddddddddfd dddddddddd dddddddddd fffddfddfd dddddddddd",
    ),
    (
        joined,
        "?bhilBILfd bbhilhldfd hhhilhldfd iiiililddd lllllllddd "
        "BhhilBILfd IllllIILdd LddddLLLdd fffddfddfd dddddddddd",
    ),
    (
        lambda a, b: np.full(1, a) * b,
        "?bhilBILfd bbhilhldfd hhhilhldfd iiiilildfd llllllldfd "
        "BhhilBILfd IllllIILfd LddddLLLfd fffffffffd dddddddddd",
    ),
]


def letters(text):
    return [[DTYPES[letter] for letter in word] for word in text.split()]


@pytest.mark.parametrize(("function", "expected"), TYPES)
def test_pairs_of_numbers_take_numbas_types(function, expected):
    table = njit(
        lambda all: [[function(a, b).dtype for b in all] for a in all], promotion="numba", cache=False
    )
    assert table(SAMPLES) == letters(expected)


def test_pythons_numbers_are_not_weak_and_results_are_pythons():
    @njit(promotion="numba", cache=False)
    def mixed(x, small, a):
        a[:1] += 0.5
        results = (x * 0.5, x + 1, x**2, small + 1, -small, small << 1, max(x, 0.0), a * 0.5, a * 2)
        return [result.dtype for result in results], x, (small - 3) ** -1, len(range(x * 3))

    dtypes, x, power, count = mixed(np.float32(1), np.uint8(2), np.ones(2, np.float32))
    assert dtypes == letters("ddflLLddf")[0]
    assert (type(x), power, count) == (float, -1, 3)


def test_a_number_that_does_not_fit_is_cast():
    @njit(promotion="numba", cache=False)
    def store(out, big):
        out[0], out[1] = big, np.nan
        return out[0], np.uint8(big)

    assert store(np.zeros(2, np.int8), 300) == (44, 44)


def divide(a, b):
    return a / b, a // b, a % b


def test_the_error_model_decides_what_division_by_zero_does():
    assert njit(divide, error_model="numpy", cache=False)(3, 0) == (np.inf, 0, 0)
    assert njit(divide, error_model="numpy", promotion="numba", cache=False)(-3.0, 0.0)[:2] == (
        -np.inf,
        -np.inf,
    )
    with pytest.raises(ZeroDivisionError):
        njit(divide, promotion="numba", cache=False)(np.float64(3), np.float64(0))


def test_locals_fix_the_types_of_variables():
    @njit(locals={"total": anyjit.uint8, "x": anyjit.float32}, promotion="numba", cache=False)
    def wrapped(x):
        total = 0
        for _ in range(300):
            total += 1
        return total, x

    assert wrapped(0.1) == (44, float(np.float32(0.1)))


@pytest.mark.parametrize(
    ("flags", "contracts"),
    [
        (True, True),
        ({"nsz", "arcp", "contract", "afn", "reassoc"}, True),
        ({"reassoc"}, False),
        ({"nnan"}, False),
    ],
)
def test_fastmath_takes_no_freedom_that_is_not_named(flags, contracts):
    code = njit(lambda a, b: a * b + 1.0, fastmath=flags).inspect(1.0, 2.0, stage="llvm")
    assert ("contract" in code) == contracts


def test_each_thread_has_its_own_number():
    @njit(parallel=True, cache=False)
    def owners(n):
        seen, totals = np.empty(n, np.int64), np.zeros(get_num_threads())
        for i in prange(n):
            seen[i] = get_thread_id()
            totals[get_thread_id()] += 1
        return seen, totals.sum(), get_thread_id()

    with warnings.catch_warnings(action="ignore"):
        seen, total, outside = owners(200_000)
    assert (total, outside) == (200_000, 0) and set(seen) <= set(range(get_num_threads()))


@pytest.mark.parametrize(
    ("function", "x", "expected"),
    [
        (lambda x: ~(x > 0), 1, False),
        (lambda x: operator.invert(x > 0), -1, True),
        (lambda x: ~x, np.uint8(1), 254),
        (lambda x: -x, np.uint32(1), 2**32 - 1),
        (lambda x: operator.neg(x) * 2, np.uint8(1), 510),
        (lambda x: operator.add(x, x), np.uint8(200), 400),
        (lambda x: operator.imul(x, x), np.int8(100), 10_000),
    ],
)
def test_operators_and_their_functions_follow_numba(function, x, expected):
    result = njit(function, promotion="numba")(x)
    assert (result, type(result)) == (expected, type(expected))


def test_the_functions_of_division_follow_the_error_model():
    with pytest.raises(ZeroDivisionError):
        njit(lambda x: operator.mod(x, x - x), promotion="numba")(np.int32(1))
    assert njit(lambda x: operator.truediv(x, 0), error_model="numpy")(1.0) == np.inf


def test_sixty_four_random_bits_are_unsigned():
    @njit(promotion="numba")
    def draw(seed):
        random.seed(seed)
        return random.getrandbits(64)

    assert [draw(seed) for seed in range(8)] == [random.Random(seed).getrandbits(64) for seed in range(8)]


def test_a_typed_list_may_not_change_its_length_under_a_loop_but_a_plain_one_may():
    @njit(promotion="numba")
    def grow(items):
        for item in items:
            if item < 3:
                items.append(item + 1)
        return len(items)

    assert grow([0]) == njit(grow.py_func)(typed.List([0])) == 4
    with pytest.raises(RuntimeError, match="mutated during iteration"):
        grow(typed.List([0]))
