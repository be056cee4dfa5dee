"""Values that compiled code holds in a simpler form than Python does behave as Python's, or are refused."""

import collections.abc
import dataclasses
import decimal
import enum
import fractions
import functools
import math
import operator
from typing import NamedTuple

import numpy as np
import pytest
from anyjit import TypingError, njit
from oracle import check, compare
from processes import python

agreeing, refused = [], []


def agrees(function):
    agreeing.append(function)
    return function


def is_refused(cause):
    return lambda function: refused.append(pytest.param(function, cause, id=function.__name__))


@agrees
def a_list_changes_while_an_expression_holds_it(n):
    a, b, c = [1, 2, n], [1, 2, 3], [1, n]
    print(c, c.pop())
    return a + [a.pop()], b[b.pop() - 4]


@agrees
def a_returned_list_changes_in_finally(n):
    a = [n]
    try:
        return a
    finally:
        a.append(2)


@agrees
def a_list_changes_under_an_iterator(n):
    a = [1, 2, 3]
    pairs = enumerate(zip(a, a))
    a[0] = n
    return list(pairs)


@agrees
def a_list_changes_under_a_loop_over_an_iterator(n):
    a, b, total = [1, 2], [1, 2], 0
    pairs = enumerate(a)
    for _, x in pairs:
        a[1] = n
        total += x
    for x in b:
        if len(b) < 4:
            b += [x]
    return total, b


@agrees
def a_list_changes_after_it_is_taken(n):
    a, b = [1, 2], [1]

    def count(items=b):
        return len(items)

    a[0], same = n, a
    b.append(n)
    return same, count()


@agrees
def a_loop_over_map_is_lazy(n):
    a = np.arange(1, 3)
    for x in map(lambda at: a[at], (0, 1)):  # noqa: C417
        a[1] += x * n
    return a


def total_if_any(items):
    if items is None:
        return 0
    return sum(items)


@agrees
def an_iterator_is_used_once_on_each_path(n):
    a = np.arange(4)
    first, second, empty = reversed(a), zip(a, a), filter(None, ())
    if empty:
        n += total_if_any(map(abs, a))
    if n > 7:
        n += sum(first)
    else:
        n -= sum(first)
    if n > 7:
        return len(list(second))
    return len(list(second)) + n


@is_refused("more than once")
def an_iterator_is_repeated(n):
    return list(zip(*[map(abs, (1, 2, 3, n))] * 2))


@is_refused("more than once")
def an_iterator_is_used_on_one_path_and_afterwards(n):
    items = reversed((1, 2))
    if n:
        n = sum(items)
    return n + sum(items)


@is_refused("sooner than Python")
def map_is_used_late(n):
    scaled = map(lambda x: x * n, (1, 2))  # noqa: C417
    n = 2
    return sum(scaled)


@is_refused("does not take an iterator")
def an_iterator_is_no_tuple(n):
    return isinstance(reversed((1, n)), tuple)


@agrees
def text_shows_what_was_there(n):
    a, items, table = np.zeros(2), [[1], [2]], {1: 2}
    text, other = f"{a} {items} {(table, n, a.dtype)}", str(a)
    a[0] = table[1] = n
    items[0].append(n)
    return text, other, bool(f"{n}")


@agrees
def text_may_be_empty(n):
    name = "a" if n else ""
    return bool(f"{name}")


@is_refused("view cannot be printed")
def a_view_is_printed(n):
    print({"a": n}.keys())


@is_refused(r"between ndarray\.flags and int")
def a_stand_in_has_the_name_that_users_know(n):
    return np.zeros(1).flags + n


@agrees
def none_on_some_paths(n):
    x, step = None if n else 2, None if n else -1
    a, items, table = np.arange(5), [1], {"a": 1}
    items[0] = table["a"] = x
    asked = type(x) is int, bool(x), str(x), hasattr(x, "real"), operator.eq(x, None)
    return a[:x], a[x:], a[x::step], a[:x:step], a[x:x:-2], list(range(n + 9))[x:], items, table, asked


@agrees
def none_has_no_attributes(n):
    a = None if n else np.zeros(1)
    return a.size


@agrees
def none_as_a_message(n):
    raise ValueError(None if n else 1)


@agrees
def equal_in_another_spelling(n):
    ranges = range(0) == range(n, n), range(0, 3, 2) == range(0, 4, 2), range(n) != range(1)
    return {"a": 1, "b": n} == {"b": 1, "a": 1}, {"a": n} == {"b": n}, ranges


SHADOWED = 5


@agrees
def global_in_an_inner_function(n):
    SHADOWED = n

    def inner():
        global SHADOWED
        return SHADOWED

    return inner(), SHADOWED


@is_refused("two values for `a`")
def a_keyword_twice(n):
    more = {"a": 2}
    return dict(a=n, **more)


