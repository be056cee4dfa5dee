"""`scipy.spatial.distance`. A metric is a term for each coordinate, and a function of the terms' total."""

import numpy as np
from scipy.spatial import distance

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, anywhere
from anyjit.lib.scipy.arguments import HAS_FLOAT_RESULTS, real_array
from anyjit.lib.table import override

_ANGLES = ("cosine", "correlation")
_METRICS = (
    "euclidean",
    "sqeuclidean",
    "cityblock",
    "chebyshev",
    "minkowski",
    "hamming",
    "canberra",
    *_ANGLES,
)


def _term(metric, u, v, power):
    if metric in ("euclidean", "sqeuclidean"):
        return (u - v) * (u - v)
    if metric in _ANGLES:
        return u * v
    if metric == "hamming":
        return p.cast(u != v, FLOAT64)
    if metric == "canberra":
        return p.select((u == 0) & (v == 0), 0, abs(u - v) / (abs(u) + abs(v)))
    if metric == "minkowski" and power != 1 and power != np.inf:
        return (u - v) * (u - v) if power == 2 else abs(u - v) ** power
    return abs(u - v)


def _measure(metric, count, first, second, power):
    is_largest = metric == "chebyshev" or (metric == "minkowski" and power == np.inf)
    total = np.float64(0)
    for k in range(count):
        term = _term(metric, first(k), second(k), power)
        total = np.fmax(total, term) if is_largest else total + term
    if metric == "euclidean":
        return np.sqrt(total)
    if metric in _ANGLES:
        return 1 - np.minimum(np.maximum(total, -1), 1)
    if metric == "minkowski" and not is_largest:
        return total ** (1 / power)
    return total / count if metric == "hamming" else total


def _points(x, metric, power):
    x = np.asarray(real_array(x), FLOAT64)
    if x.ndim != 2:
        raise ValueError("the points must be a 2-dimensional array")
    if not isinstance(metric, str):
        return x
    if not p.is_literal(metric) or metric not in _METRICS:
        p.refuse(f"the metric {metric} is not supported in compiled code", "pass a function of two vectors")
    if not power > 0:
        raise ValueError("p must be greater than 0")
    if metric == "correlation":
        x = x - x.mean(axis=1, keepdims=True)
    return x / np.sqrt((x * x).sum(axis=1, keepdims=True)) if metric in _ANGLES else x


def _power(metric, keywords):
    for name in keywords:
        if name != "p" or metric != "minkowski":
            p.refuse(f"`{name}` is not supported for this metric in compiled code", "leave it out")
    return keywords["p"] if "p" in keywords else 2


def _between(x, y, metric, power):
    """A function of two rows' numbers. `y` is transposed, so that neighbouring results load together."""
    if not isinstance(metric, str):
        return lambda i, j: metric(x[i], y[j])
    columns = np.ascontiguousarray(y.T)
    return lambda i, j: _measure(
        metric, x.shape[1], lambda k: p.read(x, (i, k)), lambda k: p.read(columns, (k, j)), power
    )


@override(distance.cdist)
def cdist(XA, XB, metric="euclidean", **kwargs):
    power = _power(metric, kwargs)
    x, y = _points(XA, metric, power), _points(XB, metric, power)
    if x.shape[1] != y.shape[1]:
        raise ValueError("XA and XB must have the same number of columns (i.e. feature dimension.)")
    between = _between(x, y, metric, power)
    if isinstance(metric, str):
        return p.generate((len(x), len(y)), lambda at: between(*at))
    result = p.alloc((len(x), len(y)), FLOAT64)
    for i in range(len(x)):
        for j in range(len(y)):
            result[i, j] = between(i, j)
    return result


def _position(i, j, n):
    """That of a pair with `i < j` among the condensed distances."""
    return i * n - ((i * (i + 1)) >> 1) + j - i - 1


@override(distance.pdist)
def pdist(X, metric="euclidean", **kwargs):
    power = _power(metric, kwargs)
    x = _points(X, metric, power)
    n, between = len(x), _between(x, x, metric, power)
    result = p.alloc((n * (n - 1) // 2,), FLOAT64)
    for i in range(n - 1):
        start = _position(i, 0, n)
        for j in range(i + 1, n):
            p.write(result, (start + j,), between(i, j))
    return result


@override(distance.squareform)
def squareform(X, *, checks=True):
    x = np.asarray(X)
    if x.ndim == 1:
        n = int(np.ceil(np.sqrt(2.0 * len(x)))) if len(x) else 1
        if n * (n - 1) != 2 * len(x):
            raise ValueError("Incompatible vector size.")

        def element(at):
            return p.cast(0, x.dtype) if at[0] == at[1] else p.read(x, (_position(min(at), max(at), n),))

        return p.generate((n, n), element)
    if x.ndim != 2 or x.shape[0] != x.shape[1]:
        raise ValueError("The matrix argument must be square.")
    if checks and (anywhere(x != x.T) or anywhere(np.diagonal(x) != 0)):
        raise ValueError("Distance matrix 'X' must be symmetric, and its diagonal must be zero.")
    return x[np.triu_indices(len(x), 1)]


def _vectors(u, v):
    u, v = real_array(u), real_array(v)
    if u.ndim != 1 or v.ndim != 1:
        raise ValueError("Input vector should be 1-D.")
    return u, v


@override(distance.euclidean)
def euclidean(u, v):
    u, v = _vectors(u, v)
    result = np.linalg.norm(np.asarray_chkfinite(u - v))
    return float(result) if (u - v).dtype.kind == "f" and not HAS_FLOAT_RESULTS else result


@override(distance.sqeuclidean)
def sqeuclidean(u, v):
    u, v = [each if each.dtype.kind == "f" else each.astype(FLOAT64) for each in _vectors(u, v)]
    return np.sum((u - v) * (u - v))


@override(distance.cityblock)
def cityblock(u, v):
    u, v = _vectors(u, v)
    return np.sum(abs(u - v))


@override(distance.chebyshev)
def chebyshev(u, v):
    u, v = _vectors(u, v)
    return np.max(abs(u - v))


@override(distance.hamming)
def hamming(u, v):
    u, v = _vectors(u, v)
    if u.shape != v.shape:
        raise ValueError("The 1d arrays must have equal lengths.")
    return np.mean(u != v)


@override(distance.cosine)
def cosine(u, v):
    u, v = _vectors(u, v)
    return np.clip(1.0 - np.dot(u, v) / float(np.sqrt(np.float64(np.dot(u, u) * np.dot(v, v)))), 0.0, 2.0)


@override(distance.correlation)
def correlation(u, v):
    u, v = _vectors(u, v)
    return cosine(u - u.mean(), v - v.mean())
