"""A member of an `IntEnum` computes as an `int`, and comes back as itself."""

import enum
import math

import anyjit
import numpy as np
import pytest


class Status(enum.IntEnum):
    CONVERGED = 0
    DIVERGED = 1
    STALLED = -7


class Colour(enum.IntEnum):
    RED = 1


def chosen(a, b):
    return a if a > b else b


def constant(a, b):
    return Status.CONVERGED if a else Status.DIVERGED


def carried(a, b):
    state = a
    for i in range(int(a) + 20):
        if i == 5:
            state = b
    return state, None if a else state


def counted(a, b):
    total = a
    for _ in range(int(a) + 20):
        total += b
    return total


def reduced(a, b):
    total = a
    for i in anyjit.prange(5000):
        total += i * b
    return total


def through_a_helper(a, b):
    return chosen(a, b), [b, a][1]


def computed(a, b):
    return a + 0, a * 1, +a, int(a), abs(a), round(a), math.floor(a), a.real, a.value, np.int64(a), sum((a,))


def identical(a, b):
    return a is b, a is not Status.DIVERGED, b is Colour.RED, a == Colour.RED


def as_an_index(a, b):
    return np.arange(10.0)[a] + np.ones(abs(b) + 1).sum()


FUNCTIONS = [chosen, constant, carried, counted, reduced, through_a_helper, computed, identical, as_an_index]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_members_and_plain_ints_come_back_as_pythons_do(function):
    compiled = anyjit.njit(function, parallel=function is reduced)
    for a in Status:
        for b in Status:
            assert repr(compiled(a, b)) == repr(function(a, b))


def test_each_class_and_the_plain_int_get_their_own_code():
    same = anyjit.njit(lambda x: x)
    for value in [Status.DIVERGED, Colour.RED, 1, Status.STALLED]:
        assert same(value) is value


def test_a_signature_takes_a_member_as_its_number():
    assert anyjit.njit("float64(int32)")(lambda x: x / 2)(Status.STALLED) == -3.5
    assert anyjit.vectorize(lambda x, y: x + y)(np.arange(2), Status.STALLED).tolist() == [-7, -6]
    assert anyjit.typeof(Status.STALLED) == anyjit.int64


def test_a_container_holds_members_as_numbers():
    assert anyjit.njit(lambda items: items.pop() + len(items))(list(Status) * 20) == 52
