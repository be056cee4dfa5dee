"""The oracle itself, given functions that are wrong on purpose."""

import collections
import dataclasses
import types

import numpy as np
import pytest
from oracle import compare


@dataclasses.dataclass
class Body:
    position: np.ndarray
    mass: float


class Plain:
    def __init__(self):
        self.count, self.a = 0, np.zeros(3)


Pair = collections.namedtuple("Pair", "first second")
TABLE = np.zeros(2, [("id", np.int32), ("mass", np.float64)])


def posing_as(plain, wrong):
    """A function that claims to be the compiled form of another."""

    def compiled(*args, **kwargs):
        return wrong(*args, **kwargs)

    compiled.py_func = plain
    return compiled


def nothing(*args, **kwargs):
    return None


def fail(error):
    raise error


def twice(item):
    return item, item


def bumped(a):
    a += 1
    return a


def past_the_view(a):
    a.base[1] = 1


# Each has the right function, a wrong one, and their arguments.
WRONG = {
    "a value": (lambda: 1, lambda: 2),
    "a Python number for NumPy's": (lambda: np.float64(1), lambda: 1.0),
    "an int for a bool": (lambda: True, lambda: 1),
    "a dtype": (lambda: np.ones(1), lambda: np.ones(1, np.float32)),
    "a shape": (lambda: np.ones((1, 2)), lambda: np.ones(2)),
    "minus zero": (lambda: -0.0, lambda: 0.0),
    "minus zero in an array": (lambda: np.array([np.nan, -0.0]), lambda: np.array([np.nan, 0.0])),
    "minus zero in a complex number": (lambda: complex(1, -0.0), lambda: complex(1, 0.0)),
    "minus zero in a field": (
        lambda: np.array([(1, -0.0)], TABLE.dtype),
        lambda: np.array([(1, 0.0)], TABLE.dtype),
    ),
    "minus zero as a key": (lambda: {-0.0: 1}, lambda: {0.0: 1}),
    "the other part of a complex NaN": (lambda: complex(np.nan, 1), lambda: complex(np.nan, 2)),
    "the length of a list": (lambda: [1], lambda: [1, 1]),
    "the order of a dict": (lambda: {1: 2, 3: 4}, lambda: {3: 4, 1: 2}),
    "the type of a dict's value": (lambda: {1: 2.0}, lambda: {1: 2}),
    "the type of a set's item": (lambda: {1.0}, lambda: {1}),
    "the type of a field": (lambda: Body(np.ones(1), 1.0), lambda: Body(np.ones(1), 1)),
    "no exception": (lambda: fail(ValueError()), nothing),
    "another exception": (lambda: fail(ValueError()), lambda: fail(KeyError())),
    "another message": (lambda: fail(ValueError("a")), lambda: fail(ValueError("b"))),
    "a printed line": (lambda: print(1), nothing),
    "an item added to a list": (lambda q: q.append(1), nothing, [0]),
    "an item added to an inner list": (lambda q: q[0].append(1), nothing, ([0],)),
    "an item added to a dict": (lambda d: d.update({1: 2}), nothing, {}),
    "an item taken from a set": (lambda s: s.discard(1), nothing, {1, 2}),
    "a change to a list before a failure": (lambda q: q.clear() or 1 // 0, lambda q: 1 // 0, [1]),
    "a store to an array": (lambda a: a.fill(1), nothing, np.zeros(3)),
    "a store between a view's elements": (nothing, past_the_view, np.zeros(4)[::2]),
    "a store to an array in a list": (lambda q: q[0].fill(1), nothing, [np.zeros(3)]),
    "a store to an array that left its list": (lambda q: q.pop().fill(1), lambda q: q.clear(), [np.zeros(3)]),
    "a store to an array in a dict": (lambda d: d["a"].fill(1), nothing, {"a": np.zeros(3)}),
    "a store to an array in a named tuple": (lambda p: p.second.fill(1), nothing, Pair(1, np.zeros(3))),
    "a store to an array in a dataclass": (lambda b: b.position.fill(1), nothing, Body(np.zeros(3), 1.0)),
    "a store to an array in a namespace": (
        lambda n: n.a.fill(1),
        nothing,
        types.SimpleNamespace(a=np.zeros(3)),
    ),
    "a store to an attribute": (lambda p: setattr(p, "count", 1), nothing, Plain()),
    "a store to a field": (lambda t: t["mass"].fill(1), nothing, TABLE),
    "a draw from a generator": (lambda rng: rng.random() and None, nothing, np.random.default_rng(0)),
    "a copy for a view": (lambda a: a[1:], lambda a: a[1:].copy(), np.zeros(3)),
    "a view for a copy": (lambda a: a.copy(), lambda a: a, np.zeros(3)),
    "a view of equal elements elsewhere": (lambda a: a[1:], lambda a: a[:-1], np.zeros(3)),
    "a view with other steps": (lambda m: m.T, lambda m: m, np.zeros((2, 2))),
    "two arrays for one": (lambda: twice(np.ones(2)), lambda: (np.ones(2), np.ones(2))),
    "a copy put in a list": (lambda q, a: q.append(a), lambda q, a: q.append(a.copy()), [], np.zeros(3)),
    "a copy of a list": (lambda q: q, lambda q: q.copy(), [1]),
    "two lists for one": (lambda: twice([1]), lambda: ([1], [1])),
    "a new array for an update": (bumped, lambda a: bumped(a).copy(), np.zeros(3)),
}


@pytest.mark.parametrize("name", WRONG)
def test_the_oracle_passes_the_right_function_and_fails_the_wrong_one(name):
    right, wrong, *args = WRONG[name]
    compare(posing_as(right, right), *args)
    with pytest.raises(AssertionError):
        compare(posing_as(right, wrong), *args)


def test_a_keyword_argument_is_copied_and_compared():
    out = np.zeros(3)
    with pytest.raises(AssertionError):
        compare(posing_as(lambda out: out.fill(1), nothing), kwargs={"out": out})
    assert not out.any()


def test_views_overlap_in_the_copy_wherever_they_are_kept():
    def store_and_read(settings, body):
        settings["a"][1] = 5
        return body.position[0]

    a = np.zeros(3)
    assert compare(posing_as(store_and_read, store_and_read), {"a": a}, Body(a[1:], 1.0)) == 5


def test_a_tolerance_holds_inside_containers_and_no_further():
    right = posing_as(lambda: {"x": [1.0]}, lambda: {"x": [1.0 + 2**-52]})
    compare(right, ulps=1)
    with pytest.raises(AssertionError):
        compare(posing_as(right.py_func, lambda: {"x": [1.0 + 2**-50]}), ulps=1)


@pytest.mark.parametrize(
    "plain, wider", [(0, np.float32(0)), (0.5, np.float64(0.5)), (np.int32(3), np.int64(3))]
)
def test_a_wider_type_passes_only_when_it_is_allowed(plain, wider):
    function = posing_as(lambda: (plain, 1), lambda: (wider, 1))
    compare(function, wider=True)
    with pytest.raises(AssertionError):
        compare(function)


@pytest.mark.parametrize(
    "plain, wrong",
    [(0.1, np.float32(0.1)), (2**53 + 1, np.float64(2**53)), (0, -0.0), (np.float64(2), 2), (True, 1)],
)
def test_a_wider_type_must_have_the_very_same_value(plain, wrong):
    with pytest.raises(AssertionError):
        compare(posing_as(lambda: plain, lambda: wrong), wider=True)
