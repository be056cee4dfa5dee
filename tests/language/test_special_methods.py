"""A class's own special methods are followed, or the use is refused. None is passed over."""

import collections
import dataclasses
import enum
import sys
from dataclasses import InitVar, dataclass, field
from typing import NamedTuple

import numpy as np
import pytest
from anyjit import TypingError, njit
from oracle import check, compare


class Vector(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        if not isinstance(other, Vector):
            return NotImplemented
        return Vector(self.x + other.x, self.y + other.y)

    def __mul__(self, factor):
        return Vector(self.x * factor, self.y * factor)

    __rmul__ = __mul__

    def __neg__(self):
        return Vector(-self.x, -self.y)

    def __lt__(self, other):
        return self.y < other.y

    def __contains__(self, number):
        return self.x <= number <= self.y


@dataclass
class Ring:
    items: np.ndarray

    def __len__(self):
        return len(self.items) - 1

    def __getitem__(self, at):
        return self.items[at % len(self.items)]

    def __setitem__(self, at, item):
        self.items[at % len(self.items)] = item

    def __iter__(self):
        return reversed(self.items)

    def __iadd__(self, more):
        self.items[:] += more
        return self


@dataclass
class Tagged:
    key: int
    tag: int = 0

    def __post_init__(self):
        if self.tag < 0:
            raise ValueError("a tag is not negative")

    def __bool__(self):
        return self.key > 0

    def __eq__(self, other):
        return self.key == other.key

    def __hash__(self):
        return self.key


def vectors(a, b):
    total = a
    total += b
    return a + b, a * 2, 3 * b, -a, total, a < b, b > a, 1.5 in a, min(a, b), np.ones(2) * a


def rings(items):
    ring = Ring(items)
    ring[7] = 9.0
    ring += 1.0
    return ring[5], len(ring), [item for item in ring], 1 if Ring(items[:1]) else 2  # noqa: C416


def tags(key, tag):
    a, b = Tagged(key, tag), Tagged(key, 5)
    return a == b, a != b, (a, 1) == (b, 1), a in (b,), not a, bool(Tagged(-key))


def test_operators_are_the_classs_own():
    check(vectors, Vector(1.0, 4.0), Vector(2.0, 3.0))


def test_items_are_the_classs_own():
    check(rings, np.arange(3.0))


@pytest.mark.parametrize("arguments", [(1, 2), (0, 0), (1, -1)])
def test_truth_equality_and_checks_are_the_classs_own(arguments):
    check(tags, *arguments)


@dataclass(eq=False)
class Unique:
    x: int


@dataclass
class Partly:
    x: int
    y: int = field(compare=False)


@dataclass
class Doubled:
    x: int

    def __init__(self, x):
        self.x = 2 * x


@dataclass
class Normalised:
    x: int

    def __post_init__(self):
        self.x = abs(self.x)


@dataclass
class Reordered:
    first: int = field(kw_only=True, default=0)
    second: int = 0


@dataclass
class Scaled:
    x: int
    scale: InitVar[int]


class Shifted(collections.namedtuple("Shifted", "x y")):
    def __new__(cls, x, y):
        return super().__new__(cls, x + 1, y)


class NumberedError(Exception):
    def __init__(self, number):
        super().__init__(f"number {number}")


def test_a_field_that_is_not_compared():
    assert njit(lambda x: (Partly(x, 1) == Partly(x, 2), Partly(x, 1) == Partly(0, 1)))(1) == (True, False)


def caught(x):
    try:
        raise NumberedError(x)
    except NumberedError as error:
        return error.args


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: Unique(x) == Unique(x), "`__eq__` of its own"),
        (lambda x: len({Tagged(x, 1), Tagged(x, 2)}), "`__eq__` of its own"),
        (lambda x: Doubled(x).x, "`__init__` of its own"),
        (lambda x: Reordered(x).second, "`__init__` of its own"),
        (lambda x: Scaled(x, 2).x, "`__init__` of its own"),
        (lambda x: Shifted(x, x).x, "`__new__` of its own"),
        (lambda x: Vector(x, x) + 1, "`\\+` is not supported"),
        (caught, "`__init__` of its own"),
    ],
)
def test_what_cannot_be_followed_is_refused(function, cause):
    with pytest.raises(TypingError, match=cause):
        njit(function)(1)


ORIGIN = Shifted(0, 0)


def test_a_record_that_python_made_is_not_made_again():
    check(lambda shifted, doubled: (shifted, doubled, ORIGIN.x), Shifted(1, 1), Doubled(1))


def test_a_number_with_operators_of_its_own_is_refused():
    class Modular(int):
        def __add__(self, other):
            return Modular((int(self) + other) % 7)

    class Level(enum.IntFlag):
        HIGH = 2

    successor = njit(lambda x: x + 1)
    compare(successor, Level.HIGH)
    with pytest.raises(TypingError, match="`__add__` of its own"):
        successor(Modular(6))


def test_the_cache_knows_of_a_method_that_was_added(monkeypatch):
    box = dataclasses.make_dataclass("Box", ["x"])
    monkeypatch.setattr(sys.modules[__name__], "Box", box, raising=False)

    def truth(x):
        return 1 if Box(x) else 2  # noqa: F821

    assert njit(truth)(0) == 1
    box.__bool__ = Tagged.__bool__
    box.key = property(lambda self: self.x)
    assert njit(truth)(0) == 2


def test_a_post_init_assigns_to_its_fields():
    check(lambda x: Normalised(x).x, 2.0)
