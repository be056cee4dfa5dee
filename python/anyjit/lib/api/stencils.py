"""Applying a `stencil`. Its kernel gets each array as a window that is centred on the current element."""

import dataclasses
import operator

from anyjit.lib import primitives as p
from anyjit.lib.operands import axes_of, is_array
from anyjit.lib.table import override


@dataclasses.dataclass
class Window:
    array: object
    centre: tuple
    neighborhood: tuple


def entry_for(stencil):
    return lambda *args, out=None: apply(stencil, args, out)


@override(operator.getitem)
def neighbours(window: Window, offsets):
    offsets = offsets if isinstance(offsets, tuple) else (offsets,)
    if len(offsets) != len(window.centre):
        p.refuse("a stencil's index needs one offset for each axis", "write 0 for an axis that has no offset")
    index = tuple([_moved(*each) for each in zip(offsets, window.centre, window.neighborhood)])
    if any(isinstance(part, slice) for part in index):
        return window.array[index]
    return p.read(window.array, index)


def _moved(offset, centre, reach):
    low, high = min(reach[0], 0), max(reach[1], 0)
    if not isinstance(offset, slice):
        first = last = p.index(offset)
    elif offset.start is None or offset.stop is None:
        p.refuse("a slice in a stencil needs both of its ends", "give them as offsets")
    else:
        first, last = p.index(offset.start), p.index(offset.stop) - 1
    if (first < low) | (last > high):
        raise IndexError("an index of the stencil is outside its neighborhood")
    return (
        slice(centre + first, centre + last + 1, offset.step) if isinstance(offset, slice) else centre + first
    )


def apply(stencil, args, out):
    first, reaches = args[0], stencil.neighborhood
    if not is_array(first) or first.ndim != len(reaches):
        p.refuse(
            f"the stencil {stencil.__name__} takes an array of {len(reaches)} axes, not {p.describe(first)}",
            "pass one as the first argument",
        )
    is_window = [is_array(x) and is_relative for x, is_relative in zip(args, stencil._is_relative)]
    for x, has_window in zip(args, is_window):
        if has_window and (
            x.ndim != first.ndim or any(own < least for own, least in zip(x.shape, first.shape))
        ):
            raise ValueError("a stencil's other arrays must be at least as large as its first")
    starts = [max(-low, 0) for low, _ in reaches]
    shape = tuple(
        [
            max(extent - start - max(high, 0), 0)
            for extent, start, (_, high) in zip(first.shape, starts, reaches)
        ]
    )

    def element(index):
        centre = tuple([at + start for at, start in zip(index, starts)])
        return stencil._kernel(
            *[Window(x, centre, reaches) if has_window else x for x, has_window in zip(args, is_window)]
        )

    interior = p.generate(shape, element)
    if out is not None and out.shape != first.shape:
        raise ValueError("a stencil's output must have the shape of its first array")
    result = p.alloc(first.shape, interior.dtype) if out is None else out
    result[tuple([slice(start, start + extent) for start, extent in zip(starts, shape)])] = interior
    if out is None or stencil._cval is not None:
        _fill_border(result, starts, shape, 0 if stencil._cval is None else stencil._cval)
    return result


def _fill_border(result, starts, shape, cval):
    for axis in axes_of(result.ndim):
        before = (slice(None),) * axis
        result[before + (slice(0, starts[axis]),)] = cval
        result[before + (slice(starts[axis] + shape[axis], None),)] = cval
