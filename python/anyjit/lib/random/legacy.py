"""One definition for a function of `np.random` and for the method of `RandomState` that has its name."""

import inspect

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64
from anyjit.lib.table import override

METHODS = {}
_LONG = np.dtype(np.long)


def default_integer():
    """The dtype of the legacy stream's integers. In NumPy it is C's `long`, which has 32 bits on Windows."""
    return INT64 if p.follows_numba() else _LONG


def _define_shared(function, implementation):
    parameters = list(inspect.signature(implementation).parameters.values())[1:]
    names = tuple(each.name for each in parameters)
    name, listed = f"numpy.random.{function.__name__}", ", ".join(map(str, parameters))

    @override(function)
    def shared(*args, **keywords):
        for keyword in keywords:
            if keyword not in names:
                p.refuse(
                    f"{name} takes no argument `{keyword}` in compiled code", f"call it as {name}({listed})"
                )
        return implementation(0, *args, **keywords)


def legacy(*functions):
    """The decorated function takes a stream, as `streams.py` has them, and then NumPy's parameters."""

    def decorate(implementation):
        for function in functions:
            _define_shared(function, implementation)
            METHODS[function.__name__] = implementation
        return implementation

    return decorate
