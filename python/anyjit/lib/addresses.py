"""Addresses of C functions and of arrays, for the calls into NumPy's own compiled code."""

import ctypes

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT64


def table_of(functions):
    """Runs as Python. An array's contents are never part of the code, which can thus be cached."""
    table = np.array([ctypes.cast(each, ctypes.c_void_p).value for each in functions], UINT64)
    table.flags.writeable = False
    return table


_MEMMOVE = table_of([ctypes.memmove])


def address_of(array):
    """That of its first element. The array must be passed to each call that uses the address."""
    return p.call_address(p.read(_MEMMOVE, (0,)), UINT64, array, array, np.int64(0))
