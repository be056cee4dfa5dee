"""Signatures, as Numba spells them."""

import anyjit
import numpy as np
import pytest
from anyjit import TypingError, float32, float64, int32, int64, njit, types, void


def scale(a, x):
    return a[0] * x


@pytest.mark.parametrize(
    "signature",
    [
        "float32(float64[:], int64)",
        "f4(f8[::1], i8)",
        float32(float64[:], int64),
        [float32(types.Array(float64, 1, "C"), int64)],
    ],
    ids=str,
)
def test_spellings(signature):
    result = njit(signature)(scale)(np.full(2, 1.5), 3)
    assert result == 4.5 and type(result) is np.float32


def test_the_best_of_several_is_chosen_and_numbers_are_converted():
    compiled = njit(["(int32,)", (float32,), "(float64)"])(lambda x: x)
    assert [type(compiled(x)) for x in (np.int8(1), np.float32(1), 1.0, 1)] == [
        np.int32,
        np.float32,
        float,
        float,
    ]
    with pytest.raises(OverflowError):
        njit(int32(int32))(lambda x: x)(2**40)
    assert njit("uint64(uint64)")(lambda x: x)(2**64 - 1) == 2**64 - 1


def test_arguments_that_fit_no_signature_are_refused():
    compiled = njit("float64(float64[:], float64)")(scale)
    assert compiled(np.arange(1.0, 5.0)[::-2], 2) == 8
    for args in [(np.ones(2, np.float32), 1.0), (np.ones((1, 1)), 1.0), (np.ones(2), 1j)]:
        with pytest.raises(TypingError, match="no signature of scale takes"):
            compiled(*args)


def test_a_callees_signature_applies_in_compiled_code():
    truncate = njit("int64(int64)")(lambda x: x)
    assert njit(lambda x: truncate(x) + 1)(2.7) == 3


def test_tuples_void_and_read_only_arrays():
    @njit(void(float64[:], float64[:], types.UniTuple(int64, 2)))
    def copy(out, a, at):
        out[at[0]] = a[at[1]]

    out, frozen = np.zeros(2), np.broadcast_to(7.0, 2)
    copy(out, frozen, (1, np.int8(0)))
    assert list(out) == [0, 7]
    with pytest.raises(ValueError, match="read-only"):
        copy(frozen, out, (0, 0))


@pytest.mark.parametrize(
    "text", ["", "float64", "flaot64()", "f8(f8[1])", "f8(3)", "__import__('os')", "f8(" * 999, "f8.name()"]
)
def test_malformed_signatures_are_errors(text):
    with pytest.raises(TypeError, match="not a signature"):
        njit(text)


def test_a_signature_must_fit_its_function_and_decorating_compiles_nothing():
    with pytest.raises(TypeError, match="does not fit"):
        njit("f8(f8)")(scale)
    unsupported = anyjit.jit("f8(f8)", nopython=True)(lambda x: {x})
    with pytest.raises(TypingError):
        unsupported(1.0)


def test_an_int_of_any_size_converts_to_a_declared_float():
    assert njit("float64(float64, int64)")(lambda x, n: x * n)(-(10**40), n=2) == -2e40
    with pytest.raises(OverflowError):
        njit("float64(float64, int64)")(lambda x, n: x * n)(1.0, 10**40)
