"""The summaries and ranks of `scipy.stats`."""

import numpy as np
from scipy import special, stats

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.operands import FLOAT32, FLOAT64, anywhere, kind
from anyjit.lib.scipy.arguments import HAS_FLOAT_RESULTS, floats, real_array, require_default
from anyjit.lib.table import override

_METHODS = ("average", "min", "max", "dense", "ordinal")


def _ranks(a, method, dtype):
    order, ranks = np.argsort(a, kind="stable" if method == "ordinal" else None), p.alloc(a.shape, dtype)
    ordered, start, groups = a[order], 0, 0
    if kind(a) == "f" and anywhere(np.isnan(a)):
        ranks[:] = np.nan
        return ranks
    for end in range(1, len(a) + 1):
        if end < len(a) and method != "ordinal" and p.read(ordered, (end,)) == p.read(ordered, (start,)):
            continue
        groups += 1
        first, last = float(start + 1), float(end)
        rank = (first + last) / 2 if method == "average" else first if method == "min" else last
        for at in range(start, end):
            p.write(ranks, (p.index(p.read(order, (at,))),), float(groups) if method == "dense" else rank)
        start = end
    return ranks


@override(stats.rankdata)
def rankdata(a, method="average", *, axis=None, nan_policy="propagate"):
    a = real_array(a)
    require_default("nan_policy", nan_policy == "propagate")
    if method not in _METHODS:
        raise ValueError(f'unknown method "{method}"')
    if HAS_FLOAT_RESULTS:
        return _ranked(a, method, axis, a.dtype if kind(a) == "f" else FLOAT64)
    if method != "average" and kind(a) == "f":
        # Only a NaN makes floats of these ranks.
        if anywhere(np.isnan(a)):
            raise ValueError("in compiled code only the method 'average' ranks NaN")
        return _ranked(a, method, axis, FLOAT64).astype(np.int64)
    return _ranked(a, method, axis, FLOAT64 if method == "average" else np.dtype(np.int64))


def _ranked(a, method, axis, dtype):
    if axis is None:
        return _ranks(a.ravel(), method, dtype)
    if a.shape[axis] == 0 or a.size == 0:
        return p.alloc(a.shape, dtype)
    return np.apply_along_axis(lambda line: _ranks(line, method, dtype), axis, a)


def _sample(a, nan_policy):
    require_default("nan_policy", nan_policy == "propagate")
    return floats(a)


def _count(a, axis):
    return a.size if axis is None else a.shape[axis]


def _is_constant(variance, mean):
    """Whether a sample's spread is lost in the rounding of its mean."""
    return variance <= ((2.0**-23 if variance.dtype == FLOAT32 else 2.0**-52) * mean) ** 2


@override(stats.zscore)
def zscore(a, axis=0, ddof=0, nan_policy="propagate"):
    a = _sample(a, nan_policy)
    mean, variance = np.mean(a, axis, keepdims=True), np.var(a, axis, ddof=ddof, keepdims=True)
    return (a - mean) / np.where(_is_constant(variance, mean), np.nan, np.sqrt(variance))


def _standard_moment(a, axis, power):
    centred = a - np.mean(a, axis, keepdims=True)
    squares = centred * centred
    moment = np.mean(squares * (centred if power == 3 else squares), axis)

    def element(moment, variance, mean):
        return p.select(_is_constant(variance, mean), np.nan, moment / variance ** (power / 2))

    return map_elements(element, moment, np.mean(squares, axis), np.mean(a, axis))


@override(stats.skew)
def skew(a, axis=0, bias=True, nan_policy="propagate"):
    a = _sample(a, nan_policy)
    n = float(_count(a, axis))
    return _standard_moment(a, axis, 3) * (1.0 if bias or n <= 2 else float(np.sqrt(n * (n - 1))) / (n - 2))


@override(stats.kurtosis)
def kurtosis(a, axis=0, fisher=True, bias=True, nan_policy="propagate"):
    a = _sample(a, nan_policy)
    n, value = float(_count(a, axis)), _standard_moment(a, axis, 4)
    if not bias and n > 3:
        value = ((n * n - 1) * value - 3 * (n - 1) ** 2) / ((n - 2) * (n - 3)) + 3
    return value - 3 if fisher else value


@override(stats.sem)
def sem(a, axis=0, ddof=1, nan_policy="propagate"):
    a = _sample(a, nan_policy)
    return np.std(a, axis, ddof=ddof) / float(_count(a, axis)) ** 0.5


@override(stats.gmean)
def gmean(a, axis=0):
    return np.exp(np.mean(np.log(floats(a) if HAS_FLOAT_RESULTS else real_array(a)), axis))


@override(stats.entropy)
def entropy(pk, qk=None, base=None, axis=0):
    if base is not None and base <= 0:
        raise ValueError("`base` must be a positive number or `None`.")
    if qk is None:
        pk = floats(pk)
        terms = special.entr(pk / np.sum(pk, axis, keepdims=True))
    else:
        pk, qk = np.broadcast_arrays(floats(pk), floats(qk))
        terms = special.rel_entr(pk / np.sum(pk, axis, keepdims=True), qk / np.sum(qk, axis, keepdims=True))
    total = np.sum(terms, axis)
    return total if base is None else total / float(np.log(np.float64(base)))
