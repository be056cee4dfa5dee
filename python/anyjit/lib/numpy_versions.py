"""Where NumPy's results depend on its version. Compiled code follows the one that is installed."""

import numpy as np

_VERSION = tuple(map(int, np.__version__.split(".")[:2]))

# `np.count_nonzero` of a whole array gives Python's `int`.
COUNT_IS_PYTHONS = _VERSION < (2, 3)
# `np.round` gives an array of integers back as itself, if it has no digits to drop.
ROUND_KEEPS_INTEGERS = _VERSION < (2, 4)
# A Python number or a `float64` that is given for a quantile of floats takes the array's dtype.
QUANTILE_TAKES_DTYPE = _VERSION < (2, 4)
