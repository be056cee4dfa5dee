"""Arrays cut into views."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.shaping import sliced
from anyjit.lib.operands import is_number, with_axis
from anyjit.lib.table import override


def _extent(a, axis):
    if (axis < -a.ndim) | (axis >= a.ndim):
        raise IndexError("tuple index out of range")
    return with_axis(axis, a.ndim, lambda at: a.shape[at])


def _even_cut(extent, count, at):
    return at * (extent // count) + min(at, extent % count)


def _varying_parts(a, cuts, axis):
    """For a number of parts that is known only at run time."""
    extent, parts, start = a.shape[axis], p.new_container("list"), 0
    count = int(cuts) if is_number(cuts) else len(cuts) + 1
    for at in range(1, count + 1):
        if is_number(cuts):
            stop = _even_cut(extent, count, at)
        else:
            stop = p.index(cuts[at - 1]) if at < count else extent
        parts.append(sliced(a if axis == 0 else p.any_layout(a), axis, slice(start, stop)))
        start = stop
    return parts


@override(np.array_split)
def array_split(ary, indices_or_sections, axis=0):
    extent, cuts = _extent(ary, axis), indices_or_sections
    if is_number(cuts) and int(cuts) <= 0:
        raise ValueError("number sections must be larger than 0.")
    if p.is_container(cuts) or not p.is_constant(cuts if is_number(cuts) else len(cuts)):
        return with_axis(axis, ary.ndim, lambda at: _varying_parts(ary, cuts, at))
    if is_number(cuts):
        cuts = [_even_cut(extent, int(cuts), at) for at in tuple(range(1, int(cuts)))]
    cuts = tuple(cuts)
    parts = [slice(start, stop) for start, stop in zip((0,) + cuts, cuts + (extent,))]
    return list(with_axis(axis, ary.ndim, lambda at: tuple([sliced(ary, at, part) for part in parts])))


@override(np.split)
def split(ary, indices_or_sections, axis=0):
    if is_number(indices_or_sections) and _extent(ary, axis) % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


@override(getattr(np, "unstack", None))
def unstack(x, /, *, axis=0):
    if x.ndim == 0:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(np.moveaxis(x, axis, 0))


@override(np.hsplit)
def hsplit(ary, indices_or_sections):
    if np.ndim(ary) == 0:
        raise ValueError("hsplit only works on arrays of 1 or more dimensions")
    return split(ary, indices_or_sections, 1 if ary.ndim > 1 else 0)


@override(np.vsplit)
def vsplit(ary, indices_or_sections):
    if np.ndim(ary) < 2:
        raise ValueError("vsplit only works on arrays of 2 or more dimensions")
    return split(ary, indices_or_sections, 0)


@override(np.dsplit)
def dsplit(ary, indices_or_sections):
    if np.ndim(ary) < 3:
        raise ValueError("dsplit only works on arrays of 3 or more dimensions")
    return split(ary, indices_or_sections, 2)
