"""A call writes back only what it has changed, so that what is stored to its arguments meanwhile is kept.

Each function prints in its middle, and the stream then stores as another thread could.
"""

import contextlib
import types

import numpy as np
import pytest
from anyjit import njit


def run_with_stores_between(function, make, meanwhile):
    outcomes = []
    for each in function, njit(function):
        argument, pending = make(), [meanwhile]
        stream = types.SimpleNamespace(write=lambda _: pending and pending.pop()(argument))  # noqa: B023
        with contextlib.redirect_stdout(stream):
            each(argument)
        outcomes.append(argument)
    return outcomes


def store(items):
    print()
    items[1] = 5.0


def append(items):
    print()
    items.append(5.0)


def store_inside(rows):
    print()
    rows[1][1] = 5.0


def edit_keys(table):
    print()
    del table[1]
    table[7] = 5.0


def edit_members(members):
    print()
    members.remove(1)
    members.add(7)


@pytest.mark.parametrize(
    "function, make, meanwhile",
    [
        (store, lambda: [0.0] * 4, lambda items: items.__setitem__(2, 6.0)),
        (store, lambda: [0.0] * 4, lambda items: items.append(6.0)),
        (append, lambda: [0.0] * 4, lambda items: items.append(6.0)),
        (store, lambda: {0: 0.0, 1: 0.0}, lambda table: table.update({0: 6.0, 9: 6.0})),
        (edit_keys, lambda: {0: 0.0, 1: 0.0, 2: 0.0}, lambda table: (table.pop(0), table.update({2: 6.0}))),
        (edit_members, lambda: {0, 1, 2}, lambda members: members.symmetric_difference_update({0, 9})),
        (store_inside, lambda: [[0.0] * 3, [0.0] * 3], lambda rows: rows[1].__setitem__(2, 6.0)),
    ],
)
def test_other_stores_to_a_container_are_kept(function, make, meanwhile):
    plain, compiled = run_with_stores_between(function, make, meanwhile)
    assert compiled == plain


def test_other_stores_to_an_unaligned_array_are_kept():
    def make():
        return np.zeros(33, np.uint8)[1:].view(np.float64)

    plain, compiled = run_with_stores_between(store, make, lambda a: a.__setitem__(2, 6.0))
    assert compiled.tolist() == plain.tolist() == [0, 5, 6, 0]


def test_an_unaligned_array_comes_back_as_itself():
    pair = (np.zeros(33, np.uint8)[1:].view(np.float64), 1)
    same, (inside,) = njit(lambda pair: (pair, [pair[0]]))(pair)
    assert same is pair and inside is pair[0]
