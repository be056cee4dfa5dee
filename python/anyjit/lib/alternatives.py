"""Results whose dtype depends on a value."""

import numpy as np

from anyjit import njit
from anyjit.lib import primitives as p


@njit
def _tag(condition):
    """A number whose type tells the condition. The decorator keeps Numba's rules from promoting it."""
    return (np.float32(0), np.int8(0))[int(condition)]


def one_of(condition, first, second):
    """`first() if condition else second()`. The code that uses it is compiled for each one's dtype."""
    return p.split(lambda tag: first() if tag.dtype.kind == "i" else second(), _tag(bool(condition)))