class Coded(Exception):
    code = 0

    def __init__(self, code):
        self.code = code


@dataclasses.dataclass
class Fielded(Exception):
    code: int = 0


@is_refused("`__init__` of its own")
def an_attribute_that_an_exception_sets(n):
    try:
        raise Coded(n)
    except Coded as error:
        return error.code


@agrees
def a_dataclass_is_raised(n):
    raise Fielded(n)


@agrees
def finally_raises_its_own_exception(n):
    try:
        raise KeyError(n)
    except KeyError:
        try:
            raise ValueError(n) from print("cause")
        except ():  # noqa: B029
            return
        finally:
            raise


@is_refused("which its `try` assigns")
def a_handler_is_chosen_late(n):
    wanted = ValueError
    try:
        wanted = KeyError
        raise KeyError(n)
    except wanted:
        return 1


@is_refused("depends on its number")
def an_os_error_picks_its_class(n):
    try:
        raise OSError(n, "missing")
    except FileNotFoundError:
        return 1


def first_two(items):
    yield next(items)
    yield next(items)


@agrees
def stop_iteration_cannot_leave_a_generator(n):
    try:
        return sum(first_two(iter(range(n + 1))))
    except StopIteration:
        return -1


class Pair(NamedTuple):
    x: int
    y: int

    def __add__(self, other):
        return Pair(self.x + other.x, self.y + other.y)

    def __lt__(self, other):
        return self.y < other.y

    def __abs__(self):
        return 7

    def __float__(self):
        return 1.5

    def __reversed__(self):
        return iter((9, 9))


@agrees
def functions_that_stand_for_syntax(n):
    pair = Pair(n, 2)
    own = abs(pair), float(pair), list(reversed(pair)), operator.lt(pair, Pair(-1, 3))
    joined = functools.reduce(operator.add, ((1,), (n, 2))), operator.iadd([1], [n]), operator.mul((n,), 2)
    return own, joined, functools.reduce(operator.add, (pair, pair))


@dataclasses.dataclass
class Cell:
    value: int
    root = math.sqrt
    scaled = functools.partialmethod(operator.mul)

    @functools.cached_property
    def following(self):
        return self.value + 1

    def __getattr__(self, name):
        return 5


@agrees
def members_of_a_class(n):
    cell = Cell(n)
    return cell.following, cell.root(4.0), cell is cell


@is_refused("is a partialmethod")
def a_descriptor(n):
    return Cell(n).scaled


@is_refused("`__getattr__` of its own")
def a_missing_attribute(n):
    return getattr(Cell(n), "other", 0)


@is_refused("`is` is not supported")
def records_with_the_same_fields(n):
    return Cell(n) is Cell(n)


class Mode(enum.Enum):
    UP = 0
    DOWN = 1


NUMBER, ZERO, ONE = int | float, fractions.Fraction(0), decimal.Decimal(1)


@agrees
def classes_of_things(n):
    mode = Mode.UP if n else Mode.DOWN
    abstract = [isinstance(each, collections.abc.Sequence) for each in ((n,), [n], n, np.zeros(1))]
    return type(mode) is Mode, bool(mode), abstract, isinstance(n, NUMBER), isinstance(None, NUMBER)


@is_refused("`__bool__` of its own")
def the_truth_of_an_object(n):
    return n if ZERO else 0


@is_refused("`__eq__` of its own")
def an_object_is_compared(n):
    return n == ONE


@pytest.mark.parametrize("function", agreeing)
def test_as_in_python(function):
    compiled = njit(function, cache=False)
    compare(compiled, 0)
    compare(compiled, 1)


@pytest.mark.parametrize(("function", "cause"), refused)
def test_refused(function, cause):
    with pytest.raises(TypingError, match=cause):
        njit(function)(1)


def test_enum_members_as_arguments_even_from_the_cache():
    def described(mode):
        return mode is Mode.UP, mode.value, mode

    for modes in (Mode, reversed(Mode)):
        compiled = njit(described)
        for mode in modes:
            compare(compiled, mode)


@pytest.mark.parametrize("lengths", [(2, 2, 2), (2, 1, 0), (2, 2, 1), (1, 2, 3), (1, 1, 3), (2, 3, 1)])
def test_a_strict_zip(lengths):
    check(lambda a, b, c: [x + y + z for x, y, z in zip(a, b, c, strict=True)], *map(np.arange, lengths))


def test_a_list_too_long_to_count():
    check(lambda n: len([1, 2, 3, 4] * n), 1 << 62)


def test_assertions_follow_the_interpreter():
    program = "import anyjit\ndef f(x):\n    assert x < 0\n    return x\nprint(anyjit.njit(f)(1))"
    assert "AssertionError" in python("-c", program).stderr
    assert python("-O", "-c", program).stdout == "1\n"
