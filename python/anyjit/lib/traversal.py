"""Going through an index space in C order, for the work that cannot be a region."""

import numpy as np

from anyjit.lib import primitives as p


def walk(shape, state, step, outer=()):
    """Folds `step(state, index)` over a shape with plain loops."""
    if len(outer) == len(shape):
        return step(state, outer)
    for at in range(shape[len(outer)]):
        state = walk(shape, state, step, outer + (at,))
    return state


def visit(shape, step):
    """Calls `step(index)` for each index in turn."""
    walk(shape, None, lambda _, index: step(index))


def unravelled(position, shape):
    """The index of the element at a position in C order."""
    index = ()
    for extent in shape[:0:-1]:
        index = (p.binary("rem", position, extent),) + index
        position = p.binary("div", position, extent)
    return (position,) + index if shape else ()


def is_set(mask, index):
    return p.read(mask, index) != 0


def count_set(mask):
    return p.index(np.sum(mask != 0))
