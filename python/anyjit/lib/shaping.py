"""Views of an array with its axes in another order or its elements in another shape."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import axes_of, is_array, is_number, normal_axes
from anyjit.lib.table import override


@override(np.transpose)
def transpose(a, axes=None):
    a = np.asarray(a)
    if axes is None:
        return p.permute(a, axes_of(a.ndim)[::-1])
    if len(axes) != a.ndim:
        raise ValueError("axes don't match array")
    return p.permute(a, normal_axes(axes, a.ndim))


@override(np.ndarray.transpose, np.ndarray.T)
def transpose_method(a, *axes):
    if not is_array(a):
        return a
    return transpose(a, axes[0] if len(axes) == 1 and not is_number(axes[0]) else axes or None)
