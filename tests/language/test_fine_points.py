"""Corners of Python where a compiler could easily give another answer in silence."""

import collections
import dataclasses
import math

import anyjit
import numpy as np
import pytest
from anyjit import njit
from oracle import check


def chain_of(error):
    if error is None:
        return None
    links = chain_of(error.__cause__), chain_of(error.__context__), error.__cause__ is error.__context__
    return type(error), error.args, error.__suppress_context__, links


def from_a_cause(a, i):
    try:
        return a[i]
    except IndexError as error:
        raise KeyError(i) from error


def from_none(a, i):
    try:
        return a[i]
    except IndexError:
        raise KeyError(i) from None


def from_a_class(a, i):
    try:
        raise KeyError(i) from OSError
    finally:
        a[0] = 1


def while_handling(a, i):
    try:
        return a[i] + 1 / (i - 7)
    except (IndexError, ZeroDivisionError):
        return a[i + 1]


def in_finally(a, i):
    try:
        return a[i]
    finally:
        a[2 * i] = 0


def raised_again(a, i):
    try:
        from_a_cause(a, i)
    except KeyError as error:
        print(error.args)
        raise


def stopped_in_an_expression(a, i):
    items = iter(a)
    return sum(next(items) for _ in range(i))


@pytest.mark.parametrize(
    "function",
    [
        from_a_cause,
        from_none,
        from_a_class,
        while_handling,
        in_finally,
        raised_again,
        stopped_in_an_expression,
    ],
)
def test_an_exception_has_its_cause_and_context(function):
    with pytest.raises(Exception) as plain:
        function(np.zeros(3), 5)
    assert chain_of(check(function, np.zeros(3), 5)) == chain_of(plain.value)


@pytest.mark.parametrize("n", [4, 1 << 50, 1 << 62])
def test_a_failure_to_allocate_is_caught(n):
    def attempt(n, log):
        try:
            return np.zeros(n).size + np.empty((2, n)).size
        except MemoryError:
            return -1
        except ValueError:
            return -2
        finally:
            log[0] += 1

    def repeat(n):
        try:
            return len([None] * n) + len([0.0] * n)
        except MemoryError:
            return -1

    check(attempt, n, np.zeros(1))
    check(repeat, n)


def test_a_handler_that_nothing_raises_into_need_not_compile():
    def total(a, n):
        try:
            return np.ones(n).sum() + a.sum()
        except MemoryError:
            return open("log")

    check(total, np.ones(3), 2)


@pytest.mark.parametrize(
    "function",
    [
        lambda items: np.nan in items,
        lambda items: items.count(math.nan),
        lambda items: items.index(items[1]),
        lambda items: items == items[:],
        lambda items: (items[1], 1) == (items[1], 1),
    ],
)
@pytest.mark.parametrize("repeats", [1, 9])
def test_two_nans_that_may_be_one_object_raise(function, repeats):
    check(function, [1.0, 2.0] * repeats)
    with pytest.raises(ValueError, match="NaN among items"):
        njit(function)([1.0, np.nan] * repeats)


def test_nans_that_are_surely_two_objects_differ():
    def compare(a, items):
        return a[0] in items, items[0] * 2 in items, (a[0], 1) == (a[0], 1), 2.0 in items

    check(compare, np.array([np.nan]), [np.nan, 2.0])


@dataclasses.dataclass
class Base:
    x: int

    def __add__(self, other):
        return 1

    def __radd__(self, other):
        return 2

    def __lt__(self, other):
        return 3

    def __gt__(self, other):
        return 4


class Heir(Base):
    pass


class Overrider(Base):
    def __radd__(self, other):
        return 5


Pair = collections.namedtuple("Pair", "a b")


class Ranked(Pair):
    def __gt__(self, other):
        return 6


def test_a_subclasss_reflected_operator_goes_first():
    for other in Base, Heir, Overrider:
        check(lambda a, b: (a + b, b + a, a < b, b < a), Base(1), other(1))
    check(lambda a, b: a < b, Pair(1, 2), Ranked(1, 2))


@pytest.mark.parametrize("n", [-1, 3, 2**21])
def test_a_format_that_fails_for_some_values_raises_where_it_is_written(n):
    def computed(n, a):
        text = f"{a[0]:.{n % 4 - 1}f}"
        a[0] = 1
        return text if n == 0 else None

    def character(n, a):
        text = f"{n:c}"
        a[0] = 1
        return text

    def mixed(n, a):
        text = f"{n if n > 0 else 0.5:d}"
        a[0] = 1
        return text

    for function in computed, character, mixed:
        check(function, n, np.zeros(1))


