"""`scipy.ndimage.label`, by union-find, and the centre of mass."""

import numpy as np
from scipy import ndimage

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT32, anywhere, axes_of, replaced
from anyjit.lib.scipy.arguments import real_array
from anyjit.lib.scipy.borders import extended, offset_of, taps_of
from anyjit.lib.table import override


@override(ndimage.label)
def label(input, structure=None):
    """Components are numbered in the order of their first elements."""
    a = real_array(input)
    if structure is None:
        is_joined = p.generate((3,) * a.ndim, lambda at: sum([abs(k - 1) for k in at]) <= 1)
    else:
        is_joined = np.asarray(structure) != 0
    if is_joined.ndim != a.ndim:
        raise RuntimeError("structure and input must have equal rank")
    if is_joined.shape != (3,) * a.ndim or anywhere(is_joined != np.flip(is_joined)):
        raise ValueError("the structure must be symmetric, and 3 long on each axis")
    if a.size >= 2**31 - 2:
        raise OverflowError("in compiled code label takes fewer than 2**31 elements")
    marks = extended(a != 0, ((1, 1),) * a.ndim, "constant", 0, INT32)
    offsets = taps_of(is_joined, marks.shape)[1] - offset_of((1,) * a.ndim, marks.shape)
    flat, earlier, parents = marks.reshape(-1), offsets[offsets < 0], p.alloc((a.size + 1,), INT32)

    def parent_of(mark):
        return p.index(p.read(parents, (mark,)))

    def root_of(mark):
        while parent_of(mark) != mark:
            p.write(parents, (mark,), parent_of(parent_of(mark)))
            mark = parent_of(mark)
        return mark

    made = 0
    for at in range(len(flat)):
        if p.read(flat, (at,)) == 0:
            continue
        own = 0
        for offset in earlier:
            other = p.index(p.read(flat, (at + p.index(offset),)))
            if other != 0 and own == 0:
                own = other
            elif other != 0 and other != own:
                own, other = root_of(own), root_of(other)
                p.write(parents, (max(own, other),), min(own, other))
        if own == 0:
            own = made = made + 1
            p.write(parents, (own,), own)
        p.write(flat, (at,), own)
    # A parent comes before its children, so one pass replaces each by its component's number.
    parents[0], count = 0, 0
    for mark in range(1, made + 1):
        count += int(parent_of(mark) == mark)
        p.write(parents, (mark,), count if parent_of(mark) == mark else parent_of(parent_of(mark)))
    inner = marks[(slice(1, -1),) * a.ndim]
    return p.generate(a.shape, lambda at: p.read(parents, (p.index(p.read(inner, at)),))), count


@override(ndimage.center_of_mass)
def center_of_mass(input):
    a = real_array(input)
    ramps = [np.arange(float(a.shape[k])).reshape(replaced((1,) * a.ndim, k, -1)) for k in axes_of(a.ndim)]
    return tuple([np.sum(a * ramp) / np.sum(a) for ramp in ramps])
