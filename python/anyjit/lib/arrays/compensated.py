"""Compensated summation, for a device that has no wider type to add in.

A work-item may add up millions of terms in a row. So a total is a pair: the rounded sum, and the sum of what
each rounding lost.
"""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import real_type

EXACT_ARITHMETIC = True


def _add(total, term):
    """Knuth's two-sum."""
    high, low = total
    rounded = high + term
    share = rounded - high
    return rounded, low + ((high - (rounded - share)) + (term - share))


def _folded(total):
    """The same sum, with as much of the loss as fits put back."""
    rounded, low = total
    # At infinity the loss is NaN.
    low = p.select(np.isfinite(low), low, 0)
    high = rounded + low
    return high, p.select(np.isfinite(high), low - (high - rounded), 0)


def compensated_sum(shape, element, dtype):
    zero = p.cast(0, real_type(dtype))
    # Folding at each term makes a long chain of latencies. But without it the sum of singles' losses would
    # drift, and from a GPU the host would wait for two numbers.
    folds_at_once = zero.dtype.itemsize < 8 or (p.device_has("a GPU's schedule") and not p.in_kernel())

    def add(total, term):
        return _folded(_add(total, term)) if folds_at_once else _add(total, term)

    def join(earlier, later):
        return add((earlier[0], earlier[1] + later[1]), later[0])

    def value_of(total):
        return total[0] if folds_at_once else _folded(total)[0]

    if dtype.kind == "f":
        return value_of(p.reduce(shape, (zero, zero), lambda total, i: add(total, element(i)), join, False))

    def add_parts(total, index):
        term = element(index)
        return add(total[:2], term.real) + add(total[2:], term.imag)

    def join_parts(earlier, later):
        return join(earlier[:2], later[:2]) + join(earlier[2:], later[2:])

    total = p.reduce(shape, (zero,) * 4, add_parts, join_parts, False)
    return p.make_complex(value_of(total[:2]), value_of(total[2:]))