@pytest.mark.parametrize("x", [1, 1.5, np.float32(1), "text", None, (1, 2)])
def test_a_bad_format_raises_where_it_is_written(x):
    def show(x, a):
        try:
            text = f"{x:d}"
        except ValueError:
            return "no integer"
        a[0] = 1
        return text

    check(show, x, np.zeros(1))


def test_a_lone_surrogate_is_refused():
    with pytest.raises(anyjit.TypingError, match="lone surrogate"):
        njit(lambda: "a\ud800")()
    check(lambda: "\ufffd\ud7ff")


def test_an_expression_sees_what_it_has_added():
    def distinct(items):
        seen, more, members = [], [0], set()
        seen.extend(x for x in items if x not in seen)
        more += (x + len(more) for x in items)
        members.update(x for x in items if x - 1 not in members)
        return seen, more, members

    check(distinct, [1, 2, 1, 3, 2])


def noted(log, x):
    log[0] += 1
    return x


@pytest.mark.parametrize(
    "function",
    [
        lambda log, a: 1 in (noted(log, x) for x in a),
        lambda log, a: list(zip(a[:1], (noted(log, x) for x in a))),
        lambda log, a: any(filter(lambda x: noted(log, x), a)),
        lambda log, a: [log[0] for _ in (noted(log, x) for x in a)],
    ],
)
def test_effects_that_would_come_too_soon_are_refused(function):
    with pytest.raises(anyjit.TypingError, match="sooner than Python"):
        njit(function)(np.zeros(1), np.ones(3))


def test_items_with_no_effects_may_come_sooner():
    check(lambda a: (1 in (x + 1 for x in a), list(zip(a, (x * 2 for x in a)))), np.zeros(3))
    check(lambda log, a: math.fsum(noted(log, x) for x in a), np.zeros(1), np.ones(3))


@pytest.mark.parametrize("lengths", [(3, 3), (3, 5), (5, 3), (0, 2), (12, 14)])
def test_a_strict_zip_raises_after_its_last_row(lengths):
    def copy(a, b, out, stop):
        for at, (x, y) in enumerate(zip(a, b, strict=True)):
            if at == stop:
                break
            out[at] = x + y

    for make in np.ones, lambda n: [1.0] * n:
        for stop in 1, 99:
            check(copy, *map(make, lengths), np.zeros(14), stop)


def test_a_returned_iterator_is_one():
    pairs, doubles = njit(lambda t, a: (zip(t, t), (2 * x for x in a)))((1, 2), np.ones(2))
    assert (next(pairs), list(pairs), list(pairs), list(doubles)) == ((1, 1), [(2, 2)], [], [2, 2])


def each_key(table):
    yield from table


def each_pair(table):
    for at, (key, _) in enumerate(table.items()):
        yield key + at


@pytest.mark.parametrize("generator", [each_key, each_pair])
def test_a_dict_that_grows_under_a_stopped_generator_raises(generator):
    def grow(table):
        for key in generator(table):
            table[key % 3 + 10] = 0

    check(grow, {1: 1, 2: 2})
    table = {1: 1, 2: 2}
    keys = njit(generator)(table)
    next(keys)
    table[3] = 3
    with pytest.raises(RuntimeError, match="changed size"):
        next(keys)


def test_a_loop_over_a_record_sees_a_store_to_a_later_field():
    def total(records):
        found = 0.0
        for field in records[0]:
            records[0]["b"] = 5
            found += field
        return found

    check(total, np.ones(1, [("a", float), ("b", float)]))


def test_a_writable_array_beside_a_read_only_one_comes_back_as_itself():
    arrays = [np.ones(2) for _ in range(12)]
    arrays[0].flags.writeable = False
    assert njit(lambda arrays, k: arrays[k])(arrays, 1) is arrays[1]


def test_indices_of_a_triangle_that_is_too_big():
    check(lambda n: np.triu_indices(n), 2**62)


def test_an_unordered_scatter_says_that_it_stays_on_the_host(opencl):
    with pytest.raises(anyjit.OffloadError):
        njit(lambda a, at: np.multiply.at(a, at, 2.0))(np.ones(3), np.array([0, 0]))
