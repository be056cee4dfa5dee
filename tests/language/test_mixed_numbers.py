"""Where paths meet with different number types, no value changes and each path keeps its own arithmetic."""

import enum
import functools
import itertools
import math

import anyjit
import numpy as np
import pytest
from anyjit import njit
from oracle import check, compare

pytestmark = pytest.mark.filterwarnings("ignore::anyjit.NarrowingWarning")


class Status(enum.IntEnum):
    CONVERGED = 0
    DIVERGED = 3


BIG = 1_700_000_000_123_456_789
PAIRS = [
    (0.1, np.float32(2.5)),
    (BIG, 0.5),
    (np.int64(BIG), math.inf),
    (200, np.uint8(200)),
    (300, np.uint8(7)),
    (0.0, np.float64(0)),
    (0, np.int64(0)),
    (7, 7.0),
    (True, np.True_),
    (True, 2),
    (np.int32(2**31 - 1), np.int64(2**31 - 1)),
    (np.uint64(2**64 - 1), np.int64(-1)),
    (np.float32(0.1), np.int32(2**24 + 1)),
    (1.5, 2j),
    (np.float64(0.1), np.complex64(1 + 1j)),
    (Status.DIVERGED, 0.25),
    (Status.DIVERGED, 4),
]


def uses(x, small):
    return x, x + x, x * 3, x + small, x * 0.1, x == 0.1, bool(x), type(x), isinstance(x, float), abs(x)


def by_statement(c, a, b):
    if c:
        x = a
    else:
        x = b
    return x


def by_expression(c, a, b):
    return a if c else b


def by_returns(c, a, b):
    if c:
        return a
    return b


def by_loop(c, a, b):
    x = b
    for _ in range(c):
        x = a
    return x


def by_while(c, a, b):
    x = b
    while c > 0:
        x, c = a, c - 1
    return x


def by_break(c, a, b):
    for i in range(c):
        if i == 0:
            x = a
            break
    else:
        x = b
    return x


def by_handler(c, a, b):
    try:
        x = a
        1 // c
    except ZeroDivisionError:
        x = b
    return x


def by_tuple(c, a, b):
    return (b, a)[c]


def by_list(c, a, b):
    items = [b]
    for _ in range(c):
        items.append(a)
    return items[-1]


def by_dict(c, a, b):
    return {1: a}.get(c, b)


def by_key(c, a, b):
    return max((b, 0.5), (a, c), key=lambda pair: pair[1])[0]


def by_recursion(c, a, b, depth=3):
    if depth > 0:
        return by_recursion(c, a, b, depth - 1)
    return a if c else b


def both(a, b):
    x = b
    yield x
    x = a
    yield x


def by_generator(c, a, b):
    items = both(a, b)
    if c:
        next(items)
    return next(items)


def by_cell(c, a, b):
    x = b

    def change():
        nonlocal x
        x = a

    if c:
        change()
    return x


def by_none(c, a, b):
    x = None
    if c == 1:
        x = a
    elif c == 0:
        x = b
    return x


JOINS = [by_statement, by_expression, by_returns, by_loop, by_while, by_break, by_handler, by_tuple, by_list]
JOINS += [by_dict, by_key, by_recursion, by_generator, by_cell, by_none]


def used(join, c, a, b):
    x = join(c, a, b)
    print(x)
    return uses(x, np.float32(0.1))


@pytest.mark.parametrize("join", JOINS)
def test_each_way_of_meeting_keeps_both_types(join):
    compiled = njit(used, cache=False)
    for (a, b), c in itertools.product(PAIRS[:4] + PAIRS[-2:], (0, 1)):
        compare(compiled, join, c, a, b, wider=True)


def real(x):
    return x if isinstance(x, bool) else x.real


