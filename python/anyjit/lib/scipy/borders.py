"""Extends arrays past their edges, in the modes of `scipy.ndimage`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64

_MODES = ("reflect", "grid-mirror", "mirror", "nearest", "wrap", "grid-wrap", "constant", "grid-constant")


def check_mode(mode):
    if not isinstance(mode, str):
        p.refuse("here the mode must be one string", "pass the same mode for every axis")
    if mode not in _MODES:
        raise RuntimeError("boundary mode not supported")


def source(at, n, mode):
    """Where a position's value comes from, or -1 for the constant."""
    if 0 <= at < n:
        return at
    if n == 0 or mode in ("constant", "grid-constant"):
        return -1
    if mode == "nearest" or n == 1:
        return 0 if at < 0 else n - 1
    if mode in ("wrap", "grid-wrap"):
        return at % n
    if mode == "mirror":
        return min(at % (2 * n - 2), -at % (2 * n - 2))
    return min(at % (2 * n), (-1 - at) % (2 * n))


def _sources(n, before, after, mode):
    sources = p.alloc((max(n + before + after, 0),), INT64)
    for at in range(len(sources)):
        p.write(sources, (at,), source(at - before, n, mode))
    return sources


def extended(a, widths, mode, value, dtype):
    """A copy with these widths before and after each axis, or `None` for an axis that stays as it is."""
    check_mode(mode)
    maps = tuple([None if pair is None else _sources(n, *pair, mode) for n, pair in zip(a.shape, widths)])
    result = p.alloc(tuple([n if each is None else len(each) for n, each in zip(a.shape, maps)]), dtype)

    def element(index):
        at = tuple([k if each is None else p.index(p.read(each, (k,))) for k, each in zip(index, maps)])
        if mode in ("constant", "grid-constant") and min(at) < 0:
            return p.cast(value, dtype)
        return p.cast(p.read(a, at), dtype)

    if a.size > 0:
        p.assign(result, element)
    else:
        result[...] = p.cast(value, dtype)
    return result


def taps_of(is_used, shape):
    """Where the true elements of a window are in it, and their offsets in a dense array of this shape."""
    places = np.nonzero(is_used)
    offsets = places[0]
    for n, place in zip(shape[1:], places[1:]):
        offsets = offsets * n + place
    return places, offsets


def offset_of(index, shape):
    offset = index[0]
    for n, at in zip(shape[1:], index[1:]):
        offset = offset * n + at
    return offset


def correlated(padded, weights, is_used, shape):
    """The weighted sum of each window of a dense array, in that array's dtype."""
    places, offsets = taps_of(is_used, padded.shape)
    factors, flat = weights[places].astype(padded.dtype), padded.reshape(-1)

    def element(index):
        start, total = offset_of(index, padded.shape), p.cast(0, padded.dtype)
        for tap in range(len(offsets)):
            total += p.read(factors, (tap,)) * p.read(flat, (start + p.index(p.read(offsets, (tap,))),))
        return total

    return p.generate(shape, element)
