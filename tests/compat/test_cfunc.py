"""`cfunc`, called by SciPy and by the C library."""

import ctypes
import gc
import math
import sys

import numpy as np
import pytest
from anyjit import carray, cfunc, njit, types
from scipy import LowLevelCallable, integrate, ndimage
from systems import IS_WINDOWS, LIBC

WEIGHTS = np.array([2.0, 3.0])


def test_scipy_integrates_it_without_running_python():
    integrand = LowLevelCallable(cfunc("float64(float64)")(lambda x: math.exp(-x * x) * WEIGHTS[0]).ctypes)
    gc.collect()
    called = []
    sys.setprofile(lambda frame, event, _: called.append(frame.f_code.co_filename))
    area, _ = integrate.quad(integrand, 0, np.inf)
    sys.setprofile(None)
    assert area == pytest.approx(math.sqrt(math.pi))
    assert all("scipy" in path or "numpy" in path or path == __file__ for path in called)


def test_pointers_are_indexed_or_made_arrays():
    @cfunc("intc(CPointer(float64), intp, CPointer(float64), voidptr)")
    def spread(values, count, result, data):
        window = carray(values, count)
        result[0] = window.max() - window.min()
        return 1

    image = np.random.default_rng(0).random((6, 7))
    # On Windows `c_int` is `c_long`, so SciPy misreads the signature of any `ctypes` function like this one.
    signature = "int (double *, intptr_t, double *, void *)" if IS_WINDOWS else None
    found = ndimage.generic_filter(image, LowLevelCallable(spread.ctypes, signature=signature), size=3)
    np.testing.assert_array_equal(found, ndimage.generic_filter(image, np.ptp, size=3))


def test_the_c_library_calls_it_without_the_gil():
    @cfunc(types.intc(types.voidptr, types.voidptr))
    def descending(a, b):
        return int(carray(b, 1, np.int16)[0]) - int(carray(a, 1, np.int16)[0])

    a = np.array([3, -9, 7, 0], np.int16)
    LIBC.qsort(ctypes.c_void_p(a.ctypes.data), ctypes.c_size_t(4), ctypes.c_size_t(2), descending.ctypes)
    assert a.tolist() == [7, 3, 0, -9]


def test_every_kind_of_number_passes_in_registers_and_on_the_stack():
    @cfunc("f4(i1, u1, i2, f4, u4, i8, u8, b1, f8, i4)")
    def total(a, b, c, d, e, f, g, h, i, j):
        return sum([float(x) for x in (a, b, c, d, e, f, g, h, i, j)])

    args = (-1, 200, -300, 0.5, 4, -5, 6, True, 0.25, -7)
    assert total.ctypes(*args) == total(*args) == njit(lambda: total(*args))() == sum(args)
    assert cfunc("i1()")(lambda: -3).ctypes() == -3
    assert cfunc("void(f8)")(lambda x: None).ctypes(1.0) is None


def test_an_exception_is_reported_and_c_gets_nan(monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", reports.append)
    assert math.isnan(cfunc("f8(f8)")(lambda x: 1 / x).ctypes(0.0))
    assert [report.exc_type for report in reports] == [ZeroDivisionError]


@pytest.mark.parametrize(("signature", "message"), [("f8(f8[:])", "real numbers"), ("(f8,)", "return type")])
def test_a_signature_that_c_cannot_have_is_refused(signature, message):
    with pytest.raises(TypeError, match=message):
        cfunc(signature)(lambda x: x)


def test_numbas_own_call_of_lapack_works():
    from anyjit.compat.lapack import Lapack

    gesv = Lapack.numba_xgesv(types.float64)

    @njit
    def solve(a, b):
        return gesv(100, 2, 1, a.ctypes, 2, np.empty(2, np.intc).ctypes, b.ctypes, 2)

    b = np.array([2.0, 9.0])
    assert (solve(np.diag(WEIGHTS), b), b.tolist(), solve(np.zeros((2, 2)), b)) == (0, [1, 3], 1)


def test_arguments_past_the_registers_come_from_the_stack():
    kinds = ["i1", "f4", "b1", "f8", "u2", "f8"] * 3 + ["f4", "i8"]
    values = [
        -3,
        0.5,
        True,
        2.0,
        65535,
        -1.0,
        4,
        1.5,
        False,
        3.0,
        7,
        8.0,
        -128,
        2.5,
        True,
        5.0,
        1,
        6.0,
        0.25,
        -9,
    ]

    def weigh(a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q, r, s, t, u):
        total = 0.0
        for value in (a, b, c, d, e, f, g, h, i, j, k, m, n, o, p, q, r, s, t, u):
            total = 2 * total + float(value)
        return total

    assert cfunc(f"f8({', '.join(kinds)})")(weigh).ctypes(*values) == weigh(*values)
