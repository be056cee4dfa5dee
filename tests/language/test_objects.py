"""Functions and enums chosen at run time, `nonlocal`, and what is asked of objects, against CPython."""

import enum
import operator
from collections import namedtuple

import anyjit
import numpy as np
import pytest
from oracle import check

Point = namedtuple("Point", "x y", defaults=[1.5])


class Mode(enum.Enum):
    UP = 1
    DOWN = 2
    STILL = 3


def square(x):
    return x * x


def chosen_function(n):
    function = square if n > 2 else operator.neg
    return function(n), [(square, abs)[i % 2](-i) for i in range(n)], function is square


def changing_mode(n):
    mode, total = Mode.STILL, 0
    for i in range(n):
        total += mode.value + (mode == Mode.UP) + (mode in (Mode.DOWN, Mode.STILL))
        mode = Mode.UP if i % 2 else Mode.DOWN
    return mode, total, mode.name, isinstance(mode, Mode)


def counter(n):
    best = None

    def visit(item):
        nonlocal n, best
        n += item
        if best is None or item > best:
            best = item

    for i in range(n):
        visit(i * 3 % 4)
    return n, best


def questions(n):
    a, point = np.ones(n), Point(n)._replace(x=2.0)
    found = hasattr(a, "shape"), hasattr(n, "shape"), hasattr(point, "y"), getattr(n, "ndim", -1)
    return found, point, isinstance(n, float | int | None), operator.is_(n, None), operator.not_(n)


def strings(n):
    return "ab".upper(), "ab".startswith("a"), "a, b".split(", "), ord("a") + n, "-".join(["a", f"{n}"])


@pytest.mark.parametrize("function", [chosen_function, changing_mode, counter, questions, strings])
@pytest.mark.parametrize("n", [0, 2, 5])
def test_it_behaves_as_in_python(function, n):
    check(function, n)


def test_functions_that_are_chosen_between_must_agree_on_a_result():
    with pytest.raises(anyjit.TypingError, match="on one path"):
        anyjit.njit(lambda n: (str if n else square)(n), cache=False)(1)
