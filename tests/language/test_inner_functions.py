"""Inner functions that are stored, decorated or generators, and generators that call themselves."""

import functools

import anyjit
import numpy as np
import pytest
from oracle import check


def scaled_by(factor):
    return lambda x: x * factor


def pipeline(x, n):
    offset = x + 1
    steps = [np.negative]
    for i in range(n):
        steps.append(scaled_by(i + 2))
        steps.append(lambda y, i=i: y + i + offset)
    for step in steps:
        x = step(x)
    return x


def counters(n):
    def make(step):
        total = 0

        def add():
            nonlocal total
            total += step
            return total

        return add

    table = {i: make(i) for i in range(n)}
    return [table[i % n]() for i in range(3 * n)]


def test_a_stored_function_keeps_its_variables():
    check(pipeline, 1.5, 3)
    check(counters, 3)


def late(n):
    steps = []
    for i in range(n):
        steps.append(lambda: i)  # noqa: B023
    return [step() for step in steps]


def changed_later(n):
    def items():
        yield n

    made = items()
    n += 1
    return next(made)


@pytest.mark.parametrize("function", [late, changed_later])
def test_one_whose_variable_may_still_change_is_refused(function):
    with pytest.raises(anyjit.TypingError, match="may be assigned after"):
        check(function, 3)


def test_a_stored_function_cannot_be_returned():
    with pytest.raises(anyjit.TypingError, match="cannot be handed to Python"):
        check(lambda n: {i: scaled_by(i) for i in range(n)}, 2)


def paths(graph, start):
    path = [start]

    def walk(node):
        if not graph[node]:
            yield tuple([path[0], path[-1], len(path)])  # noqa: C409
        for other in graph[node]:
            path.append(other)
            yield from walk(other)
            path.pop()

    return list(walk(start))


def subsets(items):
    if not items:
        yield []
        return
    for rest in subsets(items[1:]):
        yield rest
        yield [items[0], *rest]


def countdown(n):
    if n < 0:
        raise ValueError("below zero")
    yield n
    yield from bounce(n - 1)


def bounce(n):
    yield -n
    yield from countdown(n - 1)


def test_a_generator_calls_itself():
    check(paths, [[1, 2], [3], [3, 4], [], [3]], 0)
    check(lambda items: list(subsets(items)), list(range(9)))
    check(lambda n: [x for x, _ in zip(countdown(n), range(5))], 9)
    assert isinstance(check(lambda n: list(countdown(n)), 4), ValueError)


def test_python_steps_through_a_generator_that_calls_itself():
    assert list(anyjit.njit(subsets, cache=False)([1, 2, 3])) == list(subsets([1, 2, 3]))


def either(flag):
    return list(bounce(3) if flag else countdown(3))


def test_a_choice_of_generators_is_never_taken_for_an_empty_one():
    with pytest.raises(anyjit.TypingError):
        check(either, True)


def edit_distance(a, b):
    @functools.cache
    def distance(i, j):
        if i == 0 or j == 0:
            return i + j
        return min(
            distance(i - 1, j) + 1, distance(i, j - 1) + 1, distance(i - 1, j - 1) + (a[i - 1] != b[j - 1])
        )

    return distance(len(a), len(b))


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        print("called with", args)
        return function(*args)

    return wrapper


def evictions(keys):
    @functools.lru_cache(maxsize=2)
    @logged
    def square(x):
        return x * x

    return [square(key) for key in keys]


def test_decorators():
    check(edit_distance, "kitten and a mitten", "sitting on a mat, knitting")
    check(evictions, [1, 2, 1, 3, 2, 1, 1, 3, 3, 4])
