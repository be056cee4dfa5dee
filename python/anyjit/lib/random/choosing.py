"""What the shuffles and choices of the legacy stream and of a `Generator` share."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT32, FLOAT64, INT64, anywhere, is_array, operand

EXACT_ARITHMETIC = True


def swapper(x):
    """A function that exchanges two of a list's items or of an array's rows."""
    if is_array(x):
        p.check_writable(x, "array is read-only")
    elif not isinstance(x, list):
        p.refuse(f"shuffle takes an array or a list, not {p.describe(x)}", "convert it with np.array")

    def swap(at, other):
        held = x[other].copy() if is_array(x) else x[other]
        x[other] = x[at]
        x[at] = held

    return swap


def chosen_from(population, choose):
    """`choose` takes a count or a plain array. For text, times or halves, it is given their positions."""
    items = operand(population)
    if not p.is_array_stand_in(items):
        return choose(items)
    if items.ndim != 1:
        p.refuse("choice takes such items only as a vector", "choose positions, and index with them")
    return items[choose(np.arange(len(items)))]


def checked_weights(weights, count, is_legacy):
    """A copy in float64."""
    given = np.asarray(weights)
    weights = np.array(given, FLOAT64)
    if weights.ndim != 1:
        raise ValueError("'p' must be 1-dimensional" if is_legacy else "p must be 1-dimensional")
    if weights.size != count:
        raise ValueError("'a' and 'p' must have same size" if is_legacy else "a and p must have same size")
    total, subject = np.sum(weights), "probabilities" if is_legacy else "Probabilities"
    if np.isnan(total):
        raise ValueError(f"{subject} contain NaN")
    if anywhere(weights < 0):
        raise ValueError(f"{subject} are not non-negative")
    if abs(total - 1) > (2**-11.5 if given.dtype == FLOAT32 else 2.0**-26):
        more = "" if is_legacy else ". See Notes section of docstring for more information."
        raise ValueError(f"{subject} do not sum to 1{more}")
    return weights


def weighted_positions(weights, count, replace, uniform):
    """`uniform(n)` draws a vector. Without replacement, each round draws as many as are still missing."""

    def positions(count):
        bounds = np.cumsum(weights)
        return np.searchsorted(bounds / bounds[-1], uniform(count), side="right")

    if replace:
        return positions(count)
    if np.sum(weights > 0) < count:
        raise ValueError("Fewer non-zero entries in p than size")
    found, filled = p.alloc((count,), INT64), 0
    while filled < count:
        for position in positions(count - filled):
            if weights[position] > 0:
                weights[position], found[filled] = 0, position
                filled += 1
    return found
