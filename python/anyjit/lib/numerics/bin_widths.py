"""The rules by which a histogram's bins can be chosen from its data."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, kind

EXACT_ARITHMETIC = True


def _doane(x, span):
    size, deviation = len(x), np.std(x)
    if size <= 2 or not deviation > 0:
        return np.float64(0)
    skew = np.mean(((x - np.mean(x)) / deviation) ** 3)
    error = np.sqrt(6.0 * (size - 2) / ((size + 1.0) * (size + 3)))
    return span / (1.0 + np.log2(size) + np.log2(1.0 + abs(skew) / error))


def _width(rule, x):
    size = float(len(x))
    span = p.cast(x.max() - x.min(), FLOAT64) if kind(x) == "f" else np.float64(x.max()) - np.float64(x.min())
    if rule == "sqrt":
        return span / np.sqrt(size)
    if rule == "sturges":
        return span / (np.log2(size) + 1.0)
    if rule == "rice":
        return span / (2.0 * size ** (1.0 / 3))
    if rule == "scott":
        return (24.0 * np.pi**0.5 / size) ** (1.0 / 3.0) * np.std(x)
    if rule == "doane":
        return _doane(x, span)
    if rule == "fd":
        quartiles = np.percentile(x, (75, 25))
        return 2.0 * (quartiles[0] - quartiles[1]) * size ** (-1.0 / 3.0)
    if rule != "auto":
        p.refuse(f"compiled code has no rule {rule} for `bins`", 'use "auto", or pass a count')
    return min(max(_width("fd", x), _width("sqrt", x) / 2), _width("sturges", x))


def bin_count(rule, values, limits):
    if limits is not None:
        values = values[(values >= limits[0]) & (values <= limits[1])]
    if len(values) == 0:
        return 1
    first, last = (values.min(), values.max()) if limits is None else limits
    span = np.float64(last - first) if kind(values) == "f" else np.float64(last) - np.float64(first)
    width = _width(rule, values)
    # A range that is not finite is for the caller to report.
    if not (width > 0 and np.isfinite(span)):
        return 1
    return int(np.ceil(p.select(span == 0, 1.0, span) / (width if kind(values) == "f" else max(width, 1.0))))
