"""NumPy's ways to loop over an array's indices or elements."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import as_shape, is_array, new_shape, size_of
from anyjit.lib.table import override
from anyjit.lib.traversal import unravelled


def _index_at(position, shape):
    return tuple([p.index(at) for at in unravelled(position, shape)])


@override(np.ndindex)
def ndindex(*shape):
    shape = new_shape(as_shape(shape[0] if len(shape) == 1 else shape))
    return p.sequence(size_of(shape), lambda position: _index_at(position, shape))


@override(np.ndenumerate)
def ndenumerate(arr):
    a = np.asarray(arr)
    return p.sequence(a.size, lambda at: (_index_at(at, a.shape), p.read(a, _index_at(at, a.shape))))


@override(np.nditer)
def nditer(op):
    """NumPy goes in the order of memory, which is known at compile time only for a dense array."""
    if not is_array(op) or (op.ndim > 1 and p.layout(op) == "A"):
        p.refuse("np.nditer takes one array that is known to be contiguous", "loop over .flat or np.ndindex")
    if op.size == 0:
        raise ValueError("Iteration of zero-sized operands is not enabled")
    a = op.T if p.layout(op) == "F" else op
    if p.layout(a) == "A" and a.ndim == 1:
        a = a[:: -1 if p.strides(a)[0] < 0 else 1]
    return p.sequence(a.size, lambda at: p.read_only(a[_index_at(at, a.shape) + (...,)]))
