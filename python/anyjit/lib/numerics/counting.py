"""Counting values into bins."""

import numpy as np

from anyjit import prange
from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.arrays.reductions import running_type
from anyjit.lib.arrays.searching import searchsorted
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.arrays.subscripts import extremes, index_array
from anyjit.lib.numerics.bin_widths import bin_count
from anyjit.lib.operands import (
    FLOAT64,
    INT64,
    anywhere,
    check_not_boolean,
    check_one_axis,
    is_number,
    kind,
    operand,
    real_only,
)
from anyjit.lib.table import override

_BLOCK = 1 << 16


def _tally(count, bins, weights, dtype):
    """Adds up the weights by their bins. An item whose bin is `count` is left out."""
    totals = np.zeros(count, dtype)
    values = p.generate(bins.shape, lambda at: p.cast(1 if weights is None else p.read(weights, at), dtype))

    def add():
        for at in prange(len(bins)):
            place = p.index(p.read(bins, (at,)))
            if (place >= 0) & (place < count):
                p.write(totals, (place,), p.read(totals, (place,)) + p.read(values, (at,)))

    p.scatter("add", totals, values, (bins,), add)
    return totals


@override(np.bincount)
def bincount(x, /, weights=None, minlength=0):
    x = index_array(x)
    if kind(x) not in "biu":
        p.refuse(f"bincount counts integers, not {x.dtype}", "convert with astype(np.int64)")
    check_one_axis(x)
    check_not_boolean(minlength)
    if minlength < 0:
        raise ValueError("'minlength' must not be negative")
    x = np.asarray(x, INT64)
    least, greatest = extremes(x)
    if least < 0:
        raise ValueError("'list' argument must have no negative elements")
    if weights is not None:
        weights = np.asarray(weights)
        real_only(weights)
        if weights.shape != x.shape:
            raise ValueError("The weights and list don't have the same length.")
    count = max(int(greatest) + 1, p.index(minlength))
    return _tally(count, x, weights, INT64 if weights is None else FLOAT64)


def _spaced_edges(first, last, count, a, origin):
    if not (np.isfinite(first) & np.isfinite(last)):
        raise ValueError(f"{origin} range of [{first}, {last}] is not finite")
    dtype, margin = p.result_type(first, last, a, 1.0), p.select(first == last, 0.5, 0.0)
    edges = np.linspace(first - margin, last + margin, count + 1, dtype=dtype)
    # Bins that are much wider than their edges' rounding need no look at those, which may be on a device.
    about, width = np.finfo(dtype), np.float64(last) - np.float64(first)
    rounding = about.eps * (abs(np.float64(first)) + abs(np.float64(last))) + about.tiny
    if not 8 * count * rounding < width < about.max / 4 and anywhere(edges[:-1] >= edges[1:]):
        raise ValueError(f"Too many bins for data range. Cannot create {count} finite-sized bins.")
    return edges


def _equal_edges(a, count, limits):
    if count < 1:
        raise ValueError("`bins` must be positive, when an integer")
    if limits is not None:
        first, last = limits
        if first > last:
            raise ValueError("max must be larger than min in range parameter.")
        return _spaced_edges(first, last, count, a, "supplied")
    if a.size == 0:
        return _spaced_edges(0, 1, count, a, "autodetected")
    return _spaced_edges(a.min(), a.max(), count, a, "autodetected")


def _given_edges(bins):
    edges = np.asarray(bins)
    if edges.ndim != 1:
        raise ValueError("`bins` must be 1d, when an array")
    if anywhere(edges[:-1] > edges[1:]):
        raise ValueError("`bins` must increase monotonically, when an array")
    return edges


def _search(value, edge, last):
    """The last bin whose lower edge is at most the value. With a fixed count of steps, it can be fused."""
    low, high = 0, last
    for _ in range(64 - p.index(p.unary("leading_zeros", p.cast(last, INT64)))):
        middle = (low + high + 1) >> 1
        is_reached = edge(middle) <= value
        low, high = p.select(is_reached, middle, low), p.select(is_reached, high, max(middle - 1, low))
    return low


