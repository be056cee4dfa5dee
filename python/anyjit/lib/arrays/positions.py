"""Index arrays that are worked out from shapes."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.operands import INT64, anywhere, as_shape, axes_of, is_array, kind, operand
from anyjit.lib.table import override


@override(np.diag_indices)
def diag_indices(n, ndim=2):
    return (np.arange(n),) * p.known(ndim)


@override(np.diag_indices_from)
def diag_indices_from(arr):
    if arr.ndim < 2:
        raise ValueError("input array must be at least 2-d")
    if min(arr.shape) != max(arr.shape):
        raise ValueError("All dimensions of input must be of equal length")
    return diag_indices(len(arr), arr.ndim)


@override(np.mask_indices)
def mask_indices(n, mask_func, k=0):
    return np.nonzero(mask_func(np.ones((n, n), INT64), k) != 0)


def _coordinate(index, extent, mode):
    index = operand(index)
    if kind(index) not in "biu":
        raise TypeError("only int indices permitted")
    if mode not in ("raise", "wrap", "clip"):
        p.refuse(f"there is no mode {mode}", 'use "raise", "wrap" or "clip"')
    index = index.astype(INT64) if is_array(index) else p.cast(index, INT64)
    if mode == "raise" and anywhere((index < 0) | (index >= extent)):
        raise ValueError("invalid entry in coordinates array")
    return index if mode == "raise" else index % extent if mode == "wrap" else np.clip(index, 0, extent - 1)


@override(np.ravel_multi_index)
def ravel_multi_index(multi_index, dims, mode="raise", order="C"):
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    dims = as_shape(dims)
    if len(multi_index) != len(dims):
        raise ValueError(f"parameter multi_index must be a sequence of length {len(dims)}")
    size = 1.0
    for extent in dims:
        size *= extent
    if size >= 2.0**63:
        raise ValueError("invalid dims: array size defined by dims is larger than the maximum possible size.")
    indices, modes = (
        [multi_index[at] for at in axes_of(len(dims))],
        (mode,) * len(dims) if isinstance(mode, str) else mode,
    )
    if min(dims) == 0 and all(np.size(index) > 0 for index in indices):
        raise ValueError("cannot unravel if shape has zero entries (is empty).")

    def position(*index):
        found = p.cast(0, INT64)
        for at in axes_of(len(dims))[:: 1 if order == "C" else -1]:
            found = found * dims[at] + index[at]
        return found

    return map_elements(position, *[_coordinate(*each) for each in zip(indices, dims, modes)])
