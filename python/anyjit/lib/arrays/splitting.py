"""Arrays cut into lists of views. The number of parts must be a constant."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.shaping import sliced
from anyjit.lib.operands import is_array, is_number, with_axis
from anyjit.lib.table import override


def _is_count(cuts):
    if is_array(cuts) or (is_number(cuts) and not p.is_constant(cuts)):
        p.refuse(
            "the number of parts must be known at compile time",
            "pass a constant count or a tuple of positions, or take slices in a loop",
        )
    return is_number(cuts)


def _extent(a, axis):
    if (axis < -a.ndim) | (axis >= a.ndim):
        raise IndexError("tuple index out of range")
    return with_axis(axis, a.ndim, lambda at: a.shape[at])


def _even_cuts(extent, count):
    if count <= 0:
        raise ValueError("number sections must be larger than 0.")
    return tuple([at * (extent // count) + min(at, extent % count) for at in tuple(range(1, count))])


@override(np.array_split)
def array_split(ary, indices_or_sections, axis=0):
    extent, cuts = _extent(ary, axis), indices_or_sections
    cuts = _even_cuts(extent, int(cuts)) if _is_count(cuts) else tuple(cuts)
    parts = [slice(start, stop) for start, stop in zip((0,) + cuts, cuts + (extent,))]
    return list(with_axis(axis, ary.ndim, lambda at: tuple([sliced(ary, at, part) for part in parts])))


@override(np.split)
def split(ary, indices_or_sections, axis=0):
    if _is_count(indices_or_sections) and _extent(ary, axis) % indices_or_sections:
        raise ValueError("array split does not result in an equal division")
    return array_split(ary, indices_or_sections, axis)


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
