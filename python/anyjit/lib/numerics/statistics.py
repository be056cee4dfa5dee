"""Counts, ranges, weighted means and covariances."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.reductions import mean_type
from anyjit.lib.arrays.shaping import with_rank
from anyjit.lib.numpy_versions import COUNT_IS_PYTHONS
from anyjit.lib.operands import (
    FLOAT64,
    anywhere,
    as_shape,
    axes_of,
    dtype_or,
    is_array,
    kind,
    normal_axes,
    real_type,
)
from anyjit.lib.table import override


@override(np.count_nonzero)
def count_nonzero(a, axis=None, *, keepdims=False):
    count = np.sum(np.asarray(a) != 0, axis, keepdims=keepdims)
    return int(count) if COUNT_IS_PYTHONS and axis is None and not keepdims else count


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
    axis = p.index(axis) if isinstance(axis, bool) else axis
    if weights is None:
        mean = np.mean(a, axis, keepdims=keepdims)
        scale = p.cast(a.size / mean.size, mean.dtype)
    else:
        axis = axis if axis is None else normal_axes(axis, a.ndim)
        weights = _aligned_weights(np.asarray(weights), a, axis)
        dtype = p.result_type(mean_type(a, None), weights)
        scale = np.sum(weights, axis, dtype, keepdims=keepdims)
        if anywhere(scale == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        mean = np.sum(a.astype(dtype) * weights.astype(dtype), axis, keepdims=keepdims) / scale
    if not returned:
        return mean
    return mean, np.full(mean.shape, scale) if is_array(mean) else scale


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


def _is_one(length):
    return p.is_constant(length) and length == 1


def _checked_weights(weights, name, count):
    weights = np.asarray(weights, FLOAT64)
    if name == "fweights" and anywhere(weights != np.rint(weights)):
        raise TypeError("fweights must be integer")
    if weights.ndim != 1:
        raise RuntimeError(f"cannot handle multidimensional {name}")
    if len(weights) != count:
        raise RuntimeError(f"incompatible numbers of samples and {name}")
    if anywhere(weights < 0):
        raise ValueError(f"{name} cannot be negative")
    return weights


def _weighted_covariance(rows, ddof, frequencies, importances):
    count = rows.shape[1]
    frequencies = 1.0 if frequencies is None else _checked_weights(frequencies, "fweights", count)
    importances = 1.0 if importances is None else _checked_weights(importances, "aweights", count)
    weights = frequencies * importances
    centred = (rows - average(rows, 1, weights, keepdims=True)).astype(rows.dtype)
    freedom = max(np.sum(weights) - ddof * np.sum(weights * importances) / np.sum(weights), 0.0)
    return np.dot(centred, (centred * weights).T.conj()) * np.true_divide(1, freedom)


@override(np.cov)
def cov(m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, *, dtype=None):
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    rows = _variables(m, y, rowvar, dtype)
    is_one_variable = _is_one(len(rows))
    if not p.is_constant(len(rows)) and y is None:
        # Only `rowvar` is not known, and one row is far more likely a variable than an observation.
        is_one_variable = np.ndim(m) < 2 or _is_one(len(np.asarray(m)))
    if is_one_variable and len(rows) != 1:
        raise ValueError("compiled code takes this one row as one variable, unless `rowvar` is a constant")
    if not is_one_variable and len(rows) == 1:
        raise ValueError("NumPy gives a scalar for a matrix of one variable; in compiled code pass a vector")
    ddof = int(not bias) if ddof is None else ddof
    if fweights is not None or aweights is not None:
        result = _weighted_covariance(rows, ddof, fweights, aweights)
        return result[0, 0, ...] if is_one_variable else result
    freedom = max(rows.shape[1] - ddof, 0)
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
