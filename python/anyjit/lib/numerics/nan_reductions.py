"""The reductions that pass over NaN."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.reductions import along, fold
from anyjit.lib.operands import anywhere, delivered, everywhere, kind, operand
from anyjit.lib.table import override


def _without_nans(a, filler):
    a = np.asarray(a)
    return np.where(np.isnan(a), p.cast(filler, a.dtype), a) if kind(a) in "fc" else a


@override(np.nansum)
def nansum(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    return np.sum(_without_nans(a, 0), axis, dtype, out, keepdims, initial, where)


@override(np.nanprod)
def nanprod(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    return np.prod(_without_nans(a, 1), axis, dtype, out, keepdims, initial, where)


@override(np.nancumsum)
def nancumsum(a, axis=None, dtype=None, out=None):
    return np.cumsum(_without_nans(a, 0), axis, dtype, out)


@override(np.nancumprod)
def nancumprod(a, axis=None, dtype=None, out=None):
    return np.cumprod(_without_nans(a, 1), axis, dtype, out)


def _define_extreme(function, plain, ufunc, name):
    @override(function)
    def extreme(a, axis=None, out=None, keepdims=False, initial=None):
        a = np.asarray(a)

        def part(shape, element):
            if initial is None and 0 in shape:
                raise ValueError(f"zero-size array to reduction operation {name} which has no identity")
            if kind(a) not in "fc":
                return plain(p.generate(shape, element), initial=initial)
            value = fold(shape, element, p.cast(np.nan, a.dtype), lambda x, y: ufunc(x, y))
            return value if initial is None else ufunc(p.convert(initial, a.dtype), value)

        return along(a, axis, keepdims, out, part)


_define_extreme(np.nanmax, np.max, np.fmax, "fmax")
_define_extreme(np.nanmin, np.min, np.fmin, "fmin")


def _has_only_nans(a, axis):
    return everywhere(np.isnan(a)) if axis is None else anywhere(np.all(np.isnan(a), axis))


def _define_position(function, plain, worst):
    @override(function)
    def position(a, axis=None, out=None, *, keepdims=False):
        a = np.asarray(a)
        if kind(a) in "fc" and a.size > 0 and _has_only_nans(a, axis):
            raise ValueError("All-NaN slice encountered")
        return plain(_without_nans(a, worst), axis, out, keepdims=keepdims)


_define_position(np.nanargmax, np.argmax, -np.inf)
_define_position(np.nanargmin, np.argmin, np.inf)


def _require_inexact(dtype, out):
    if dtype is not None and p.as_dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")
    if out is not None and kind(out) not in "fc":
        raise TypeError("If a is inexact, then out must be inexact")


@override(np.nanmean)
def nanmean(a, axis=None, dtype=None, out=None, keepdims=False):
    a = np.asarray(a)
    if kind(a) not in "fc":
        return np.mean(a, axis, dtype, out, keepdims)
    _require_inexact(dtype, out)
    total = nansum(a, axis, dtype, None, keepdims)
    return delivered((total / np.sum(~np.isnan(a), axis, keepdims=keepdims)).astype(total.dtype), out)


@override(np.nanvar)
def nanvar(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False):
    a = np.asarray(a)
    if kind(a) not in "fc":
        return np.var(a, axis, dtype, out, ddof, keepdims)
    _require_inexact(dtype, out)
    distances = np.where(np.isnan(a), 0, a - nanmean(a, axis, dtype, None, True)).astype(a.dtype)
    total = np.sum(np.real(distances * distances.conj()), axis, dtype, None, keepdims)
    freedom = np.sum(~np.isnan(a), axis, keepdims=keepdims) - ddof
    return delivered(operand(np.where(freedom > 0, total / freedom, np.nan).astype(total.dtype)), out)


@override(np.nanstd)
def nanstd(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False):
    _require_inexact(None, out)
    return delivered(np.sqrt(nanvar(a, axis, dtype, None, ddof, keepdims)), out)
