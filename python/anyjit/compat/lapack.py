"""The one private part of Numba that packages are known to use: its call of LAPACK's `gesv`."""

import ctypes
from typing import Any

import numpy as np

from anyjit import types
from anyjit.extending import get_cython_function_address

_PREFIXES = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}


def _boxed(number: int) -> Any:
    """Fortran takes each number by its address."""
    return np.full(1, number, np.intc).ctypes


class Lapack:
    """As in Numba, the routine is SciPy's."""

    @classmethod
    def numba_xgesv(cls, element: types.Number) -> Any:
        address = get_cython_function_address("scipy.linalg.cython_lapack", f"{_PREFIXES[element.name]}gesv")
        routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 8)(address)

        def gesv(kind: int, n: int, count: int, a: Any, a_step: int, pivots: Any, b: Any, b_step: int) -> Any:
            status = np.zeros(1, np.intc)
            routine(_boxed(n), _boxed(count), a, _boxed(a_step), pivots, b, _boxed(b_step), status.ctypes)
            return status[0]

        return gesv
