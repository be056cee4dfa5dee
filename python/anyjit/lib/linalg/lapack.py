"""NumPy's own loops around LAPACK, for results whose order and signs must be NumPy's. They need no GIL."""

import ctypes

import numpy as np
from numpy.linalg import _umath_linalg

from anyjit.lib import primitives as p
from anyjit.lib.addresses import address_of, cacheable, table_of
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.operands import COMPLEX128, FLOAT64, INT64, UINT64, anywhere, size_of


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, which is in NumPy's C API."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_void_p)),
    )


def _loop(name, code):
    """Runs as Python."""
    # NumPy 2.0 has an SVD for wide matrices, and this one for the others.
    ufunc = getattr(_umath_linalg, name, None) or _umath_linalg.svd_n_f
    return _Ufunc.from_address(id(ufunc)).functions[[types[0] for types in ufunc.types].index(code)]


_NAMES = ("eig", "eigvals", "eigh_lo", "svd_f")
_LOOPS = cacheable(table_of([_loop(name, code) for name in _NAMES for code in "dD"]), __name__, "loops")


def _run(name, a, *outputs):
    """For a stack of square matrices. All the arrays are C-contiguous, and a failure leaves NaN."""
    arrays, batch = (dense_copy(a, p.result_type(a, FLOAT64)), *outputs), a.ndim - 2
    pointers = np.array([address_of(each) for each in arrays], UINT64)
    extents = np.array((size_of(a.shape[:-2]),) + (a.shape[-1],) * 3, INT64)
    steps = [size_of(each.shape[batch:]) * each.itemsize for each in arrays]
    steps = np.array(steps + [step for each in arrays for step in each.strides[batch:]], INT64)
    if a.size > 0:
        loop = p.read(_LOOPS, (2 * _NAMES.index(name) + int(a.dtype.kind == "c"),))
        p.call_address(loop, None, pointers, extents, steps, np.int64(0), *arrays)


def _check_converged(values, subject):
    if anywhere(np.isnan(values)):
        raise np.linalg.LinAlgError(f"{subject} did not converge")


def eigensystem(a, wants_vectors):
    """The values and the vectors, in complex128."""
    values = p.alloc(a.shape[:-1], COMPLEX128)
    vectors = p.alloc(a.shape, COMPLEX128) if wants_vectors else None
    if wants_vectors:
        _run("eig", a, values, vectors)
    else:
        _run("eigvals", a, values)
    _check_converged(values, "Eigenvalues")
    return values, vectors


def real_eigh(a):
    values, vectors = p.alloc(a.shape[:-1], FLOAT64), p.alloc(a.shape, FLOAT64)
    _run("eigh_lo", a, values, vectors)
    return values, vectors


def real_svd(a):
    u, s, vh = p.alloc(a.shape, FLOAT64), p.alloc(a.shape[:-1], FLOAT64), p.alloc(a.shape, FLOAT64)
    _run("svd_f", a, u, s, vh)
    _check_converged(s, "SVD")
    return u, s, vh
