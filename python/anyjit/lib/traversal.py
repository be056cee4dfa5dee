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


def compacted(mask, dtype, *items):
    """For each function, the vector of `item(index)` where the mask is not zero."""
    count = count_set(mask)
    # Storing every item and advancing only past the chosen ones needs no branch, but one spare place.
    vectors = [p.alloc((count + 1,), dtype) for _ in items]

    def step(at, index):
        for vector, item in zip(vectors, items):
            p.write(vector, (at,), item(index))
        return min(at + int(is_set(mask, index)), count)

    walk(mask.shape, 0, step)
    return tuple([vector[:count] for vector in vectors])
