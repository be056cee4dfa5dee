"""Medians, quantiles and percentiles."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.ordering import generated, order_along
from anyjit.lib.arrays.reductions import mean_type
from anyjit.lib.arrays.searching import count_leading
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.arrays.sorting_lines import partitioned_lines
from anyjit.lib.numpy_versions import NAN_QUANTILES_KEEP_DTYPE, QUANTILE_TAKES_DTYPE
from anyjit.lib.operands import (
    FLOAT32,
    FLOAT64,
    INT64,
    axes_of,
    check_same_kind,
    delivered,
    everywhere,
    is_array,
    kind,
    operand,
    shape_of,
    size_of,
    with_axes,
)
from anyjit.lib.table import override


def _from_ranks(a, axis, out, keepdims, skips_nans, q, pick, keeps_order=False):
    """For each part of an array along the axes, `pick(ranked, count, index)` for each index of `q`.

    `ranked(k)` is the part's element at place `k` in order, for a place near that fraction of the way.
    A NaN that is not skipped stands for them all.
    """
    leading = shape_of(q)
    fractions = as_vector(q) if leading else p.generate((1,), lambda _: p.cast(q, FLOAT64))

    def over(axes):
        kept = tuple([each for each in axes_of(a.ndim) if each not in axes])
        moved = p.permute(a, kept + tuple(axes))
        outer, length = moved.shape[: len(kept)], size_of(moved.shape[len(kept) :])
        lines = partitioned_lines(
            moved if len(axes) == 1 else moved.reshape(outer + (length,)), fractions, True
        )

        def element(at):
            def item(place):
                return p.read(lines, at[len(leading) :] + (place,))

            count = length if kind(a) not in "fc" else count_leading(length, lambda k: ~np.isnan(item(k)))
            is_spoiled = (count < length) & (not skips_nans)
            return pick(
                lambda place: item(p.select(is_spoiled, length - 1, place)), count, at[: len(leading)]
            )

        result = generated(leading + outer, element, order_along(a, kept) if keeps_order else None)
        if not keepdims:
            return operand(result)
        return result[(...,) + tuple([None if each in axes else slice(None) for each in axes_of(a.ndim)])]

    return delivered(with_axes(axis, a.ndim, over), out)


def _define_median(function, skips_nans):
    @override(function)
    def median(a, axis=None, out=None, overwrite_input=False, keepdims=False):
        a = np.asarray(a)
        dtype = mean_type(a, None)

        def middle(ranked, count, _):
            if count == 0:
                return p.cast(0, dtype) / 0
            low, high = p.cast(ranked((count - 1) >> 1), dtype), p.cast(ranked(count >> 1), dtype)
            return low if count & 1 else (low + high) / 2

        return _from_ranks(a, axis, out, keepdims, skips_nans, 0.5, middle, keeps_order=not skips_nans)


_define_median(np.median, False)
_define_median(np.nanmedian, True)


def _between(low, high, fraction):
    """Measures from the nearer end, so that both ends are exact."""
    gap = high - low
    return p.select(fraction >= 0.5, high - gap * (1 - fraction), low + gap * fraction)


def _quantile_of(ranked, count, q, method):
    # A float32 `q` can round the place up past the end, and another thread can change `q` after its check.
    def in_range(place, last):
        return max(min(p.index(p.cast(place, INT64)), last), 0)

    place = (count - 1) * q
    if method == "linear" and kind(q) != "f":
        return ranked(in_range(place, count - 1))
    above = in_range(np.ceil(place), count - 1)
    below = in_range(np.floor(place), above)
    fraction = place - below
    if method == "linear":
        return _between(ranked(below), ranked(min(below + 1, count - 1)), fraction)
    if method == "midpoint":
        half = 0.5 if p.is_python(q) or kind(q) != "f" else p.cast(0.5, q.dtype)
        return _between(ranked(below), ranked(above), half)
    is_above = method == "higher" or (method == "nearest" and np.rint(place) > below)
    return ranked(p.select(is_above, above, below))


def _as_fraction(q, whole, a):
    if not QUANTILE_TAKES_DTYPE or kind(a) != "f":
        return q if whole == 1 else q / whole
    if whole != 1:
        return q / p.cast(whole, a.dtype)
    return p.cast(q, a.dtype) if isinstance(q, (int, float)) else q


def _define_quantile(function, whole, skips_nans):
    @override(function)
    def quantile(a, q, axis=None, out=None, overwrite_input=False, method="linear", keepdims=False):
        a = np.asarray(a)
        q = _as_fraction(operand(q), whole, a)
        if method not in ("linear", "lower", "higher", "nearest", "midpoint"):
            p.refuse(
                f"the method {method} is not supported", "use linear, lower, higher, nearest or midpoint"
            )
        if out is not None and method in ("linear", "midpoint") and kind(q) == "f":
            check_same_kind(FLOAT64, out.dtype)
        if kind(a) == "c":
            raise TypeError("a must be an array of real numbers")
        if not everywhere((q >= 0) & (q <= 1)):
            raise ValueError(
                f"{'Quantiles' if whole == 1 else 'Percentiles'} must be in the range [0, {whole}]"
            )
        if a.size == 0 and not skips_nans and 0 in _reduced_extents(a, axis):
            raise IndexError("index -1 is out of bounds for axis 0 with size 0")

        def pick(ranked, count, at):
            def item(place):
                return ranked(place) if count > 0 else p.cast(np.nan, a.dtype)

            return _quantile_of(item, max(count, 1), p.element(q, at), method)

        if a.size == 0 and skips_nans and kind(a) != "f":
            raise ValueError("compiled code has no quantile of an empty array of integers")
        if a.size == 0 and skips_nans and shape_of(q):
            raise ValueError("compiled code has no array of quantiles of an empty array")
        result = _from_ranks(a, axis, out, keepdims, skips_nans, q, pick)
        is_widened = a.dtype == FLOAT32 and is_array(result) and result.dtype == FLOAT64
        # NumPy keeps all the results in the dtype of the first part's, which for NaN is the array's.
        nan_keeps_dtype = skips_nans and (NAN_QUANTILES_KEEP_DTYPE or not shape_of(q))
        if nan_keeps_dtype and is_widened and a.size > 0 and _starts_with_nans(a, axis):
            result[...] = result.astype(FLOAT32)
        return result


def _starts_with_nans(a, axis):
    def first_part(axes):
        return a[tuple([slice(None) if each in axes else 0 for each in axes_of(a.ndim)])]

    return with_axes(axis, a.ndim, lambda axes: everywhere(np.isnan(first_part(axes))))


def _reduced_extents(a, axis):
    return with_axes(axis, a.ndim, lambda axes: tuple([a.shape[at] for at in axes]))


_define_quantile(np.quantile, 1, False)
_define_quantile(np.nanquantile, 1, True)
_define_quantile(np.percentile, 100, False)
_define_quantile(np.nanpercentile, 100, True)
