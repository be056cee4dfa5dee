"""Binary search in sorted arrays."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.arrays.sorting_lines import precedes
from anyjit.lib.numpy_versions import DIGITIZE_REJECTS_NAN
from anyjit.lib.operands import INT64, anywhere, check_one_axis, is_array, kind, operand, own_dtype, real_only
from anyjit.lib.table import override


def count_leading(length, holds):
    """How many positions satisfy `holds`, given that they all come before those that do not."""
    first = 0
    # The count of steps depends on the length alone, so the end of the loop is predicted.
    while length > 0:
        half = length >> 1
        first, length = first + ((length - half) & -int(holds(first + half))), half
    return first


def _search_by_routine(a, v, goes_after_equals):
    values = as_vector(v if v.dtype == a.dtype else dense_copy(v, a.dtype))
    places = p.alloc(values.shape, INT64)
    settings = routines.code_of(a.dtype), int(goes_after_equals)
    routines.run("search", 1, p.may_thread(), places, values, a, *settings)
    return places if v.ndim == 1 else p.restride(places, 0, v.shape, None, INT64)


@override(np.searchsorted, np.ndarray.searchsorted)
def searchsorted(a, v, side="left", sorter=None):
    a, v = np.asarray(a), operand(v)
    check_one_axis(a)
    if side not in ("left", "right"):
        raise ValueError(f"search side must be 'left' or 'right' (got '{side}')")
    if sorter is not None:
        sorter = np.asarray(sorter)
        if sorter.shape != a.shape:
            raise ValueError("sorter.size must equal a.size")
        if anywhere((sorter < 0) | (sorter >= len(a))):
            raise ValueError("Sorter index out of range.")
        a = a[sorter]
    dtype = p.result_type(a, own_dtype(v))
    if is_array(v) and a.dtype == dtype and dtype.kind != "c" and not (p.offloads() or p.in_region()):
        return _search_by_routine(a, v, side == "right")

    def place(value):
        def is_before(at):
            item, wanted = p.cast(p.read(a, (at,)), dtype), p.cast(value, dtype)
            return precedes(item, wanted) if side == "left" else ~precedes(wanted, item)

        return p.cast(count_leading(len(a), is_before), INT64)

    return p.generate(v.shape, lambda at: place(p.read(v, at))) if is_array(v) else place(v)


def _starts_rising(bins):
    for edge in bins[1:]:
        if edge != bins[0]:
            return bool(bins[0] < edge)
    return True


@override(np.digitize)
def digitize(x, bins, right=False):
    bins = np.asarray(bins)
    if kind(operand(x)) == "c":
        raise TypeError("x may not be complex")
    real_only(bins)
    check_one_axis(bins)
    is_rising = _starts_rising(bins)
    turns = anywhere(bins[1:] < bins[:-1]) if is_rising else anywhere(bins[1:] > bins[:-1])
    if turns or (DIGITIZE_REJECTS_NAN and kind(bins) == "f" and len(bins) > 1 and anywhere(np.isnan(bins))):
        raise ValueError("bins must be monotonically increasing or decreasing")
    edges = bins[:: 1 if is_rising else -1]
    places = searchsorted(edges, x, "left") if right else searchsorted(edges, x, "right")
    return places if is_rising else len(bins) - places
