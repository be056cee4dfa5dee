"""Compensated summation, for a device that has no wider type to add in.

A work-item may add up millions of terms in a row. So a total is a pair: the rounded sum, and the sum of what
each rounding lost.
"""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import real_type

EXACT_ARITHMETIC = True


def _add(total, term):
    """Knuth's two-sum. The loss is folded back in at once, or its own sum would drift."""
    high, low = total
    rounded = high + term
    share = rounded - high
    low += (high - (rounded - share)) + (term - share)
    # At infinity the loss is NaN.
    low = p.select(np.isfinite(low), low, 0)
    high = rounded + low
    return high, p.select(np.isfinite(high), low - (high - rounded), 0)


def _join(earlier, later):
    return _add((earlier[0], earlier[1] + later[1]), later[0])


def compensated_sum(shape, element, dtype):
    zero = p.cast(0, real_type(dtype))
    if dtype.kind == "f":
        return p.reduce(shape, (zero, zero), lambda total, i: _add(total, element(i)), _join, False)[0]

    def step(total, index):
        term = element(index)
        return _add(total[:2], term.real) + _add(total[2:], term.imag)

    def join(earlier, later):
        return _join(earlier[:2], later[:2]) + _join(earlier[2:], later[2:])

    total = p.reduce(shape, (zero,) * 4, step, join, False)
    return p.make_complex(total[0], total[2])
