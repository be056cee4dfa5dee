"""Whether a result is NumPy's."""

from typing import Any

import numpy as np


def agrees(actual: Any, expected: Any) -> bool:
    """The same shapes and whole numbers, and floats as near as re-associated sums leave them."""
    if isinstance(expected, tuple):
        alike = isinstance(actual, tuple) and len(actual) == len(expected)
        return alike and all(map(agrees, actual, expected))
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape != expected.shape or (expected.ndim and actual.dtype != expected.dtype):
        return False
    if expected.dtype.kind not in "fc":
        return np.array_equal(actual, expected)
    tolerance = 1e-3 if np.finfo(expected.dtype).bits == 32 else 1e-7
    largest = np.abs(expected).max(where=np.isfinite(expected), initial=0)
    return np.allclose(actual, expected, rtol=tolerance, atol=tolerance * largest / 100)
