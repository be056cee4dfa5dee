"""The user's function, as SciPy's solvers call it."""

import numpy as np


def with_arguments(function, args):
    """A function of one number. Its result is a float64, so that a solver's own arithmetic never raises."""
    extra = args if isinstance(args, tuple) else (args,)
    return lambda x: np.float64(function(x, *extra))
