"""The user's function, as SciPy's solvers call it."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import kind


def with_arguments(function, args):
    """A function of one number. Its result is a float64, so that a solver's own arithmetic never raises."""
    extra = args if isinstance(args, tuple) else (args,)

    def call(x):
        value = function(x, *extra)
        if not p.is_number(value) or kind(value) == "c":
            p.refuse(f"the function must give one real number, not {p.describe(value)}", "return a float")
        return np.float64(value)

    return call
