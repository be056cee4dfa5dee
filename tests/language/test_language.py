"""Python's statements and expressions mean what they mean in CPython."""

import dataclasses
import math
import traceback
from typing import NamedTuple

import anyjit
import numpy as np
import pytest
from anyjit import njit
from oracle import check, compare

SCALE = 3
TABLE = np.array([5.0, 7.0, 11.0])


def each(function, *calls, **options):
    compiled = njit(function, **options)
    for args in calls:
        compare(compiled, *(args if isinstance(args, tuple) else (args,)))


def test_branches_and_early_returns():
    def classify(x):
        if x < 0:
            return -1
        elif x == 0:
            return None
        elif 0 < x <= 2.5:
            return x, "small"
        return x * 0.5

    each(classify, -3, 0, 2, 2.5, 9, np.float32(3))


def test_loops_with_break_continue_and_else():
    def search(n, stop):
        total = 0
        for i in range(n, -n, -3):
            if i % 2:
                continue
            if i < stop:
                break
            k = 0
            while k < i:
                k += 2
                if k == 8:
                    break
            else:
                total += 100
            total += k
        else:
            total = -total
        return total

    each(search, (0, 0), (20, 5), (20, -100), (7, 3))


def test_ranges_at_the_limits():
    def walk(start, stop, step):
        count = last = 0
        for last in range(start, stop, step):  # noqa: B007
            count += 1
        return count, last

    big = 2**63 - 1
    each(
        walk,
        (0, 10, 3),
        (10, 0, -3),
        (5, 5, 1),
        (0, 5, 0),
        (-big, big, big),
        (big, -big, -big),
        (big - 2, big, 1),
    )


def test_a_name_may_change_its_type():
    def convert(a):
        x = 1
        x = a * x
        x = x.sum()
        x = (x, x > 3)
        return x

    each(convert, np.arange(4), np.ones((2, 2)))


def test_an_unbound_variable_raises():
    def last(n):
        for i in range(n):
            value = i * 2
        return value

    each(last, 0, 3)


def test_a_value_may_be_none_on_some_paths():
    def smallest(a):
        best = None
        for x in a:
            if best is None or x < best:
                best = x
        return best

    each(smallest, np.array([3.0, 1.0, 2.0]), np.empty(0))


def test_tuples():
    def shuffle(t, i):
        a, (b, c), *rest = t
        return t[::-1][0], rest, (a, b) + (c,) * 2, (a, b, c)[i], len(t), b in (1, 2), (a, b) < (a, c)

    each(shuffle, *[((1, (2, 3), 4.5, 6), i) for i in (0, -1, 3)])


def test_boolean_operators_give_an_operand():
    each(lambda a, b: (a or b, a and b, not a, a if b else -a), (0, 3), (2, 0), (2, 5))


def test_defaults_keywords_and_stars():
    def inner(a, /, b=2, *more, c, d=4.5, **named):
        return a, b, more, c, d, len(named)

    def outer(x, y=10, *, z=None):
        return inner(x, c=y), inner(x, 1, 2, 3, d=z, c=0, e=1), inner(*(x, y), **{"c": 1})

    compiled = njit(outer)
    compare(compiled, 1)
    compare(compiled, 1, 2.5)
    compare(compiled, kwargs={"z": 3, "x": 2})
    with pytest.raises(TypeError, match="missing a required argument"):
        compiled()


