"""The rules that Python applies around an object's properties and special methods."""

import copy
import dataclasses
import functools
import types

import numpy as np
import pytest
from anyjit import TypingError, njit
from oracle import check


class Gauge:
    def __init__(self, level):
        self.level = level

    @property
    def reading(self):
        if self.level < 0:
            raise AttributeError("no reading")
        return self.level

    def __len__(self):
        return self.level


class Lenient(Gauge):
    def __getattr__(self, name):
        if name.startswith("__") and "array" not in name:
            raise AttributeError(name)
        return 7


@dataclasses.dataclass
class Dial:
    level: int
    reading = Gauge.reading


@dataclasses.dataclass
class LenientDial(Dial):
    __getattr__ = Lenient.__getattr__


@pytest.mark.parametrize("cls", [Gauge, Dial])
def test_a_property_that_raises_attribute_error_is_missing(cls):
    probe = njit(lambda a: (hasattr(a, "reading"), getattr(a, "reading", 9)), cache=False)
    assert [probe(cls(level)) for level in (2, -1)] == [(True, 2), (False, 9)]


@pytest.mark.parametrize("cls", [Lenient, LenientDial])
def test_getattr_answers_for_such_a_property(cls):
    read = njit(lambda a: a.reading, cache=False)
    assert [read(cls(level)) for level in (2, -1)] == [2, 7]


class Positive:
    def __init__(self, x):
        self.x = x

    def __bool__(self):
        return self.x > 0

    def __eq__(self, other):
        return self.x == other.x


class Returning:
    def __init__(self):
        return 1


def test_wrong_results_of_special_methods_are_errors():
    assert isinstance(check(lambda a: len(a), Gauge(-1)), ValueError)
    assert isinstance(check(lambda a: not a, Gauge(-1)), ValueError)
    assert isinstance(check(lambda a: not a, Positive(np.float64(1))), TypeError)
    assert check(lambda a: not a, Positive(1.0)) is False
    with pytest.raises(TypingError, match="returns a value"):
        njit(lambda: Returning() is None)()


def test_an_item_is_found_by_identity_before_equality():
    odd = Positive(np.nan)
    assert check(lambda a, items: (items.index(a), a == a), odd, [Positive(1.0), odd]) == (1, False)


def test_namespaces_are_not_compared_by_identity():
    with pytest.raises(TypingError, match="__eq__"):
        njit(lambda a, b: a == b)(types.SimpleNamespace(x=1), types.SimpleNamespace(x=1))


@dataclasses.dataclass(frozen=True)
class Basket:
    items: list

    @functools.cached_property
    def total(self):
        return sum(self.items)


def total_twice(basket):
    first = basket.total
    basket.items.append(4)
    return first, basket.total


def test_a_dataclass_keeps_a_cached_property():
    basket, compiled = Basket([1]), njit(total_twice, cache=False)
    assert [compiled(basket), compiled(basket), basket.total] == [(1, 1), (1, 1), 1]


@dataclasses.dataclass
class Square:
    side: int

    def __post_init__(self):
        self.area = self.side**2


def test_a_copy_of_a_dataclass_has_the_attributes_that_are_not_fields():
    assert vars(njit(lambda a: copy.deepcopy(a), cache=False)(Square(3))) == {"side": 3, "area": 9}


@dataclasses.dataclass
class Panel:
    main: Dial
    others: list
    named: dict


def test_asdict_and_astuple_convert_the_dataclasses_inside():
    panel = Panel(Dial(1), [Dial(2), Dial(3)], {"spare": (Dial(4), 5)})
    as_dict, as_tuple = check(lambda a: (dataclasses.asdict(a), dataclasses.astuple(a)), panel)
    assert as_dict["main"] == {"level": 1}
    assert as_tuple == ((1,), [(2,), (3,)], {"spare": ((4,), 5)})


class Odd:
    def __float__(self):
        return 1

    def __int__(self):
        return 1.5

    def __str__(self):
        return 3

    def __hash__(self):
        return -1

    def __radd__(self, other):
        return 1

    def __enter__(self):
        pass

    def __exit__(self, cls, exception, traceback):
        print(traceback is None)
        return True


def deleting_a_field(basket):
    del basket.items


@pytest.mark.parametrize(
    ("function", "value"),
    [
        (lambda a: float(a), Odd()),
        (lambda a: int(a), Odd()),
        (lambda a: str(a), Odd()),
        (lambda a: a + a, Odd()),
        (lambda a: len({a}), Dial(1)),
        (deleting_a_field, Basket([1])),
    ],
)
def test_what_python_rejects_is_refused(function, value):
    with pytest.raises(TypingError):
        njit(function)(value)


def dividing_within(manager, n):
    with manager:
        n = 6 // n
    return n, hash(manager)


def test_exit_has_a_traceback_only_after_a_failure():
    assert [check(dividing_within, Odd(), n) for n in (0, 2)] == [(0, -2), (3, -2)]


@dataclasses.dataclass
class Labelled:
    x: int
    y: int = dataclasses.field(default=0, kw_only=True)

    def __rmul__(self, factor):
        return factor


class Prior(Labelled):
    __array_priority__ = 1


def test_a_keyword_only_field_takes_no_positional_argument():
    check(lambda x: dataclasses.replace(Labelled(x, y=2), x=5), 1)
    with pytest.raises(TypingError, match="only by keyword"):
        njit(lambda x: Labelled(x, 2))(1)


def test_a_reflected_method_gets_the_number_that_numpy_gives_it():
    for own in Labelled(1), Prior(1):
        check(lambda x, own: x * own, np.float32(2), own)
