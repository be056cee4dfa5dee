"""What the compiler calls where a mask can be a predicate, so that no elements are gathered."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.reductions import mean_type
from anyjit.lib.arrays.subscripts import check_mask
from anyjit.lib.operands import anywhere, highest, lowest, size_of


def whole(a, mask):
    check_mask(mask, a, 0)
    return p.generate(mask.shape, lambda at: p.read(a, at))


def store(target, mask, values):
    check_mask(mask, target, 0)
    p.check_writable(target, "assignment destination is read-only")
    if size_of(mask.shape) > 0:
        p.assign(target, lambda at: p.read(values, at), lambda at: p.read(mask, at))


def _filled(values, mask, filler):
    return p.generate(mask.shape, lambda at: p.select(p.read(mask, at), p.read(values, at), filler))


def sum_where(values, mask):
    return np.sum(_filled(values, mask, p.cast(0, values.dtype)))


def mean_where(values, mask):
    dtype = mean_type(values, None)
    total = np.sum(_filled(values, mask, p.cast(0, values.dtype)), dtype=dtype)
    return p.cast(total / p.index(np.sum(mask != 0)), dtype)


def _check_any(mask, name):
    if not anywhere(mask != 0):
        raise ValueError(f"zero-size array to reduction operation {name} which has no identity")


def max_where(values, mask):
    _check_any(mask, "maximum")
    return np.max(_filled(values, mask, lowest(values.dtype)))


def min_where(values, mask):
    _check_any(mask, "minimum")
    return np.min(_filled(values, mask, highest(values.dtype)))
