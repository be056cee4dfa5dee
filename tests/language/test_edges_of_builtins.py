"""Built-in functions whose keys have effects, ranges of nearly all of `int64`, and NaN in tuples."""

import functools
import heapq
import math
import random
import sys

import numpy as np
import pytest
from anyjit import TypingError, njit
from oracle import check
from versions import since_numpy

MOST = sys.maxsize


def loud(x):
    print(x)
    return -abs(x)


@pytest.mark.parametrize("items", [(3,), (3, -1, 2, 1), list(range(-6, 6)), np.array([2.0, -1, 1, np.nan])])
def test_a_key_is_called_once_for_each_item_and_in_order(items):
    check(lambda items: (max(items, key=loud), min(items, key=loud)), items)


@pytest.mark.parametrize("n", [-1, 0, 1, 2, 20])
def test_the_functions_that_sort_call_a_key_as_python_does(n):
    def first(items, n):
        return heapq.nsmallest(n, items, key=loud), heapq.nlargest(n, items, loud), sorted(items, key=loud)

    check(first, list(range(-3, 9)), n)
    check(lambda items: functools.reduce(lambda a, b: loud(a) + b, items), list(range(n, 21)))


def test_a_key_that_draws_leaves_pythons_state():
    def pick(n):
        random.seed(1)
        return max(range(n), key=lambda _: random.random()), random.random()

    check(pick, 50)


def test_keys_of_several_types_are_compared_exactly():
    check(lambda a: min(a, key=lambda x: math.inf if x < 0 else int(x)), np.array([-1, 2**60 + 1, 2**60]))


def first_three(start, stop, step):
    found = []
    for each in range(start, stop, step):
        found.append(each)
        if len(found) == 3:
            break
    return found


LONG = [(MOST, -1, -1), (-MOST - 1, MOST, 2), (-(2**62), 2**62, 1), (MOST, -MOST - 1, -1)]


@pytest.mark.parametrize("bounds", [*LONG, (-MOST, MOST, 3), (MOST, -MOST, 1), (0, MOST, 1)])
def test_a_range_may_have_more_items_than_an_int64_counts(bounds):
    check(first_three, *bounds)
    check(lambda a, b, c: bool(range(a, b, c)), *bounds)
    check(lambda a, b, c: len(range(a, b, c)), *bounds, messages=False)
    for x in 2**62 + 5, 2**62 + 4, -7, MOST, 2**63 + 2:
        check(lambda a, b, c, x: x in range(a, b, c), *bounds, x)


@pytest.mark.parametrize("x", [4.0, 4.5, math.nan, math.inf, np.int8(4), np.float32(304), np.uint64(4), True])
def test_any_number_may_be_in_a_range(x):
    check(lambda x: (x in range(4, 900, 300), x in range(5, 0, -1)), x)


def test_a_loop_counts_down_from_the_largest_int():
    def largest_multiple(k):
        for each in range(MOST, -1, -1):
            if each % k == 0:
                return each
        return -1

    check(largest_multiple, 10)


def test_tuples_with_one_nan_are_not_ordered_in_silence():
    is_less = njit(lambda x, y: (x, 1) < (y, 2), cache=False)
    assert is_less(1.0, 1.0) and not is_less(math.nan, 1.0)
    with pytest.raises(ValueError, match="NaN"):
        is_less(math.nan, math.nan)


def test_a_whole_slice_of_a_tuple_is_that_tuple():
    pair = (1.5, [2])
    assert njit(lambda pair: pair[:], cache=False)(pair) is pair


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.zeros(len(a) > 0),
        lambda a: np.clip(a, 1),
        lambda a: np.array([1, 2], copy=False),
        lambda a: np.argmax(a, (0,)),
        lambda a: max(a[0], 1, default=3),
        lambda a: random.randrange(3, step=2),
        lambda a: print(a[0], sep=1),
        lambda a: math.trunc(a[0] > 0),
        lambda a: np.zeros((len(a) > 0, 2)),
        lambda a: np.arange(None, 5),
        lambda a: a.sum(keepdims=None),
        lambda a: np.array(a, copy="yes"),
        lambda a: np.add.accumulate(a, False),
        lambda a: np.fft.fft(a, True),
        lambda a: np.pad(a, True),
        lambda a: np.bincount([1], minlength=True),
        lambda a: np.linalg.norm(np.array(2.0), 1, 0),
    ],
)
def test_a_call_that_python_rejects_raises(function):
    assert isinstance(check(function, np.ones(3), messages=False), TypeError | ValueError)


@since_numpy("2.3", "this is only deprecated")
@pytest.mark.parametrize(
    "function",
    [
        lambda a: list(range(a[0] > 0)),
        lambda a: (1, 2)[a[0] > 0],
        lambda a: [1, 2] * len(a) * (a[0] > 0),
        lambda a: (1, 2) * np.True_,
        lambda a: a[a[0] > 0 :],
        lambda a: math.factorial(a[0] > 0),
    ],
)
def test_numpys_bool_is_no_integer(function):
    assert isinstance(check(function, np.ones(3), messages=False), TypeError)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: np.array([1, 2], order="Z"),
        lambda a: np.add(a, 1, where=a),
        lambda a: abs(a.shape),
        lambda a: abs(x=1),
        lambda a: round(a[0] > 0),
        lambda a: np.unravel_index(1, (2.0, 2)),
        lambda a: np.random.normal(1j),
        lambda a: np.nan_to_num(a, nan=1j),
        lambda a: np.digitize(a, a + 1j),
    ],
)
def test_a_call_that_python_rejects_is_refused(function):
    with pytest.raises((TypeError, ValueError)):
        function(np.ones(3))
    with pytest.raises(TypingError):
        njit(function, cache=False)(np.ones(3))


@pytest.mark.parametrize("function", [lambda x: complex(x, None), lambda x: math.log(x, None)])
def test_none_is_no_default_of_a_function_in_c(function):
    with pytest.raises(TypeError):
        function(2.0)
    with pytest.raises(TypingError):
        njit(function, cache=False)(2.0)


def test_reverse_is_an_integer_where_python_needs_one():
    compiled = njit(lambda items, reverse: sorted(items, reverse=reverse), cache=False)
    assert compiled([1, 3, 2], 2) == [3, 2, 1]
    if sys.version_info >= (3, 12):
        assert compiled([1, 3, 2], 2.0) == [3, 2, 1]
    else:
        with pytest.raises(TypingError, match="expected an integer"):
            compiled([1, 3, 2], 2.0)


def test_a_boolean_counts_where_numpy_computes_with_it():
    def counts(a, flag):
        return np.tile(a, flag), np.roll(a, flag), np.tri(flag, 2), np.triu(a, flag), np.hanning(flag)

    for flag in True, np.True_:
        check(counts, np.eye(2), flag)