def test_calls_closures_and_functions_as_arguments():
    offset = 0.25

    @njit
    def twice(f, x):
        return f(f(x))

    def helper(x):
        return x * SCALE + offset

    def outer(x, g):
        def inner(y, k=2):
            return y * k + x

        return twice(helper, x), twice(inner, x), twice(lambda v: v - TABLE[1], x), g(x)

    each(outer, (1.5, math.sqrt), (np.float32(2), np.square))


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def halves(a):
    if a.size <= 1:
        return a.copy()
    out = np.empty_like(a)
    out[: a.size - a.size // 2] = halves(a[a.size // 2 :])
    out[a.size - a.size // 2 :] = halves(a[: a.size // 2])
    return out


def is_even(n):
    return True if n == 0 else is_odd(n - 1)


def is_odd(n):
    return False if n == 0 else is_even(n - 1)


def test_recursion():
    each(fibonacci, 0, 15)
    each(halves, np.arange(11.0))
    each(is_even, 7, 10)


def test_runaway_recursion_raises():
    with pytest.raises(RecursionError):
        njit(is_even)(-1)


class Fault(ValueError):
    pass


def test_raise_and_assert():
    def guard(x, a):
        assert x != 1
        assert x != 2, "two"
        if x == 3:
            raise Fault(f"{x!r} is bad for {a.shape}: {a[0]:.2f}, {x=}", x)
        if x == 4:
            raise KeyError
        return x

    # Pytest rewrites the asserts in this file, and with them their messages.
    compiled = njit(guard)
    for x in (0, 3, 4):
        compare(compiled, x, np.ones(2))
    for x, args in ((1, ()), (2, ("two",))):
        with pytest.raises(AssertionError) as caught:
            compiled(x, np.ones(2))
        assert caught.value.args == args


def test_a_traceback_shows_the_users_lines():
    def inner(a):
        return a[5]

    def outer(a):
        return inner(a)

    with pytest.raises(IndexError) as caught:
        njit(outer)(np.ones(2))
    frames = traceback.extract_tb(caught.value.__traceback__)[-2:]
    assert [(frame.name, frame.line) for frame in frames] == [
        ("outer", "return inner(a)"),
        ("inner", "return a[5]"),
    ]


def test_try_except_finally():
    def guarded(a, i, d):
        total = 0.0
        for k in range(2):
            try:
                total += a[i + k]
                if d < 0:
                    raise Fault("negative")
                total += 1 / d
            except IndexError:
                total -= 1
                continue
            except ValueError as error:
                print("caught", error)
                break
            else:
                total *= 2
            finally:
                a[0] += 1
        return float(total)

    each(guarded, *[(np.arange(3.0), i, d) for i in (0, 2, 9) for d in (-1, 0, 4)])


def test_print():
    def show(x, a):
        print("x is", x, a[0], a, (1, True), None, sep=", ", end="!\n")
        print(f"{x:>6.1f}|{a.dtype}|")
        print()

    each(show, (1.5, np.arange(3, dtype=np.float32)))


class Point(NamedTuple):
    x: float
    y: float

    def norm(self):
        return math.sqrt(self.x**2 + self.y**2)


@dataclasses.dataclass
class Grid:
    values: np.ndarray
    step: float

    @property
    def length(self):
        return self.values.size * self.step


def test_records_and_strings():
    def measure(point, grid, how):
        grid.values[0] = point.norm()
        return Point(point[1], y=grid.length) if how == "swap" else point

    each(measure, *[(Point(3.0, 4.0), Grid(np.ones(2), 0.5), how) for how in ("swap", "keep")])


def test_iteration_helpers():
    def walk(a, b):
        total = 0.0
        for i, (x, y) in enumerate(zip(a, reversed(b)), 1):
            total += i * x * y
        return total, sum(a), max(a), min(3, len(b)), any(a), [k * k for k in range(3)], round(2.675, 2)

    each(walk, (np.arange(1.0, 5.0), np.arange(3.0)))


def test_an_int_argument_must_fit():
    for big, overflow in (2**63, "wrap"), (2**70, "raise"):
        with pytest.raises(OverflowError):
            njit(lambda x: x, overflow=overflow)(big)
    check(lambda x: x & np.uint64(2**64 - 1), np.uint64(7))


def test_methods_and_the_original():
    class Scaler:
        @staticmethod
        @njit
        def double(x):
            """Doubles."""
            return 2 * x

    assert Scaler().double(4) == Scaler.double.py_func(4) == 8
    assert (Scaler.double.__name__, Scaler.double.__doc__) == ("double", "Doubles.")
    assert anyjit.jit(nopython=True, nogil=True, fastmath=True, cache=False)(lambda x: x + 1)(1) == 2


def narrow_total(a):
    total = 0
    for x in a:
        total += x
    return total


def test_narrowing_is_warned_of_once():
    a = np.full(3, 100, np.uint8)
    with pytest.warns(anyjit.NarrowingWarning, match=r'np.int64\(\), or pass promotion="numba"') as caught:
        compiled = njit(narrow_total)
        assert (compiled(a), compiled(a)) == (44, 44)
    assert [warning.lineno for warning in caught] == [narrow_total.__code__.co_firstlineno + 3]
    with pytest.warns(anyjit.NarrowingWarning, match="float32"):
        compiled = njit(narrow_total)(a.astype(np.float32))
    assert njit(narrow_total, promotion="numba")(a) == 300


def test_lists_grow_and_shrink():
    def primes(limit):
        found, pairs = [], [(0, 0.5)]
        for n in range(2, limit):
            if all(n % prime for prime in found):
                found.append(n)
                pairs += [(n, n / 2)]
        squares = [n * n for n in found if n % 4 == 1]
        stack, total = list(found), 0
        while stack:
            total = 2 * total + stack.pop()
        counts = [0] * limit
        for n in found:
            counts[n // 2] += 1
        counts.insert(1, 9)
        found.reverse()
        return (
            found[1:],
            pairs,
            squares + found,
            total,
            counts,
            7 in found,
            sorted(found),
            np.array(pairs),
            len(found),
        )

    each(primes, 0, 3, 60)


def test_a_list_of_a_constant_length_holds_anything():
    def layers(a, i):
        parts = [a]
        for scale in (2, 3):
            parts.append(parts[-1] * scale)
        parts[1] += 1
        return parts[i], parts.pop(0), len(parts)

    each(layers, (np.ones(2), 1), (np.ones(2), 3))


def renamed(n):
    first = [1]
    second = first
    first.append(n)
    return second


def renamed_an_iteration_earlier(n):
    items, kept = [0], [0]
    for i in range(n):
        items.append(i)
        if i == 0:
            kept = items
    return kept


def returned_by_a_helper(n):
    items = [1]
    other = (lambda a, b: a if n else b)(items, [2])
    items[0] = 5
    return other


def changed_by_a_helper(n):
    items = [1]
    (lambda own: own.append(n))(items)
    return items


def changed_while_looped_over(n):
    items = [n]
    for item in items:
        if item > 0:
            items.append(item - 1)
    return items


@pytest.mark.parametrize(
    "function",
    [
        renamed,
        renamed_an_iteration_earlier,
        returned_by_a_helper,
        changed_by_a_helper,
        changed_while_looped_over,
    ],
)
def test_a_change_to_a_list_reaches_its_other_holders(function):
    check(function, 3)


def deletes(is_bound):
    if is_bound:
        name = 1
    del name


def forgets_the_exception(fails):
    error = None
    try:
        if fails:
            raise ValueError
    except ValueError as error:  # noqa: F841
        pass
    return error


@pytest.mark.parametrize("function", [deletes, forgets_the_exception])
@pytest.mark.parametrize("flag", [False, True])
def test_names_are_unbound_as_in_python(function, flag):
    check(function, flag)


def every_kind_of_parameter(a, b=2, /, c=3, *, d, e=5):
    return a, b, c, d, e


@pytest.mark.parametrize(
    ("args", "kwargs"),
    [
        ((1,), {"d": 4}),
        ((1, 7), {"e": 9, "d": 4.5, "c": 8}),
        ((1, 7, 8), {"d": 4}),
        ((1,), {}),
        ((), {"a": 1, "d": 4}),
        ((1,), {"b": 1, "d": 4}),
        ((1, 2, 3), {"c": 3, "d": 4}),
        ((1, 2, 3, 4), {}),
        ((1, 2, 3, 4, 5), {}),
        ((1,), {"d": 4, "f": 6}),
    ],
)
def test_python_passes_arguments_by_position_and_by_name(args, kwargs):
    check(every_kind_of_parameter, *args, kwargs=kwargs, messages=False)


@pytest.mark.parametrize("empty", [(), "", []])
def test_nothing_has_no_item(empty):
    assert isinstance(check(lambda items, at: items[at], empty, 0), IndexError)


def test_a_bare_raise_raises_what_python_is_handling():
    def again():
        raise

    assert isinstance(check(again), RuntimeError)
    try:
        raise KeyError(3)
    except KeyError as handled:
        assert check(again) is handled


def test_a_lone_surrogate_is_refused_only_in_a_constant():
    check(lambda text: (len(text), text[::-1]), "a\ud800")
    with pytest.raises(anyjit.TypingError, match="surrogate"):
        anyjit.njit(lambda: len("a\ud800"))()
