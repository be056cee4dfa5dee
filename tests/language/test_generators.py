"""Generators, in compiled code and from Python, against CPython."""

import ctypes

import anyjit
import numpy as np
import pytest
from anyjit import literal_unroll, njit
from oracle import assert_same, check


def squares(n):
    for i in range(n):
        if i % 3 == 1:
            continue
        yield i * i
    else:
        yield -1


def fibonacci():
    a, b = 0, 1
    while True:
        yield a
        a, b = b, a + b


def windows(a):
    seen = {}
    for at, (x, y) in enumerate(zip(a[:-1], a[1:]), 1):  # noqa: RUF007
        if x > y:
            last = a[:at] * 2
            yield last, len(seen)
        elif x == y:
            yield last + 1, -1
            return
        seen[at] = x


def chained(n):
    yield 0.5
    yield from squares(n)
    for row in range(2):
        for item in squares(row + 1):
            yield item + row


def failing(n):
    yield n
    raise ValueError("spent")


def consume(n):
    numbers, total = fibonacci(), 0
    first = next(numbers), next(numbers)
    for item in numbers:
        if item > n:
            break
        total += item
    pairs = [(at, x + y) for at, (x, y) in enumerate(zip(squares(n), numbers))]
    return first, total, pairs, next(numbers), sum(chained(n)), max(squares(n)), 4 in squares(n)


def exhaust(n):
    items = iter((n, 2))
    a, b = next(items), next(items)
    print(a, b, next(items, None))
    return next(items)


def recover(n):
    items, total = failing(n), 0
    try:
        for item in items:
            total += item
    except ValueError:
        total += 100
    return total, list(items)


def searches(n):
    numbers, a = fibonacci(), np.arange(3)
    found = any(x > n for x in numbers), next(numbers), all(a[i] < 2 for i in range(n)), any(x for x in ())
    first = next((i, j) for i in range(n) for j in range(i) if i * j > 5)
    return (
        found,
        first,
        next((int(x) for x in a if x > n), -1),
        sum(x + 1 for x in squares(n)),
        list(filter(None, a)),
    )


@pytest.mark.parametrize("function", [consume, exhaust, recover, searches])
def test_compiled_code_consumes_generators(function):
    check(function, 9)


@pytest.mark.parametrize(
    ("function", "argument"), [(squares, 7), (squares, 0), (windows, np.array([3.0, 1, 2, 0, 0, 5]))]
)
def test_python_consumes_a_compiled_generator(function, argument):
    assert_same(list(njit(function, cache=False)(argument)), list(function(argument)))


def test_a_generator_holds_others():
    assert list(njit(chained, cache=False)(5)) == list(chained(5))


def test_a_generator_is_lazy_and_ends_at_a_failure():
    numbers = njit(fibonacci, cache=False)()
    assert [next(numbers) for _ in range(6)] == [0, 1, 1, 2, 3, 5]
    items = njit(failing, cache=False)(4)
    assert next(items) == 4
    with pytest.raises(ValueError, match="spent"):
        next(items)
    assert list(items) == []


def receives(n):
    n = yield n


def drains(n):
    return zip((x for x in fibonacci()), range(n))


def guarded(n):
    try:
        yield n
    finally:
        pass


@pytest.mark.parametrize(
    ("function", "cause"), [(receives, "statement of its own"), (guarded, "inside `try`"), (drains, "use up")]
)
def test_what_a_generator_cannot_do_is_refused(function, cause):
    with pytest.raises(anyjit.TypingError, match=cause):
        list(njit(function, cache=False)(1))


def test_literal_unroll_goes_over_mixed_items():
    check(lambda items: [np.sum(item) for item in literal_unroll(items)], (1, 2.5, np.ones(3)))


def test_a_running_generator_is_busy_as_pythons_is():
    def observed(decorate):
        seen = []

        @ctypes.CFUNCTYPE(None)
        def meanwhile():
            for action in (lambda: next(items), lambda: items.close()):
                try:
                    action()
                except ValueError as error:
                    seen.append(str(error))

        def numbers():
            yield 1
            meanwhile()
            yield 2

        items = decorate(numbers)()
        return list(items), seen

    assert observed(njit) == observed(lambda plain: plain) == ([1, 2], ["generator already executing"] * 2)
