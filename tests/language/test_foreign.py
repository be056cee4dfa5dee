"""C functions and pointers, through `ctypes`."""

import ctypes
import sys

import anyjit
import numpy as np
import pytest
from anyjit import carray, farray, njit
from systems import IS_WINDOWS, LIBC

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


def outcome(function, *args):
    try:
        return function(*args)
    except (ctypes.ArgumentError, OSError) as error:
        return type(error), str(error)


@pytest.mark.parametrize(
    "requirements",
    [{"flags": "C"}, {"flags": "F,W"}, {"ndim": 1}, {"shape": (2, 3)}, {"dtype": np.float64, "flags": "A"}],
    ids=str,
)
def test_an_ndpointer_checks_its_array(requirements):
    pointer = np.ctypeslib.ndpointer(**requirements)
    compare = declared("memcmp", ctypes.c_int, pointer, pointer, ctypes.c_size_t)
    frozen = np.ones((2, 3), order="F")
    frozen.flags.writeable = False

    def call(a):
        return compare(a, a, 8)

    compiled = njit(call, cache=False)
    for a in (np.ones((2, 3)), np.ones((3, 2)).T, np.ones(6)[::2], frozen):
        assert outcome(compiled, a) == outcome(call, a)


def too_far(result, function, args):
    if result > 100:
        raise OSError(f"{args[0]} is too far")
    return result


@pytest.mark.parametrize("errcheck", [too_far, lambda result, _, args: args, lambda result, *_: result + 1])
def test_errcheck_gets_the_result_and_the_arguments(errcheck):
    distance = declared("labs", ctypes.c_long, ctypes.c_long)
    distance.errcheck = errcheck
    compiled = njit(lambda x: distance(x), cache=False)
    for x in (-5, -500):
        assert outcome(compiled, x) == outcome(distance, x)


@pytest.mark.skipif(sys.platform == "darwin", reason="there `argtypes` must leave the variadic arguments out")
def test_a_variadic_function_gets_its_floats():
    text = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
    # Windows' present C library has it only in a header.
    symbol = ("_snprintf", ctypes.CDLL("msvcrt")) if IS_WINDOWS else ("snprintf", LIBC)
    snprintf = ctypes.CFUNCTYPE(ctypes.c_int, *text, ctypes.c_double, ctypes.c_int, ctypes.c_double)(symbol)
    out, pattern = np.zeros(32, np.uint8), np.frombuffer(b"%g %d %g\0", np.uint8)
    call = njit(lambda out, pattern, x: snprintf(out.ctypes, 32, pattern.ctypes, x, 7, 2 * x), cache=False)
    assert out[: call(out, pattern, 1.25)].tobytes() == b"1.25 7 2.5"


def test_pointers_come_back_as_ctypes_gives_them():
    find = declared("memchr", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t)
    typed = declared("memchr", DOUBLES, ctypes.c_void_p, ctypes.c_int, ctypes.c_size_t)

    def search(a, byte):
        return find(a.ctypes, byte, 8), 1 if typed(a.ctypes, byte, 8) else 0

    def through(a):
        return carray(find(MEMSET(a.ctypes, 0, 1), 5, 8), 2, np.uint8)[1]

    a = np.arange(8, dtype=np.uint8)
    for byte in (3, 9):
        assert njit(search, cache=False)(a, byte) == search(a, byte)
    assert njit(through, cache=False)(a) == through(a) == 6


def test_an_unsigned_result_does_not_wrap():
    largest = ctypes.CFUNCTYPE(ctypes.c_uint64)(lambda: 2**64 - 1)
    assert njit(lambda: largest(), cache=False)() == 2**64 - 1


COMPARISON = ctypes.CFUNCTYPE(ctypes.c_int, DOUBLES, DOUBLES)
DESCENDING = COMPARISON(lambda a, b: (a[0] < b[0]) - (a[0] > b[0]))


def sort_by(qsort, comparison, a):
    qsort(a.ctypes, len(a), 8, comparison)
    return a.tolist()


@pytest.mark.parametrize("parameter", [COMPARISON, ctypes.c_void_p])
def test_a_c_function_takes_a_callback(parameter):
    qsort = declared("qsort", None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t, parameter)
    a, compiled = np.array([2.0, 3, 1]), njit(sort_by, cache=False)
    assert compiled(qsort, DESCENDING, a.copy()) == sort_by(qsort, DESCENDING, a.copy()) == [3, 2, 1]
    for function in (compiled, sort_by) if parameter is COMPARISON else ():
        with pytest.raises(ctypes.ArgumentError, match="argument 4"):
            function(qsort, UNARY(abs), a)


class Doubling(ctypes.c_long):
    @classmethod
    def from_param(cls, value):
        return ctypes.c_long(2 * value)


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (declared("labs", ctypes.c_long, ctypes.c_long), 1.5),
        (declared("fabs", ctypes.c_double, ctypes.c_double), 1j),
        (declared("labs", ctypes.c_long, ctypes.c_void_p), np.ones(1)),
        (declared("labs", ctypes.c_long, DOUBLES), 8),
        (declared("labs", ctypes.c_long, UNARY), 8),
        (declared("labs", ctypes.c_long, Doubling), 1),
        (declared("labs", Doubling, ctypes.c_long), 1),
        (declared("labs", ctypes.c_long, ctypes.c_long.__ctype_be__), 1),
        (declared("labs", np.ctypeslib.ndpointer(np.float64, shape=1), ctypes.c_long), 1),
        (ctypes.CFUNCTYPE(ctypes.c_long, ctypes.c_long, use_errno=True)(("labs", LIBC)), 1),
        (ctypes.CFUNCTYPE(ctypes.c_long, DOUBLES)(("labs", LIBC), ((3, "x"),)), None),
    ],
)
def test_what_ctypes_would_do_otherwise_is_refused(function, argument):
    with pytest.raises(anyjit.TypingError, match=r"ctypes does not take|a C function that"):
        njit(lambda x: function(x), cache=False)(argument)


def test_an_arrays_pointer_comes_back_as_numpy_gives_it():
    a = np.arange(4.0)
    whole, address, cast = njit(lambda a: (a.ctypes, a[1:].ctypes.data, a.ctypes.data_as(DOUBLES)))(a)
    assert (whole.data, address, cast[2]) == (a.ctypes.data, a.ctypes.data + 8, 2.0)
