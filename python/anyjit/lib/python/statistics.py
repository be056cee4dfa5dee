"""`statistics`. Python works in fractions and rounds once, so these carry a second float for the error."""

import math
import statistics
from collections import Counter

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import new_list
from anyjit.lib.table import override

EXACT_ARITHMETIC = True
EXACT_INTEGERS = True


def _items(data, least, message):
    items = new_list(data)
    if len(items) < least:
        raise statistics.StatisticsError(message)
    return items


def _quotient(terms, divisor):
    """The sum of some floats over a count, and what that lacks."""
    first = math.fsum(terms) / divisor
    if not math.isfinite(first):
        return first, 0.0
    product = first * divisor
    rest = math.fsum([*terms, -product, -float(p.fma(first, float(divisor), -product))]) / divisor
    return first + rest, rest - (first + rest - first)


def _as_items_type(items, value):
    """Python gives the items' own class, or for integers a float unless the value is whole."""
    for item in items:
        if isinstance(item, np.generic) and not isinstance(item, np.float64):
            p.refuse(
                "`statistics` takes Python's numbers and float64 in compiled code", "use NumPy's function"
            )
        if isinstance(item, np.float64):
            return np.float64(value)
    for item in items:
        if isinstance(item, float):
            return value
    return int(value) if value == math.floor(value) else value


def _floats(items):
    for item in items:
        if isinstance(item, int) and abs(item) > 2**53:
            raise OverflowError("compiled code takes the statistics of integers only up to 2**53")
    return new_list([float(item) for item in items])


@override(statistics.mean)
def mean(data):
    items = _items(data, 1, "mean requires at least one data point")
    return _as_items_type(items, _quotient(_floats(items), len(items))[0])


@override(statistics.fmean)
def float_mean(data):
    items = _items(data, 1, "fmean requires at least one data point")
    return math.fsum(items) / len(items)


def _variance(items, lost):
    """The mean squared deviation, with `lost` degrees of freedom, and what that lacks."""
    values = _floats(items)
    centre, rest = _quotient(values, len(values))
    squares = new_list()
    for value in values:
        high = value - centre
        moved = high - value
        low = (value - (high - moved)) - (centre + moved) - rest
        squares.extend((high * high, float(p.fma(high, high, -(high * high))), (2 * high + low) * low))
    return _quotient(squares, len(values) - lost)


def _define_spread(variance, deviation, lost, needed):
    variance_message, deviation_message = (
        f"{own.__name__} requires at least {needed}" for own in (variance, deviation)
    )

    @override(variance)
    def variance_of(data):
        items = _items(data, lost + 1, variance_message)
        return _as_items_type(items, _variance(items, lost)[0])

    @override(deviation)
    def deviation_of(data):
        square, rest = _variance(_items(data, lost + 1, deviation_message), lost)
        root = math.sqrt(square)
        return root + (float(p.fma(-root, root, square)) + rest) / (2 * root) if root else root


_define_spread(statistics.variance, statistics.stdev, 1, "two data points")
_define_spread(statistics.pvariance, statistics.pstdev, 0, "one data point")


def _middle(data):
    items = _items(data, 1, "no median for empty data")
    items.sort()
    return items[(len(items) - 1) // 2], items[len(items) // 2], len(items) % 2 == 1


@override(statistics.median)
def median(data):
    low, high, is_one = _middle(data)
    return low if is_one else (low + high) / 2


@override(statistics.median_low)
def median_low(data):
    return _middle(data)[0]


@override(statistics.median_high)
def median_high(data):
    return _middle(data)[1]


@override(statistics.mode)
def mode(data):
    return Counter(_items(data, 1, "no mode for empty data")).most_common(1)[0][0]
