"""The one private part of Numba that packages are known to use: its call of LAPACK's `gesv`."""

import ctypes
from typing import Any

import numpy as np

from anyjit import types
from anyjit.extending import get_cython_function_address

_PREFIXES = {"float32": "s", "float64": "d", "complex64": "c", "complex128": "z"}


class Lapack:
    """As in Numba, the routine is SciPy's."""

    @classmethod
    def numba_xgesv(cls, element: types.Number) -> Any:
        address = get_cython_function_address("scipy.linalg.cython_lapack", f"{_PREFIXES[element.name]}gesv")
        routine = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 8)(address)

        def gesv(kind: int, n: int, count: int, a: Any, a_step: int, pivots: Any, b: Any, b_step: int) -> Any:
            boxes = [np.full(1, number, np.intc) for number in (n, count, a_step, b_step, 0)]
            places = [box.ctypes for box in boxes]
            routine(places[0], places[1], a, places[2], pivots, b, places[3], places[4])
            return boxes[4][0]

        return gesv
