"""The built-in iterators give what Python's do, which are lazy and go round once, or they are refused."""

import math

import numpy as np
import pytest
from anyjit import TypingError, njit
from oracle import check


def total_of(items):
    """It has a docstring, which is no statement."""
    return sum(items)


def used_once(a):
    pairs = zip(a, a[::-1])
    other_name = pairs
    total = 0.0
    for x, y in other_name:
        total += x * y
    for _ in range(2):
        numbered = enumerate(a)
        for at, x in numbered:
            total += at * x
    squares = (x * x for x in a)
    total += sum(squares)
    kept = list(filter(None, a))
    return total, total_of(x + 1 for x in a), total_of(map(abs, a)), sum(kept), sum(kept)


def stops_before_a_failure(a):
    for inverse in (1 // int(x) for x in a):
        return inverse


def sees_its_own_stores(a):
    at = 0
    for previous in (a[i] for i in range(len(a) - 1)):
        at += 1
        a[at] += previous


def sees_a_changed_variable(a):
    floor, records = -1.0, 0
    for x in (x for x in a if x > floor):
        floor, records = x, records + 1
    else:
        records += 100
    return floor, records


def filters_as_it_goes(a):
    count = 0
    for at in filter(lambda at: a[at] > 0, range(len(a))):
        a[(at + 1) % len(a)] = 0
        count += 1
    for x in filter(None, (0, 1.5, 0, 2)):
        count += x
    for name in (name for name in ("a", "", "bc") if name):
        count += len(name)
    return count


@pytest.mark.parametrize(
    "function",
    [used_once, stops_before_a_failure, sees_its_own_stores, sees_a_changed_variable, filters_as_it_goes],
)
def test_iterators_agree(function):
    check(function, np.array([1.0, 3.0, 0.0, 2.0, 5.0]))


def twice(a):
    pairs = zip(a, a)
    return len(list(pairs)), len(list(pairs))


def in_a_loop(a):
    backwards, total = reversed(a), 0.0
    for _ in range(len(a)):
        total += sum(backwards)
    return total


def mean_of(items):
    return sum(items) / len(list(items))


def twice_in_a_helper(a):
    return mean_of(map(abs, (a[0], a[1])))


def from_a_tuple(a):
    held = (enumerate(a), 1)
    return len(list(held[0])) + len(list(held[0]))


def chosen(a):
    items = map(abs, (a[0], a[1])) if a[0] else map(abs, (a[1], a[0]))
    return sum(items) + sum(items)


def used_late(a):
    scale = 1
    scaled = (x * scale for x in a)
    scale = 2
    return sum(scaled)


def through_an_adapter(a):
    for at, x in enumerate(x for x in a):
        a[at - 1] = x


def with_two_loops(a):
    for x in (x + y for x in a for y in a):
        a[0] = x


def delegates(a):
    yield from (x for x in a)


@pytest.mark.parametrize("function", [twice, in_a_loop, twice_in_a_helper, from_a_tuple, chosen])
def test_a_second_use_is_refused(function):
    with pytest.raises(TypingError, match="more than once"):
        njit(function)(np.ones(3))


@pytest.mark.parametrize("function", [used_late, through_an_adapter, with_two_loops, delegates])
def test_items_that_would_be_computed_early_are_refused(function):
    with pytest.raises(TypingError, match="sooner than Python"):
        list(njit(function)(np.ones(3)))


def test_nan_is_no_key():
    count = njit(lambda a: len({(x, 1) for x in a}))
    assert count(np.array([0.0, 1.0, 0.0])) == 2
    with pytest.raises(ValueError, match="NaN cannot be a key"):
        count(np.array([math.nan, math.nan]))
    with pytest.raises(ValueError, match="NaN cannot be a key"):
        njit(lambda table: len(table))({math.nan: 1, float("nan"): 2})
    check(lambda table, key: key in table, {1.0: 2}, math.nan)
