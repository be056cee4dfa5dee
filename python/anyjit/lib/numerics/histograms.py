"""Histograms in several dimensions."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.shaping import on_axis
from anyjit.lib.operands import (
    FLOAT64,
    anywhere,
    axes_of,
    is_array,
    is_number,
    kind,
    operand,
    real_only,
    size_of,
)
from anyjit.lib.table import override


def _edges(values, bins, limits, axis):
    bins = operand(bins)
    if is_array(bins):
        if bins.ndim > 1:
            raise ValueError(f"`bins[{axis}]` must be a scalar or 1d array")
        if anywhere(bins[:-1] > bins[1:]):
            raise ValueError(f"`bins[{axis}]` must be monotonically increasing, when an array")
        return bins
    if bins < 1:
        raise ValueError(f"`bins[{axis}]` must be positive, when an integer")

    def spaced(first, last, origin):
        if not (np.isfinite(first) & np.isfinite(last)):
            raise ValueError(f"{origin} range of [{first}, {last}] is not finite")
        margin = p.select(first == last, 0.5, 0.0)
        return np.linspace(first - margin, last + margin, p.index(bins) + 1)

    if limits is None:
        ends = (
            (values.min(), values.max())
            if len(values)
            else (p.cast(0, values.dtype), p.cast(1, values.dtype))
        )
        return spaced(*ends, "autodetected")
    if limits[0] > limits[1]:
        raise ValueError("max must be larger than min in range parameter.")
    return spaced(limits[0], limits[1], "supplied")


def _count_of_dimensions(sample, bins, limits):
    """A constant, from whichever argument has one."""
    for count in (
        sample.shape[1],
        None if is_number(bins) else len(bins),
        None if limits is None else len(limits),
    ):
        if count is not None and p.is_constant(count):
            return count
    p.refuse(
        "the rank of this histogram depends on the sample's shape",
        "pass `bins` as a tuple with an item for each dimension",
    )


@override(np.histogramdd)
def histogramdd(sample, bins=10, range=None, density=None, weights=None):
    sample = sample if is_array(sample) and sample.ndim == 2 else np.atleast_2d(sample).T
    real_only(sample)
    count = _count_of_dimensions(sample, bins, range)
    if not is_number(bins) and len(bins) != sample.shape[1]:
        raise ValueError("The dimension of bins must be equal to the dimension of the sample x.")
    if range is not None and len(range) != sample.shape[1]:
        raise ValueError("range argument must have one entry per dimension")
    edges = [
        _edges(sample[:, at], bins if is_number(bins) else bins[at], None if range is None else range[at], at)
        for at in axes_of(count)
    ]
    # Each axis has a bin at either end for the values that are outside.
    shape, places = tuple([len(each) + 1 for each in edges]), 0
    for at, each in enumerate(edges):
        values = sample[:, at]
        places = places * shape[at] + np.searchsorted(each, values, "right") - (values == each[-1])
    totals = (
        np.bincount(places, weights, size_of(shape)).reshape(shape).astype(FLOAT64)[(slice(1, -1),) * count]
    )
    if not density:
        return totals, edges
    whole = totals.sum()
    for at, each in enumerate(edges):
        totals = totals / on_axis(np.diff(each), at, count)
    return totals / whole, edges


@override(np.histogram2d)
def histogram2d(x, y, bins=10, range=None, density=None, weights=None):
    if len(x) != len(y):
        raise ValueError("x and y must have the same length.")
    is_vector = is_array(bins) and bins.ndim == 1
    if is_vector and len(bins) <= 2:
        if kind(bins) == "f" and len(bins) == 2:
            raise TypeError("`bins[0]` must be an integer, when a scalar")
        raise ValueError("compiled code takes an array of `bins` for edges, so pass counts as a tuple")
    if is_vector or (not is_number(bins) and not is_array(bins) and len(bins) > 2):
        bins = (np.asarray(bins),) * 2
    totals, (across, down) = histogramdd((x, y), bins, range, density, weights)
    return totals, across, down
