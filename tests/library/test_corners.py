"""Unusual arguments, where the obvious implementation would give another answer than NumPy's or Python's."""

import random

import numpy as np
import pytest
from anyjit import TypingError, carray, njit
from oracle import assert_same, check, compare
from versions import numpy_is_before

VECTOR, MATRIX, SCALAR = np.array([3.0, -1, 2, 0, 5]), np.arange(12.0).reshape(3, 4), np.array(2.5)


def test_strings_beyond_ascii_and_substrings():
    check(lambda text: (text.lower(), text.index("AÖ"), text.rindex("A"), text.index("")), "ΣAÖA")
    check(lambda text: text.index("z"), "abc")


def test_round_to_any_place_that_is_exact():
    compiled, draw = njit(lambda x, places: round(x, places)), random.Random(0)
    for _ in range(2000):
        places = draw.randint(-22, 22)
        x = draw.choice([draw.uniform(0, 2**54), draw.randint(-99, 99) + 0.5]) / 10.0**places
        assert_same(compiled(x, places), round(x, places))
    for number in (25, 35, -25, -26, 150, 2**62, True):
        for places in (-18, -2, -1, 0, 1):
            compare(compiled, number, places)


@pytest.mark.parametrize(
    "reduce", [np.sum, np.max, np.argmin, np.any, np.nanmin, np.ptp, np.squeeze, np.mean, np.std, np.median]
)
def test_the_axis_of_an_array_with_none(reduce):
    compiled = njit(lambda a, axis: reduce(a, axis=axis))
    for axis in (0, -1, 1):
        compare(compiled, SCALAR, axis, messages=False)


ANSWERS = {
    "keepdims of no axes": (lambda a: np.sum(a, keepdims=True), SCALAR),
    "reduce on a missing axis": (lambda a: np.hypot.reduce(a, axis=3), SCALAR),
    "size of a missing axis": (lambda a: np.size(a, 5), MATRIX),
    "vecdot of numbers": (lambda a: np.vecdot(a, a), SCALAR),
    "compress by a matrix": (lambda a: np.compress(a > 3, a), MATRIX),
    "delete nothing": (lambda a: np.delete(a, []), VECTOR),
    "delete by a boolean": (lambda a: np.delete(a, True), VECTOR),
    "delete by a short mask": (lambda a: np.delete(a, a[:2] > 0), VECTOR),
    "insert at a 0-d array": (lambda a: np.insert(a, np.array(1), [1.0, 2.0, 3.0], 1), MATRIX),
    "insert at a matrix": (lambda a: np.insert(a, np.array([[1]]), 1.0), VECTOR),
    "select a default that wraps": (lambda a: np.select([a > 0], [a], 300), np.array([0, 1], np.uint8)),
    "rotate in one axis": (lambda a: np.rot90(a, 2, (0, -2)), MATRIX),
    "rotate in a missing axis": (lambda a: np.rot90(a, 0, (0, 5)), MATRIX),
    "keep the order of nothing": (lambda a: np.zeros(a.shape, order="K"), MATRIX),
    "sort with a kind and stable": (lambda a: np.sort(a, kind="stable", stable=True), VECTOR),
    "digitize with NaN": (lambda a: np.digitize(a, np.array([0, np.nan, 3])), VECTOR),
    "cond of no elements": (lambda a: np.linalg.cond(a), MATRIX[:0, :0]),
    "mean into doubles": (lambda a: np.mean(a, 0, out=np.zeros(4)), np.sqrt(MATRIX, dtype=np.float32)),
    "variance into doubles": (lambda a: np.var(a, 0, out=np.zeros(4)), MATRIX.astype(np.float32)),
    "nanmean into integers": (lambda a: np.nanmean(a, 0, out=np.zeros(4, np.int32)), MATRIX),
    "nanstd into integers": (lambda a: np.nanstd(a, 0, out=np.zeros(4, np.int32)), MATRIX),
}


@pytest.mark.parametrize("case", ANSWERS)
def test_numpys_answer(case):
    if case in ("size of a missing axis", "sort with a kind and stable") and numpy_is_before("2.4"):
        pytest.skip("before NumPy 2.4, the error is worded otherwise")
    check(*ANSWERS[case], ulps=4)


REFUSALS = {
    "in integers": lambda a: np.std(a, dtype=np.int64),
    "cannot be of float64": lambda a: np.argmax(a, 0, out=np.zeros(4)),
    "cannot be of complex128": lambda a: np.take(a, [0, 1], out=np.zeros(2, np.complex128)),
    "from float64 to int64": lambda a: np.round(a, 1, out=np.zeros(a.shape, np.int64)),
    "from float64 to int32": lambda a: np.quantile(a, 0.3, 0, out=np.zeros(4, np.int32)),
    "must hold booleans": lambda a: np.sum(a, where=a),
    "expected an integer": lambda a: np.tril(a, 0.5),
    "cannot be a boolean": lambda a: a.flat[True],
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusal(cause):
    with pytest.raises(TypingError, match=cause):
        njit(REFUSALS[cause])(MATRIX)


def test_an_array_at_another_arrays_pointer():
    compiled = njit(lambda a, count: carray(a.ctypes, count).copy())
    assert_same(compiled(VECTOR, 3), VECTOR[:3])
    for array, count in ((VECTOR, 6), (VECTOR[::2], 1)):
        with pytest.raises(ValueError, match="does not lie within"):
            compiled(array, count)


def test_questions_about_a_value_that_may_be_none():
    def ask(z, is_given):
        z = z if is_given else None
        return np.iscomplexobj(z), np.isrealobj(z), np.isscalar(z)

    check(ask, 1j, True)
    check(ask, 1j, False)


def test_constant_strides_need_not_be_whole_elements():
    check(lambda a: np.lib.stride_tricks.as_strided(a, (5,), (3,)), np.arange(4, dtype=np.int32))


def test_the_covariance_of_one_row_is_a_scalar():
    check(lambda rows: np.cov(rows), ((1.0, 2.0, 4.5),), ulps=4)
    check(lambda rows, rowvar: np.cov(rows, rowvar=rowvar), ((1.0, 2.0, 4.5),), True, ulps=4)
