"""Running totals, weighted means, covariances, and the reductions that pass over NaN."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dtype_or
from anyjit.lib.arrays.reductions import along, delivered, fold, mean_type, total_type
from anyjit.lib.arrays.scans import running_totals
from anyjit.lib.arrays.shaping import along_axis, with_rank
from anyjit.lib.operands import FLOAT64, as_shape, axes_of, is_array, kind, normal_axes, operand, real_type
from anyjit.lib.table import override


def _without_nans(a, filler):
    a = np.asarray(a)
    return np.where(np.isnan(a), p.cast(filler, a.dtype), a) if kind(a) in "fc" else a


def _define_running(functions, ignoring_nan, combine, identity):
    @override(*functions)
    def running(a, axis=None, dtype=None, out=None):
        dtype = total_type(np.asarray(a), dtype, out)
        return delivered(along_axis(a, axis, lambda a, axis: running_totals(a, axis, dtype, combine)), out)

    @override(ignoring_nan)
    def running_past_nans(a, axis=None, dtype=None, out=None):
        return running(_without_nans(a, identity), axis, dtype, out)


_define_running((np.cumsum, np.ndarray.cumsum), np.nancumsum, np.add, 0)
_define_running((np.cumprod, np.ndarray.cumprod), np.nancumprod, np.multiply, 1)


@override(np.count_nonzero)
def count_nonzero(a, axis=None, *, keepdims=False):
    return np.sum(np.asarray(a) != 0, axis, keepdims=keepdims)


@override(np.ptp)
def ptp(a, axis=None, out=None, keepdims=False):
    return np.subtract(np.max(a, axis, keepdims=keepdims), np.min(a, axis, keepdims=keepdims), out=out)


def _aligned_weights(weights, a, axis):
    """Weights that are given only along the axes, as they broadcast against the array."""
    if weights.ndim == a.ndim and weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("Axis must be specified when shapes of a and weights differ.")
    if weights.shape != tuple([a.shape[at] for at in as_shape(axis)]):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    return np.moveaxis(with_rank(weights, a.ndim), axes_of(a.ndim)[a.ndim - weights.ndim :], as_shape(axis))


@override(np.average)
def average(a, axis=None, weights=None, returned=False, *, keepdims=False):
    a = np.asarray(a)
    if weights is None:
        mean = np.mean(a, axis, keepdims=keepdims)
        scale = p.cast(a.size / mean.size, mean.dtype)
    else:
        axis = axis if axis is None else normal_axes(axis, a.ndim)
        weights = _aligned_weights(np.asarray(weights), a, axis)
        dtype = p.result_type(mean_type(a, None), weights)
        scale = np.sum(weights, axis, dtype, keepdims=keepdims)
        if np.any(scale == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        mean = np.sum(a.astype(dtype) * weights.astype(dtype), axis, keepdims=keepdims) / scale
    if not returned:
        return mean
    return mean, np.full(mean.shape, scale) if is_array(mean) else scale


@override(np.nansum)
def nansum(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    return np.sum(_without_nans(a, 0), axis, dtype, out, keepdims, initial, where)


@override(np.nanprod)
def nanprod(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    return np.prod(_without_nans(a, 1), axis, dtype, out, keepdims, initial, where)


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


def _define_position(function, plain, worst):
    @override(function)
    def position(a, axis=None, out=None, *, keepdims=False):
        a = np.asarray(a)
        if kind(a) in "fc" and a.size > 0 and np.any(np.all(np.isnan(a), axis)):
            raise ValueError("All-NaN slice encountered")
        return plain(_without_nans(a, worst), axis, out, keepdims=keepdims)


_define_position(np.nanargmax, np.argmax, -np.inf)
_define_position(np.nanargmin, np.argmin, np.inf)


def _require_inexact(dtype):
    if dtype is not None and p.as_dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")


@override(np.nanmean)
def nanmean(a, axis=None, dtype=None, out=None, keepdims=False):
    a = np.asarray(a)
    if kind(a) not in "fc":
        return np.mean(a, axis, dtype, out, keepdims)
    _require_inexact(dtype)
    total = nansum(a, axis, dtype, None, keepdims)
    return delivered((total / np.sum(~np.isnan(a), axis, keepdims=keepdims)).astype(total.dtype), out)


@override(np.nanvar)
def nanvar(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False):
    a = np.asarray(a)
    if kind(a) not in "fc":
        return np.var(a, axis, dtype, out, ddof, keepdims)
    distances = np.where(np.isnan(a), 0, a - nanmean(a, axis, dtype, None, True)).astype(a.dtype)
    total = np.sum(np.real(distances * distances.conj()), axis, dtype, None, keepdims)
    freedom = np.sum(~np.isnan(a), axis, keepdims=keepdims) - ddof
    return delivered(operand(np.where(freedom > 0, total / freedom, np.nan).astype(total.dtype)), out)


@override(np.nanstd)
def nanstd(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False):
    return delivered(np.sqrt(nanvar(a, axis, dtype, None, ddof, keepdims)), out)


def _variables(m, y, rowvar, dtype):
    """The observations as a matrix with a row for each variable."""
    given = [np.asarray(each) for each in (m, y) if each is not None]
    for name, each in zip("my", given):
        if each.ndim > 2:
            raise ValueError(f"{name} has more than 2 dimensions")
    dtype = dtype_or(dtype, p.result_type(FLOAT64, *given))
    rows = with_rank(given[0].astype(dtype), 2)
    rows = rows if rowvar or given[0].ndim == 1 else rows.T
    if y is None:
        return rows
    more = with_rank(given[1].astype(dtype), 2)
    return np.concatenate((rows, more if rowvar or len(more) == 1 else more.T))


@override(np.cov)
def cov(m, y=None, rowvar=True, bias=False, ddof=None, *, dtype=None):
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    rows = _variables(m, y, rowvar, dtype)
    is_one_variable = y is None and np.ndim(m) < 2
    if not is_one_variable and len(rows) == 1:
        raise ValueError("NumPy gives a scalar for a matrix of one variable; in compiled code pass a vector")
    freedom = max(rows.shape[1] - (int(not bias) if ddof is None else ddof), 0)
    centred = rows - np.mean(rows, 1, keepdims=True)
    # The product of real data is seen to be symmetric only if both sides are the same memory.
    adjoint = centred.T.conj() if kind(centred) == "c" else centred.T
    result = (np.dot(centred, adjoint) * np.true_divide(1, freedom)).astype(rows.dtype)
    return result[0, 0, ...] if is_one_variable else result


@override(np.corrcoef)
def corrcoef(x, y=None, rowvar=True, *, dtype=None):
    covariance = cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return covariance / covariance
    spread, one = np.sqrt(np.diagonal(covariance).real), p.cast(1, real_type(covariance.dtype))

    def element(at):
        ratio = p.read(covariance, at) / p.read(spread, at[:1]) / p.read(spread, at[1:])
        real, imag = np.clip(ratio.real, -one, one), np.clip(ratio.imag, -one, one)
        return p.make_complex(real, imag) if kind(ratio) == "c" else real

    return p.generate(covariance.shape, element)
