"""`np.broadcast`, for its shape and for a loop over its elements."""

import dataclasses
from typing import Any

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import size_of
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override
from anyjit.lib.traversal import unravelled


@dataclasses.dataclass(eq=False)
class Broadcast(StandIn):
    """`_taken` holds how many tuples of elements it has given."""

    shape: Any
    size: Any
    ndim: Any
    numiter: Any
    _arrays: Any
    _taken: Any

    _stands_for = np.broadcast

    @property
    def index(self):
        return int(self._taken[0])

    def reset(self):
        self._taken[0] = 0

    def __iter__(self):
        def step(_):
            if self.index == self.size:
                return None
            at = unravelled(self.index, self.shape)
            self._taken[0] += 1
            return (tuple([p.element(each, at) for each in self._arrays]),)

        return p.sequence(None, None, step)

    @staticmethod
    def in_python(shape, size, ndim, numiter, arrays, taken):
        made = np.broadcast(*arrays)
        for _ in range(taken[0]):
            next(made)
        return made


@override(np.broadcast)
def broadcast(*arrays):
    arrays = tuple([np.asarray(each) for each in arrays])
    shape = p.broadcast_shapes(*[each.shape for each in arrays])
    return Broadcast(shape, size_of(shape), len(shape), len(arrays), arrays, np.zeros(1, np.int64))
