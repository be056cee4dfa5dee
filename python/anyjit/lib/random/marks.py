"""Telling the dependence analysis which random state an iteration uses."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable
from anyjit.lib.operands import INT64, UINT64

# Nothing reads these. There are so many that two generators seldom share a line of the cache.
_MARK_BITS = 14
_MARKS = cacheable(np.zeros(1 << _MARK_BITS, INT64), __name__, "marks", is_written=True)


def mark_use(address):
    """Shows the dependence analysis, which cannot see into C, that an iteration changes the state here.

    A state that all iterations use thus makes a `prange` loop serial.
    """
    place = p.binary("shr", p.cast(address, UINT64) * 0x1E3779B97F4A7C15, 64 - _MARK_BITS)
    p.write(_MARKS, (p.index(p.cast(place, INT64)),), 1)
