"""C functions and pointers, through `ctypes`."""

import ctypes

import anyjit
import numpy as np
import pytest
from anyjit import carray, farray, njit

LIBC = ctypes.CDLL(None)
DOUBLES = ctypes.POINTER(ctypes.c_double)
UNARY = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)


def declared(name, result, *parameters):
    return ctypes.CFUNCTYPE(result, *parameters)((name, LIBC))


LDEXP = declared("ldexp", ctypes.c_double, ctypes.c_double, ctypes.c_int)
MODF = declared("modf", ctypes.c_double, ctypes.c_double, DOUBLES)
MEMSET = declared("memset", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t)
CALLOC = declared("calloc", DOUBLES, ctypes.c_size_t, ctypes.c_size_t)
FREE = declared("free", None, ctypes.c_void_p)


def test_numbers_and_arrays_reach_a_c_function():
    @njit(cache=False)
    def split(a):
        whole = np.ones(1)
        fraction = MODF(LDEXP(a[0], 2), whole.ctypes)
        MEMSET(a[1:].ctypes.data, 0, 8)
        return fraction, whole[0], a[1]

    assert split(np.array([1.3125, 5.0, 7.0])) == (0.25, 5.0, 0.0)


def test_an_address_is_not_part_of_the_code():
    def through(function):
        return njit(lambda x: function(x) + 1)

    assert [through(UNARY(lambda x, k=k: x * k))(2.0) for k in (3, 4)] == [7.0, 9.0]
    apply = njit(lambda function, x: function(x), cache=False)
    assert [apply(UNARY(lambda x, k=k: x + k), 2.0) for k in (3, 4)] == [5.0, 6.0]
    assert len(apply.signatures) == 1


def test_a_pointer_becomes_an_array():
    @njit(cache=False)
    def scratch(n):
        memory = CALLOC(2 * n, 8)
        carray(memory, (2, n))[1] = np.arange(n)
        memory[0] = 9
        result = farray(memory, (n, 2)).copy()
        FREE(memory)
        return result

    assert scratch(3).tolist() == [[9, 0], [0, 1], [0, 2]]
    a = np.arange(6.0)
    assert farray(a.ctypes.data_as(DOUBLES), (2, 3)).tolist() == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a: LDEXP(1.0), "takes 2 arguments"),
        (lambda a: MODF(1.0, a.ctypes), "pointer to float64"),
        (lambda a: LIBC.getpid(), "argtypes"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(function, cause):
    with pytest.raises(anyjit.TypingError, match=cause):
        njit(function, cache=False)(np.zeros(1, np.int32))
