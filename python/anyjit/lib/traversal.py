"""Positions in C order, and plain loops over a shape for the work that cannot be a region."""

from anyjit.lib import primitives as p


def in_c_order(shape, step, index=()):
    """Calls `step(index)` for every index, one after another."""
    if len(index) == len(shape):
        step(index)
    else:
        for at in range(shape[len(index)]):
            in_c_order(shape, step, index + (at,))


def flat_index(index, shape):
    """The position in C order of the element at an index."""
    position = 0
    for at, extent in zip(index, shape):
        position = position * extent + at
    return position


def unravelled(position, shape):
    """The index of the element at a position in C order."""
    index = ()
    for extent in shape[:0:-1]:
        index = (p.binary("rem", position, extent),) + index
        position = p.binary("div", position, extent)
    return (position,) + index if shape else ()


def is_set(mask, index):
    return p.read(mask, index) != 0
