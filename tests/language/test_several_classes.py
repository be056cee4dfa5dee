"""Values whose class is one of several, and is known only at run time."""

import copy
import heapq
from dataclasses import dataclass, field

import anyjit
import numpy as np
import pytest
from oracle import check


class Shape:
    sides = 0

    def describe(self):
        return f"{type(self).__name__} of {self.area:.1f}"

    def __lt__(self, other):
        return self.area < other.area


class Square(Shape):
    sides = 4

    def __init__(self, side):
        self.side = side

    @property
    def area(self):
        return self.side**2

    def grow(self, by):
        self.side += by

    def __str__(self):
        return "a square"


class Disc(Shape):
    def __init__(self, radius):
        self.radius = radius

    @property
    def area(self):
        return 3.0 * self.radius**2

    def grow(self, by=1):
        self.radius *= 1 + by

    def __bool__(self):
        return self.radius > 0

    def __repr__(self):
        return "a disc"


def shapes(n):
    return [Square(i) if i % 3 else Disc(i / 2) for i in range(n)]


def grow_all(items):
    for item in items:
        item.grow(2)
    items.append(Disc(1.0))
    return [item.describe() for item in sorted(items)], max(items), sum(item.sides for item in items)


def tell_apart(items):
    found = []
    for item in items:
        match item:
            case Square(side=side):
                found.append(side)
            case _:
                found.append(-item.radius)
        found.append(10 * hasattr(item, "side") + 100 * bool(item) + 1000 * (item is items[1]))
        found.append(getattr(item, "radius", 7) + isinstance(item, Shape) + (type(item) is Disc))
        print(item, f"{item}")
    return found, items.index(items[4]), items[2] in items[3:], [item for item in items if item]


def read_a_side(items, at):
    return items[at].side


def keep_the_best(n):
    best = None
    for item in shapes(n):
        if best is None or best < item:
            best = item
    best.mark = n
    return best, best


def test_each_instance_has_its_own_classs_methods():
    check(grow_all, shapes(20))
    check(lambda n: grow_all(shapes(n)), 7)


def test_the_classes_can_be_told_apart():
    check(tell_apart, shapes(12))


def test_an_attribute_that_only_some_have_raises_for_the_others():
    assert check(read_a_side, shapes(12), 4) == 4
    assert isinstance(check(read_a_side, shapes(12), 3), AttributeError)


@pytest.mark.parametrize("n", [5, 7])
def test_a_variable_holds_either(n):
    check(keep_the_best, n)


@dataclass
class Number:
    value: float

    def at(self, x):
        return self.value


class Variable:
    def at(self, x):
        return x


class Sum:
    def __init__(self, left, right):
        self.left, self.right = left, right

    def at(self, x):
        return self.left.at(x) + self.right.at(x)


class Product(Sum):
    def at(self, x):
        return self.left.at(x) * self.right.at(x)


def polynomial(coefficients):
    tree = Number(coefficients[0])
    for each in coefficients[1:]:
        tree = Sum(Product(tree, Variable()), Number(each))
    return tree


def test_a_tree_of_several_classes():
    coefficients = np.arange(1.0, 7)
    check(lambda c, x: polynomial(c).at(x), coefficients, 1.5)
    check(lambda tree, x: tree.at(x), polynomial(coefficients), 1.5)
    check(polynomial, coefficients)


@dataclass(order=True)
class Arrival:
    time: float
    name: str = field(compare=False)


@dataclass
class Departure:
    time: float


def test_dataclasses_that_are_passed_in_come_back_as_themselves():
    events = [Arrival(i, "a") if i % 2 else Departure(i) for i in range(12)]
    picked = anyjit.njit(lambda events: [each for each in events if each.time > 8], cache=False)(events)
    assert all(own is event for own, event in zip(picked, events[9:], strict=True))


def order_arrivals(times):
    heap = [Arrival(time, str(at)) for at, time in enumerate(times)]
    heapq.heapify(heap)
    return [heapq.heappop(heap).name for _ in times], Arrival(1.0, "a") == Arrival(1.0, "b")


def test_a_dataclass_is_compared_by_the_fields_that_say_so():
    check(order_arrivals, np.array([3.0, 1, 3, 2, 1]))


class Crowd:
    def __init__(self):
        self.members = shapes(10)
        self.weights = {"w": np.ones(3), "name": "crowd"}
        self.never_named = [1, 2]


def copy_and_change(crowd):
    deep, shallow = copy.deepcopy(crowd), copy.copy(crowd)
    deep.members[1].grow(5)
    deep.weights["w"][0] = 9
    shallow.members[2].grow(3)
    shallow.extra = 1
    return deep, shallow


def test_a_copy_has_all_the_attributes():
    check(copy_and_change, Crowd())
    check(lambda: copy_and_change(Crowd()))


@dataclass
class Reading:
    value: float


@pytest.mark.parametrize("held", [np.ones(2), Reading(1.0)])
def test_a_deep_copy_of_what_is_held_twice_raises(held):
    with pytest.raises(ValueError, match="held twice"):
        anyjit.njit(lambda a: copy.deepcopy([a, a]), cache=False)(held)
