"""What a function makes, and hands back in several places, is one object. Equal objects stay apart."""

import dataclasses

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange
from oracle import check, walk


@dataclasses.dataclass
class Cell:
    level: float

    def __add__(self, other):
        return Cell(self.level + other.level)


def places(function, n):
    """For each mutable object in the arguments and the result, the first place that has it."""
    a, cells = np.arange(4.0), [Cell(-1.0) for _ in range(12)]
    found = [item for _, item in walk((a, cells, function(a, cells, n)))]
    found = [item for item in found if isinstance(item, list | dict | Cell | np.ndarray)]
    return [next(at for at, other in enumerate(found) if other is item) for item in found]


def twice(a, cells, n):
    cell, row, table, made, view = Cell(0.0), [n, "x"], {"n": n, "name": "x"}, a * 2, a[1:]
    return cell, row, table, made, view, (view, made, table, row, cell)


def only_equal(a, cells, n):
    made = np.zeros(n)
    return [Cell(0.0), Cell(0.0)], [[n, "x"] for _ in range(3)], made, made[:], made[:], a[1:], a[1:]


def multiplied(a, cells, n):
    return [[0, n]] * 3, [Cell(0.0)] * n, [np.zeros(2)] * n, [a[1:]] * n, [Cell(0.0)] * 2


def copied(a, cells, n):
    row = [n, 1]
    return row, row, row[:], list(row), row.copy(), row + [], row * 1, [*row], sorted(row)


def in_comprehensions(a, cells, n):
    cell, squares = Cell(0.0), [k * k for k in range(n)]
    return [cell for _ in range(n)], [Cell(0.0) for _ in range(n)], [a[:] for _ in range(n)], squares, squares


def grown(a, cells, n):
    found = []
    for k in range(n):
        found.append(k)
    short = [n]
    short.append(1)
    return found, found, short, short


def by_joins(a, cells, n):
    cell, row, made = Cell(0.0), [n, "x"], np.zeros(2)
    others = (cell, row, made, made, a) if n > 1 else (Cell(0.0), [n, "x"], np.zeros(2), made[:], a[:])
    return cell, row, made, others


def whole_or_a_view(a, cells, n):
    return a if n > 1 else a[:]


def by_a_loop(a, cells, n):
    current = previous = Cell(0.0)
    for k in range(n):
        previous = current
        if k != 2:
            current = current + Cell(0.0)
    return previous, current


def stored_in_an_argument(a, cells, n):
    cell = Cell(1.0)
    for k in range(n):
        cells[k] = cell
        cells[-1 - k] = Cell(1.0)
    return cell


def deepest(cell, n):
    return cell if n == 0 else deepest(cell, n - 1)


def by_recursion(a, cells, n):
    cell = Cell(0.0)
    return cell, deepest(cell, n), deepest(Cell(0.0), n)


def runs_of(n):
    for _ in range(2):
        cell = Cell(0.0)
        for _ in range(n):
            yield cell


def by_a_generator(a, cells, n):
    return list(runs_of(n))


@pytest.mark.parametrize(
    "function",
    [
        twice,
        only_equal,
        multiplied,
        copied,
        in_comprehensions,
        grown,
        by_joins,
        whole_or_a_view,
        by_a_loop,
        stored_in_an_argument,
        by_recursion,
        by_a_generator,
    ],
)
def test_the_same_objects_are_one_as_in_python(function):
    compiled = njit(function, cache=False)
    for n in range(5):
        assert places(compiled, n) == places(function, n)
    check(function, np.arange(4.0), [Cell(-1.0) for _ in range(12)], 3)


def test_objects_that_cannot_be_one_take_no_ids():
    @njit(cache=False)
    def step(n):
        place, speed = Cell(0.0), Cell(1.0)
        for _ in range(n):
            speed = speed + place
            place = place + speed
        return place, speed

    assert "new_object_id" not in step.inspect(3, stage="specialise")
    assert "new_object_id" in njit(by_a_loop).inspect(np.ones(1), [], 3, stage="specialise")


def test_regions_may_make_such_objects(mode):
    def sums(m):
        rows = [m[0]]
        total = np.zeros(m.shape[0])
        for i in prange(m.shape[0]):
            row = m[i] if i % 2 else m[0]
            total[i] = row[0] + (Cell(1.0) + Cell(row[1])).level
        return total, rows * m.shape[0]

    check(sums, np.arange(12.0).reshape(4, 3), **mode)


def left_by_a_region(a, cells, n):
    cell, row, table = other, same, again = Cell(0.0), [0, "x"], {"n": 0, "name": "x"}
    out = np.zeros(n)
    for i in prange(n):
        cell, row, table = Cell(a[i]), [i, "x"], {"n": i, "name": "x"}
        other, same, again = cell if i % 2 else Cell(a[i]), row, table
        out[i] = cell.level
    return cell, other, row, same, table, again, out


def test_an_object_that_a_region_makes_is_one():
    compiled = njit(left_by_a_region, cache=False, parallel=True)
    for n in range(5):
        assert places(compiled, n) == places(left_by_a_region, n)


def test_a_device_array_is_one_too(opencl):
    @njit(cache=False)
    def doubled(a):
        made = [a * 2]
        return made, made, made[0]

    first, second, array = doubled(anyjit.to_device(np.arange(4.0)))
    assert first is second and first[0] is array