def _bin_among_equal(edges):
    """A function that finds a value's bin. Only one that is within rounding of an edge looks at the edges."""
    first, last, count = p.read(edges, (0,)), p.read(edges, (len(edges) - 1,)), len(edges) - 1
    scale = count / (last - first)
    doubt = 32 * np.finfo(edges.dtype).eps * (abs(first) + abs(last)) * scale

    def bin_of(value):
        estimate = (value - first) * scale
        whole = np.floor(estimate)
        if (abs(estimate - whole - 0.5) < 0.5 - doubt) & (estimate > 0) & (estimate < count):
            return p.index(p.cast(whole, INT64))
        return _bin_of(value, edges, True)

    return bin_of


def _is_within(value, last_edge):
    """NumPy sorts NaN after everything."""
    return (value <= last_edge) | (last_edge != last_edge)


def _bin_of(value, edges, are_equal):
    """Each bin holds its lower edge, and the last holds both. A value outside them all gets their count."""
    last = len(edges) - 2

    def edge(at):
        return p.read(edges, (at,))

    if not are_equal:
        is_inside = last >= 0 and (value >= edge(0)) & _is_within(value, edge(last + 1))
        return _search(value, edge, last) if is_inside else max(last + 1, 0)
    estimate = (value - edge(0)) / (edge(last + 1) - edge(0)) * (last + 1)
    place = max(min(p.index(p.cast(estimate, INT64)), last), 0)
    # Rounding can put the estimate one bin out, and the edges decide.
    place += int((value >= edge(place + 1)) & (place < last)) - int(value < edge(place))
    return p.select((value >= edge(0)) & (value <= edge(last + 1)), place, last + 1)


def _tally_by_searching(values, edges, weights, dtype):
    """Takes the values a block at a time, so that their bins stay in the cache."""
    count = max(len(edges) - 1, 0)
    totals, lower = np.zeros(count, dtype), np.asarray(edges[:-1], p.result_type(values, edges))
    block = max(_BLOCK, count)

    def tally(part):
        own, last = dense_copy(values[part], lower.dtype), p.read(edges, (count,))
        reached = searchsorted(lower, own, "right")
        places = np.where((reached > 0) & _is_within(own, last), reached - 1, count)
        return _tally(count, places, None if weights is None else weights[part], dtype)

    for start in range(0, len(values) if count > 0 else 0, block):
        totals += tally(slice(start, start + block))
    return totals


def _places(values, edges, are_equal):
    if are_equal and not p.offloads():
        bin_of = _bin_among_equal(edges)
        return p.generate(values.shape, lambda at: bin_of(p.read(values, at)))
    return p.generate(values.shape, lambda at: _bin_of(p.read(values, at), edges, are_equal))


def _prepared(a, bins, limits, weights):
    """The values and the weights as vectors, the edges, and whether those are evenly spaced."""
    a = np.asarray(a)
    real_only(a)
    if weights is not None and np.shape(weights) != a.shape:
        raise ValueError("weights should have the same shape as a.")
    values, weights = as_vector(a), weights if weights is None else as_vector(weights)
    if isinstance(bins, str) and weights is not None:
        raise TypeError("Automated estimation of the number of bins is not supported for weighted data")
    bins = bin_count(bins, values, limits) if isinstance(bins, str) else operand(bins)
    edges = _equal_edges(values, p.index(bins), limits) if is_number(bins) else _given_edges(bins)
    return values, weights, edges, is_number(bins)


@override(np.histogram_bin_edges)
def histogram_bin_edges(a, bins=10, range=None, weights=None):
    return _prepared(a, bins, range, weights)[2]


@override(np.histogram)
def histogram(a, bins=10, range=None, density=None, weights=None):
    values, weights, edges, are_equal = _prepared(a, bins, range, weights)
    dtype = INT64 if weights is None else weights.dtype
    if are_equal or p.offloads() or p.in_region():
        places = _places(values, edges, are_equal)
        totals = _tally(max(len(edges) - 1, 0), places, weights, running_type(dtype)).astype(dtype)
    else:
        totals = _tally_by_searching(values, edges, weights, running_type(dtype)).astype(dtype)
    return (totals / np.diff(edges).astype(FLOAT64) / totals.sum() if density else totals), edges
