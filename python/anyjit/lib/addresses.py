"""Addresses of C functions and of arrays, for the calls into NumPy's own compiled code."""

import ctypes
import sys

import numpy as np

from anyjit._compiler._reads import TABLE_LABELS
from anyjit.lib import primitives as p
from anyjit.lib.operands import UINT64


def cacheable(table, module, name, is_written=False):
    """Runs as Python. Names an array in a module, so that cached code can find it again.

    The name must change whenever the array's layout does.
    """
    table.flags.writeable = is_written
    label = type(f"_Table_{name}", (), {"__module__": module, "table": table})
    setattr(sys.modules[module], label.__name__, label)
    TABLE_LABELS[id(table)] = label
    return table


def for_each_call(make, module, name):
    """Runs as Python. Gives an array that compiled code takes for the one that `make` gives at each call."""
    table = cacheable(make(), module, name, is_written=True)
    TABLE_LABELS[id(table)].anew = property(lambda _: make())
    return table


def table_of(functions):
    """Runs as Python. An array's contents are never part of the code, which can thus be cached."""
    table = np.array([ctypes.cast(each, ctypes.c_void_p).value for each in functions], UINT64)
    table.flags.writeable = False
    return table


_MEMMOVE = cacheable(table_of([ctypes.memmove]), __name__, "memmove")


def address_of(array):
    """That of its first element. The array must be passed to each call that uses the address."""
    return p.call_address(p.read(_MEMMOVE, (0,)), UINT64, array, array, np.int64(0))
