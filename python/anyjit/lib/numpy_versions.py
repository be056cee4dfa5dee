"""Where NumPy's results depend on its version. Compiled code follows the one that is installed."""

import numpy as np

_VERSION = tuple(map(int, np.__version__.split(".")[:2]))

# `np.count_nonzero` of a whole array gives Python's `int`.
COUNT_IS_PYTHONS = _VERSION < (2, 3)
# `np.round` gives an array of integers back as itself, if it has no digits to drop.
ROUND_KEEPS_INTEGERS = _VERSION < (2, 4)
# A Python number or a `float64` that is given for a quantile of floats takes the array's dtype.
QUANTILE_TAKES_DTYPE = _VERSION < (2, 4)

# `np.linalg.eig` and `eigvals` give real numbers for a real matrix whose eigenvalues are all real.
EIGENVALUES_MAY_BE_REAL = _VERSION < (2, 5)
# A masked array's fill value is cast when a result has another dtype.
FILL_VALUE_FOLLOWS_DTYPE = _VERSION >= (2, 5)
# `spawn` raises `ValueError` for a negative count, and not `OverflowError`.
SPAWN_CHECKS_COUNT = _VERSION >= (2, 5)
# `np.where` raises for a Python integer that the result's dtype cannot hold, and does not wrap it.
WHERE_CHECKS_INTEGERS = _VERSION >= (2, 5)
# `np.cross` takes only vectors of three.
CROSS_NEEDS_THREE = _VERSION >= (2, 5)
# `np.meshgrid` gives a list for sparse grids that are not copies.
SPARSE_VIEWS_ARE_A_LIST = _VERSION < (2, 5)
# `np.linalg.cond` has an answer by singular values for a matrix that is not finite.
COND_TAKES_NAN = _VERSION >= (2, 5)
# `np.nanquantile` of a part that is all NaN has the array's dtype for an array of quantiles, as for one.
NAN_QUANTILES_KEEP_DTYPE = _VERSION < (2, 5)

# `np.concatenate` and `np.choose` raise for a Python integer as `np.where` does.
JOINS_CHECK_INTEGERS = _VERSION >= (2, 6)
# `np.base_repr` of zero has a digit besides its padding.
PADDED_ZERO_HAS_A_DIGIT = _VERSION >= (2, 6)
# `np.i0` overflows only where its true value does, and not with `exp`. At infinity it is not NaN.
I0_HAS_FULL_RANGE = _VERSION >= (2, 6)
# `np.digitize` counts bins with a NaN as out of order.
DIGITIZE_REJECTS_NAN = _VERSION >= (2, 6)
# `np.arange` has no default step for complex bounds.
COMPLEX_RANGE_NEEDS_STEP = _VERSION >= (2, 6)
# `np.linspace` between equal infinities has a step of zero, and its result is in C order.
LINSPACE_COMPARES_ENDS = _VERSION >= (2, 6)
# `np.positive` takes booleans.
BOOLEANS_HAVE_PLUS = _VERSION >= (2, 6)
# `ufunc.outer` takes Python's numbers as weak.
OUTER_IS_WEAK = _VERSION >= (2, 6)
# `np.reciprocal` of a complex zero has an infinite real part.
COMPLEX_RECIPROCAL_HAS_POLE = _VERSION >= (2, 6)
# `np.unwrap` is a generalised ufunc, so it casts its operands first and lays its result out along the axis.
UNWRAP_IS_A_UFUNC = _VERSION >= (2, 6)
# `np.gradient` subtracts integer coordinates before it makes floats of them.
GRADIENT_SUBTRACTS_INTEGERS = _VERSION >= (2, 6)
# `np.intersect1d` of `uint64` and signed integers is in `int64`, and not in `float64`.
INTERSECTION_KEEPS_INTEGERS = _VERSION >= (2, 6)
# `np.insert` checks several positions against the array's length, as it does one.
INSERT_CHECKS_POSITIONS = _VERSION >= (2, 6)
# A series' `fromroots` widens the domain that it finds for equal roots, as `fit` does.
FROMROOTS_WIDENS_DOMAIN = _VERSION >= (2, 6)
# `pinv` of an empty matrix of integers has their dtype, where that of any other has floats.
EMPTY_PINV_KEEPS_INTEGERS = _VERSION < (2, 6)
