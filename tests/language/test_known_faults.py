"""Kinds of fault that JIT compilers for NumPy are known for, each with its neighbours."""

import math

import numpy as np
import pytest
from anyjit import prange
from oracle import check

MATRIX = np.arange(24.0).reshape(8, 3) % 7
WITH_NAN = np.array([2.0, 5.0, np.nan, 1.0, 7.0, 3.0])


def adds_in_one_arm_and_subtracts_in_the_other(steps):
    height = 100
    for i in prange(steps.size):
        if steps[i] % 3 == 0:
            height += steps[i]
        else:
            height -= 2
    return height


def folds_rows_through_a_ufunc(m):
    high, low = np.full(m.shape[1], -np.inf), m[0].copy()
    for i in prange(m.shape[0]):
        high = np.maximum(high, m[i])
        low = np.minimum(m[i], low)
    return high, low


def subtracts_twice_in_one_statement(items, left):
    for i in prange(items.size):
        left = left - items[i] - 0.5
    return left


def counts_a_starting_array_once(total, scale, m):
    for i in prange(m.shape[0]):
        total += m[i]
        scale *= 1 + (m[i] > 4)
    return total, scale


def subtracts_its_own_transpose(m):
    m -= m.T
    m[::-1] *= m
    return m


def shifts_within_one_array(a, at):
    a[at + 1 :] = a[at:-1]
    a[:at] = a[1 : at + 1]
    return a


def reads_the_last_loops_work_through_a_reversed_view(a):
    first, second = np.zeros(a.size), np.empty(a.size)
    mirror = first[::-1]
    for i in prange(a.size):
        first[i] = a[i] + 1
    for i in prange(a.size):
        second[i] = mirror[i]
    return second


def stores_slices_at_a_cursor(a):
    out = np.zeros((a.size, 3, 2))
    for i in prange(a.size):
        cursor = 0
        for j in range(3):
            out[i, cursor, :1] = a[i] + j
            cursor += 1
    return out


def counts_down_and_wraps(a):
    out = np.empty(a.size)
    for i in prange(a.size - 1, -1, -1):
        out[i] = a[i] * i - a[-i] + a[i - 2]
    return out


def keeps_the_last_iterations_value(a):
    square = -1.0
    for i in prange(a.size):
        square = a[i] * a[i]
        a[i] = square + 1
    return square


def starts_a_uint64_search_from_zero(words):
    best = 0
    for i in range(words.size):
        if words[i] > best:
            best = words[i]
    return best


def divides_numpy_floats_by_zero(a, b):
    out = np.zeros(a.size)
    for i in prange(a.size):
        out[i] = a[i] / b[i] + a[i] // b[i]
    return out


def finds_the_first_true_in_each_row(mask):
    out = np.empty((mask.shape[0], 2), np.int64)
    for i in prange(mask.shape[0]):
        out[i] = np.argmax(mask[i]), mask[i].argmin()
    return out


def truncates_exact_powers(base, exponent):
    out = np.empty((base.size, 2), np.int64)
    for i in prange(base.size):
        out[i, 0] = int(math.pow(base[i], exponent[i]))
        out[i, 1] = int(math.log10(10.0 ** exponent[i]))
    return out


CASES = {
    "conditional reduction": (adds_in_one_arm_and_subtracts_in_the_other, np.arange(-6, 14)),
    "array reduction": (folds_rows_through_a_ufunc, MATRIX),
    "two subtractions": (subtracts_twice_in_one_statement, np.arange(1.0, 9.0), 100.0),
    "starting value": (counts_a_starting_array_once, np.array([10.0, 20, 30]), np.full(3, 3), MATRIX),
    "transpose overlap": (subtracts_its_own_transpose, np.arange(9.0).reshape(3, 3) ** 2),
    "shift overlap": (shifts_within_one_array, np.arange(10, 22), 3),
    "fusion through a view": (reads_the_last_loops_work_through_a_reversed_view, np.arange(16.0)),
    "cursor": (stores_slices_at_a_cursor, np.arange(1.0, 4.0)),
    "negative step and index": (counts_down_and_wraps, np.arange(40.0)[20:28]),
    "last value": (keeps_the_last_iterations_value, np.arange(8.0)),
    "empty": (lambda a: (a.sum(), a.mean(), a.prod(), a.std(), a.any(), a.all()), np.empty(0)),
    "bytes wrap": (lambda a: (a + 10, a * a, -a, a > 300), np.array([250, 3, 128], np.uint8)),
    "uint64": (starts_a_uint64_search_from_zero, np.array([2**63 + 5, 2**62 + 3, 9], np.uint64)),
    "singles stay": (lambda a: (0.5 * a * a + 0.1, a / 3, a**2), np.array([0.1, 0.7, 1.3], np.float32)),
    "remainders": (
        lambda a, b: (np.fmod(a, b), a % b, a // b),
        np.array([-17, 17, -9, 9]),
        np.array([5, -5, -4, 0]),
    ),
    "zero divisor": (divides_numpy_floats_by_zero, np.array([1.0, -2, 5, 0]), np.array([2.0, 0, 1, 0])),
    "nan": (lambda a: (a.min(), a.max(), a.argmax(), a.argmin(), np.minimum(a, 4)), WITH_NAN),
    "late broadcast": (
        lambda m, column, row: m - column * row,
        MATRIX,
        MATRIX[:, :1].copy(),
        MATRIX[:1].copy(),
    ),
    "reshaped transpose": (lambda m: (m.T.reshape(3, 2, 4) - 1.0, m.T.ravel() * 2), MATRIX),
    "boolean argmax": (finds_the_first_true_in_each_row, MATRIX > 3),
    "exact powers": (truncates_exact_powers, np.array([3.0, 5, 7, 10]), np.array([1.0, 3, 2, 15])),
}


@pytest.mark.parametrize("name", CASES)
def test_the_answer_is_numpys(name, mode):
    check(*CASES[name], **mode)
