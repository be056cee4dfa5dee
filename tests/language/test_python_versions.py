"""Arithmetic that differs between versions of Python. The running one decides."""

import itertools
import math

import numpy as np
import pytest
from anyjit import njit
from oracle import check, compare

CANCELLING = [1e100, 1.0, -1e100, 0.1, 0.2, 0.3, 1e-3, 7.0, -7.0, 1e-20]


@pytest.mark.parametrize("start", [0, 3, True, 0.25, -0.0, 1j, np.float64(1)])
def test_sum_of_a_list(start):
    add_up = njit(lambda items, start: sum(items, start), cache=False)
    for items in (
        CANCELLING,
        [-0.0] * 10,
        [1e308, 1e308, *CANCELLING],
        [np.float64(x) for x in CANCELLING],
        [complex(x, -x) for x in CANCELLING],
        [complex(1, -0.0)] * 10,
    ):
        compare(add_up, items, start)


@pytest.mark.parametrize(
    "items",
    [
        (1, 2, 1e16, 1.0, 1, True, -1e16),
        (0.5, 1e16, 1.0, np.float64(1), 1.0, -1e16),
        (0.5, 1e16, 1.0, np.float32(1), 1.0, -1e16),
        (0.5, 1e16, 1.0, 1e16j, 1j, 1, 1.0, np.float64(1), -1e16, -1e16j),
    ],
)
def test_sum_of_mixed_types(items):
    check(lambda items: sum(items), items)


@pytest.mark.parametrize("options", [{}, {"parallel": True}])
def test_sum_of_a_generator_expression(options):
    check(lambda n: sum(0.1 * k for k in range(n)), 1000, **options)


def test_complex_arithmetic_at_infinities_and_zeros():
    def combine(a, b):
        return a + b, a - b, a * b, a / b if b else 1j

    parts = [0.0, -0.0, 1.5, -1e308, math.inf, -math.inf, math.nan]
    numbers = [complex(*pair) for pair in itertools.product(parts, parts)]
    compiled = njit(combine, cache=False)
    pairs = [*itertools.product(numbers, [*numbers, *parts, 2]), *itertools.product([*parts, 2], numbers)]
    for a, b in pairs:
        assert repr(compiled(a, b)) == repr(combine(a, b)), (a, b)