OPERATIONS = {
    "arithmetic": lambda x: uses(x, np.uint8(100)),
    "division": lambda x: (1 / x, x / 3),
    "floor division": lambda x: (real(x) // 2, 5 % real(x)),
    "order": lambda x: (
        real(x) < 1,
        real(x) >= np.float32(0.1),
        real(x) > BIG - 1,
        (real(x) > 0) + (real(x) > 0),
    ),
    "conversion": lambda x: (float(real(x)), complex(x), np.float32(real(x)), math.copysign(1, real(x))),
    "extremes": lambda x: (min(real(x), 1), max(np.float32(0.1), real(x)), min(real(x), np.uint8(9), 8.5)),
    "arrays": lambda x: (
        np.full(2, x),
        np.arange(3, dtype=np.float32) * x,
        np.array([x, x]),
        np.arange(2) + x,
    ),
    "text": lambda x: f"{x} {x!r}",
}


@pytest.mark.parametrize("a, b", PAIRS, ids=repr)
@pytest.mark.parametrize("operation", OPERATIONS)
def test_each_path_has_the_arithmetic_of_its_own_type(operation, a, b):
    compiled = njit(lambda use, c, a, b: use(a if c else b), cache=False)
    for c in False, True:
        compare(compiled, OPERATIONS[operation], c, a, b, messages=False)


CONSTANTS = ["0", "1", "-1", "300", "0.0", "-0.0", "0.1", "1e18", "1e300", "math.inf", "True", "2**62"]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("constant", CONSTANTS)
def test_a_constant_meets_an_element(constant, dtype):
    constant = eval(constant)

    def function(c, a, out):
        x = a[0] if c else constant
        print(x, x < a[1], x == a[1], min(x, a[1]), max(a[1], x), x * 0.5, x + 1, -x, x > 0.1, not x)
        out[0] = x
        print(x + a[1], x * a[1])
        a[1] = x
        return 1 / x

    compiled = njit(function, cache=False)
    top = np.iinfo(dtype).max if np.issubdtype(dtype, np.integer) else 0.1
    for c, values in itertools.product((False, True), ([0, 3], [top, top])):
        compare(compiled, c, np.array(values, dtype), np.zeros(1), messages=False)


def earliest(nanoseconds):
    best, at = math.inf, -1
    for i in range(len(nanoseconds)):
        if nanoseconds[i] < best:
            best, at = nanoseconds[i], i
    return at, best


def test_an_int64_is_not_rounded_to_a_float():
    for values in [89, 80, 85], [], [2**63 - 1 - BIG]:
        check(earliest, BIG + np.array(values, np.int64))


def advance(t, longest, stable):
    for limit in stable:
        t += min(longest, limit)
    return t


@pytest.mark.parametrize("limit", [2.0, 0.25])
def test_a_python_float_is_not_narrowed(limit):
    check(advance, 1_700_000_000.0, 0.5, np.full(100, limit, np.float32), wider=True)


def mean(a):
    total = 0
    for x in a:
        total += x
    return total / len(a)


def mean_of_positives(a):
    total, count = 0.0, 0
    for x in a:
        if x > 0:
            total += x
            count += 1
    return total / count


def normalised(a):
    out = np.empty_like(a)
    for i in range(a.shape[0]):
        total = 0.0
        for j in range(a.shape[1]):
            total += a[i, j] * a[i, j]
        norm = np.sqrt(total)
        for j in range(a.shape[1]):
            out[i, j] = a[i, j] / norm
    return out


@pytest.mark.parametrize("dtype", [np.int32, np.float32, np.float64])
def test_a_loop_that_does_not_run_leaves_a_python_number(dtype):
    for values in [], [-1, -2], [1, 2, 4]:
        check(mean, np.array(values, dtype), wider=True, messages=False)
        check(mean_of_positives, np.array(values, dtype), wider=True, messages=False)
        check(normalised, np.array([values, values], dtype))


def aligned(a, gap):
    left = best = 0
    for i in range(len(a)):
        left = max(0, a[i], left - gap)
        if left > best:
            best = left
        print(left, left + left)
    return best * 2, type(best)


@pytest.mark.parametrize("gap", [2, -100, -(2**30)])
def test_integers_of_two_widths_take_turns(gap):
    for dtype in np.int32, np.uint8:
        check(aligned, np.array([0, 5, 0, 0, 0, 127, 0, 0, 0], dtype), gap, messages=False)


def test_and_and_or_give_an_operand():
    compiled = njit(lambda a, b: ((a or b) // 2, (a and b) // 2), cache=False)
    for a in 0, BIG:
        compare(compiled, a, 0.5)


def test_built_in_functions_keep_the_types_of_their_items():
    def function(items, start):
        folded = functools.reduce(lambda a, b: a if a > b else b, items)
        return (
            min(items),
            max(items),
            sum(items),
            sum(items, start),
            sorted(items),
            folded,
            math.prod(items[1:]),
        )

    for items in [BIG, 0.5, 2], [np.float32(0.5), 0.1, 3] * 4, [BIG + 1, BIG, 1.0] + [1] * 9:
        check(function, items, np.float32(1), wider=True)
    check(lambda a: 1 / sum(a), np.zeros(0), messages=False)


def test_many_unions_meet_without_a_blow_up():
    def function(c, a):
        p, q, r, s, t, u, v, w = [a[k] if c >> k & 1 else (0.1, 3)[k % 2] for k in range(8)]
        return p * q + r * s - t * u + v / w, np.array([p, q, r, s, t, u, v, w]), max(p, q, r, s, t, u, v, w)

    compiled, a = njit(function, cache=False), np.arange(1, 9, dtype=np.float32) / 7
    for c in range(0, 256, 5):
        compare(compiled, c, a)
    assert len(compiled.inspect(0, a, stage="ir").splitlines()) < 1500


def test_an_array_may_take_its_dtype_from_a_union():
    def function(c, a):
        b = a * (1 if c else 0.5)
        for _ in range(2):
            b = b // 2 + b[0]
        b[1] = 2.75
        return b, b.sum(), np.zeros(2, b.dtype), [x for x in b]  # noqa: C416

    for c in False, True:
        check(function, c, np.array([BIG // 8, 3, 5]))


def test_a_use_that_only_one_type_lacks_raises_when_it_is_that_type():
    compiled = njit(lambda c, a: (a[0] if c else 0.0).astype(np.int32), cache=False)
    compare(compiled, True, np.array([2.5]))
    with pytest.raises(ValueError, match="turned out to be float"):
        compiled(False, np.array([2.5]))
    with pytest.raises(anyjit.TypingError, match="bitwise"):
        njit(lambda c: (1 if c else 0.5) & 1, cache=False)(True)


def test_a_union_is_an_index_a_bound_and_a_shape():
    def function(c, places, a):
        k = places[0] if c else 1
        a[k] += 1
        return a[k], a[k:], a[:k].sum(), np.zeros((k, k)), list(range(k)), (4, 5, 6)[k], [0] * k

    for c, dtype in itertools.product((False, True), (np.uint8, np.int32, np.int64, np.uint64)):
        check(function, c, np.array([2], dtype), np.arange(4.0))


def test_signed_and_unsigned_python_integers_meet():
    compiled = njit(lambda c, a: [a if c else 2**64 - 1, 5 if c else 2**63], cache=False)
    for c in False, True:
        compare(compiled, c, -5)


def test_a_ufunc_keeps_each_value_or_raises():
    floor = anyjit.vectorize(lambda x: x if x > 1 else 0.1)
    assert floor(np.array([0, 2.5], np.float32)).tolist() == [0.1, 2.5]
    assert anyjit.vectorize(lambda x: x if x > 0 else 0.0)(np.ones(2, np.float32)).dtype == np.float32
    assert floor(np.array([0, 2**53])).tolist() == [0.1, 2**53]
    with pytest.raises(OverflowError, match="float64 cannot hold"):
        floor(np.array([0, 2**53 + 1]))
    halved = anyjit.vectorize(["int64(int64)"])(lambda x: (x if x > 0 else 0.5) // 2)
    assert halved(np.array([BIG, 0])).tolist() == [BIG // 2, 0]


def test_numbas_rules_still_promote():
    assert njit(earliest, promotion="numba", cache=False)(BIG + np.array([9, 0, 5])) == (0, float(BIG))
    grown = njit(lambda n: [1] + [0.5 for _ in range(n)], promotion="numba", cache=False)(1)
    assert [type(item) for item in grown] == [float, float]


def test_a_kernel_and_a_stencil_keep_each_type(opencl):
    @anyjit.kernel
    def halve(a, out):
        i = anyjit.gpu.global_id(0)
        out[i] = (a[i] if a[i] > 0 else 0.5) // 2

    a, out = np.array([BIG, 0, BIG + 2, -1]), np.zeros(4, np.int64)
    halve[4](a, out)
    assert out.tolist() == [BIG // 2, 0, BIG // 2 + 1, 0]
    odd = anyjit.stencil(lambda a: (a[1] if a[1] > 0 else 0.5) % 2)
    assert odd(a).tolist() == [0.5, 1.0, 0.5, 0.0]


def test_a_declared_type_converts_each_member_from_its_own():
    declared = njit("int64(int64, boolean)", cache=False)(lambda x, c: x if c else 0.5)
    assert (declared(BIG, True), declared(BIG, False)) == (BIG, 0)
    doubled = njit(["int64(int64)", "float64(float64)"], cache=False)(lambda x: x * 2)
    caller = njit(lambda x, c: doubled(x if c else 0.25), cache=False)
    assert (caller(BIG, True), caller(BIG, False)) == (2 * BIG, 0.5)

    @njit(locals={"y": anyjit.int64}, cache=False)
    def local(x, c):
        y = x if c else 2.5
        return y

    assert (local(BIG, True), local(BIG, False)) == (BIG, 2)


def test_an_override_sees_the_type_of_each_path(opencl):
    table = anyjit.overlays.MethodTable("mixed", anyjit.overlays.gpu)

    @table.device_override(math.floor, consistent=False)
    def floor(x: np.float32):
        return -1

    @njit(cache=False)
    def floors(a):
        for i in anyjit.prange(len(a)):
            a[i] = math.floor(a[i] if a[i] > 0 else 2.5)
        return a

    with anyjit.device_context(opencl.device, overlay=table):
        assert floors(np.float32([7, 0])).tolist() == [-1, 2]


MASK = 2**64 - 1
FACTOR = 6364136223846793005


def masked_at_times(a, seed):
    h = 0
    for x in a:
        if x & 1:
            h = (h * FACTOR + int(x)) & MASK
    return h, h >> 3


def masked_early_or_late(a, seed):
    h = seed
    for x in a:
        h = (h * FACTOR + 1) & MASK if x & 1 else h * FACTOR + int(x)
    return h & MASK


def masked_after_a_branch(a, seed):
    h = seed * FACTOR * FACTOR if len(a) & 1 else (seed * FACTOR) & MASK
    return (h * 3) & MASK


def signed_or_masked(a, seed):
    h = seed
    for x in a:
        h = (int(x) * FACTOR) & MASK if x & 1 else -int(x)
    other = h if seed > 0 else np.int64(5)
    return h, h < 0, h >> 1, h / 4, [h, 0.5], other, other == h, min(h, 9), {h: 1}


@pytest.mark.parametrize(
    "function", [masked_at_times, masked_early_or_late, masked_after_a_branch, signed_or_masked]
)
def test_a_masked_integer_meets_a_signed_one(function):
    compiled = njit(function, cache=False)
    for count, seed in itertools.product([0, 2, 4, 5, 40], [7, -7]):
        compare(compiled, np.arange(count) * 77, seed)


@pytest.mark.parametrize(
    "values",
    [(-3, np.uint64(5)), (2**64 - 1, np.int64(5)), (2**63, -1), (300, np.uint8(5)), (-1, np.uint32(5))],
)
def test_min_and_max_of_integers_that_no_one_dtype_holds(values):
    @njit(cache=False)
    def extremes(c, a, b):
        x = a if c else b
        return min(x, b), max(x, b), min(a, x), max(a, x), min(x, 9), max(x, 9)

    for c in (True, False):
        compare(extremes, c, *values)


def test_a_masked_integer_that_starts_from_zero_takes_no_flag():
    returned = njit(masked_at_times, cache=False).inspect(np.arange(3), 7, stage="ir").splitlines()[0]
    assert "-> uint64, int64 {" in returned


def test_numpy_takes_a_masked_integer_by_its_value():
    @njit(cache=False)
    def arrays(a):
        first = int(a[0]) & MASK
        items = [int(x) & MASK for x in a]
        either = first if a[1] > 0 else -2
        return (
            np.array(first),
            np.array([first, 3]),
            np.array((either, True)),
            np.array(items),
            np.sort(items),
        )

    for pair in itertools.product([5, -5], repeat=2):
        compare(arrays, np.array(pair))
