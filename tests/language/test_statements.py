"""`with`, `match`, `import`, stars, inner recursion, and variables that change their type."""

import contextlib
import dataclasses
import enum

import numpy as np
from anyjit import njit
from oracle import check, compare


def for_each(function, *cases, **options):
    compiled = njit(function, cache=False)
    for args in cases:
        compare(compiled, *args, **options)


class Recorder:
    def __init__(self, suppresses):
        self.events, self.suppresses = [0], suppresses

    def __enter__(self):
        self.events.append(1)
        return 10

    def __exit__(self, cls, exception, traceback):
        self.events.append(2 if cls is None else 3)
        return self.suppresses


def test_with_runs_exit_however_the_block_is_left():
    def guarded(manager, a, n):
        for turn in range(2):
            with manager as base, np.errstate(divide="ignore"):
                if n == 0:
                    break
                if n == 1:
                    continue
                if n == 2:
                    return base
                a[turn] = a[n]
        return -1

    for_each(
        guarded, *[(Recorder(suppresses), np.arange(4), n) for suppresses in (False, True) for n in range(5)]
    )


def test_suppress():
    def look(table, key):
        found = None
        with contextlib.suppress(KeyError):
            found = 1 // table[key]
        return found

    for_each(look, *[({1: 1, 2: 0}, key) for key in (1, 2, 3)])


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


@dataclasses.dataclass
class Circle:
    radius: float


def describe(x):
    match x:
        case None:
            return "nothing"
        case True:
            return "true"
        case 0 | 1:
            return "bit"
        case int(n) if n < 0:
            return -n
        case "stop" | Colour.RED:
            return "halt"
        case (0, y):
            return y
        case [first, *rest]:
            return first, rest
        case {"kind": "box", "side": side}:
            return side**2
        case Circle(radius=0):
            return "dot"
        case Circle(r) as whole:
            return r + whole.radius
        case _:
            return "other"


def test_match():
    subjects = [
        None,
        True,
        False,
        1,
        -3,
        5,
        1.0,
        "stop",
        "go",
        Colour.RED,
        Colour.BLUE,
        (0, 2),
        (1, 2),
        (1, 2, 3),
        (),
    ]
    subjects += [list(range(12)), {"kind": "box", "side": 2}, {"kind": "ball"}, Circle(0), Circle(1.5)]
    for_each(describe, *[(subject,) for subject in subjects])


def test_import():
    def area(r):
        import math
        from math import pi as half_turn

        import numpy.linalg as la

        try:
            import there_is_no_such_module  # noqa: F401
        except ImportError:
            r += 1
        return math.sqrt(r) * half_turn + la.norm(np.ones(4))

    check(area, 3.0)


def test_stars_on_items_of_any_number():
    def line(x, slope, offset=0.0):
        return slope * x + offset

    def unpack(a):
        first, *middle, last = a
        return first, middle, last, [0.5, *a], {**{"a": 1, "b": 2}, "a": last}

    for_each(lambda theta: line(2.0, *theta), *[(np.arange(1.0, n),) for n in range(1, 5)], messages=False)
    for_each(unpack, (np.arange(5.0),), (np.arange(2.0),), (np.arange(1.0),))


def test_inner_functions_call_themselves_and_are_chosen():
    def components(n, edges):
        parent, calls = list(range(n)), 0

        def find(x):
            nonlocal calls
            calls += 1
            if parent[x] != x:
                parent[x] = find(parent[x])
            return parent[x]

        for a, b in edges:
            parent[find(a)] = find(b)
        return parent, calls

    def apply(x, program):
        def halve(y):
            return y / 2

        steps = [halve, lambda y: y + x]
        for code in program:
            x = steps[code](x)
        return x

    check(components, 6, np.array([[0, 1], [1, 2], [4, 5], [0, 5]]))
    check(apply, 40.0, np.array([0, 1, 1, 0]))


def test_variables_change_their_rank_and_their_dtype(mode):
    def total_of(m):
        total = 0
        for row in m:
            total += row
        return total

    def halved(a, n):
        for _ in range(n):
            a = a * 0.5
        return a

    def stacked(v, n):
        block = v
        for _ in range(n):
            block = np.vstack((block, v))
        return block, block.sum(), block.ndim

    for function, cases in [
        (total_of, [(np.ones((3, 2)),), (np.ones((0, 2)),)]),
        (halved, [(np.arange(3), 0), (np.arange(3), 2)]),
        (stacked, [(np.arange(3.0), 0), (np.arange(3.0), 2)]),
    ]:
        compiled = njit(function, cache=False, **mode)
        for args in cases:
            compare(compiled, *args)
