"""Storing a value all over a view, as `a[...] = value` does."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import broadcasts_to, is_number
from anyjit.lib.table import override


def store(target, value):
    """What the compiler calls for an assignment to a view that it knows to be writable."""
    value = fitted(value, target.shape, target.dtype)
    p.assign(target, lambda i: p.element(value, i))


def fitted(value, shape, dtype):
    """A value that `p.element` can broadcast to the shape, or NumPy's error."""
    if is_number(value):
        return p.stored(value, dtype)
    value = value if isinstance(value, np.ndarray) else np.array(value, dtype)
    if not broadcasts_to(value.shape, shape):
        raise ValueError(
            f"could not broadcast input array from shape {value.shape:shape} into shape {shape:shape}"
        )
    return value[(0,) * (value.ndim - len(shape)) + (...,)]


def only_element(value):
    """What the compiler calls when one element is assigned something that is not a number."""
    if not isinstance(value, (np.ndarray, tuple, list)):
        p.refuse(f"an array of numbers cannot hold {p.describe(value)}", "store a number")
    if not isinstance(value, np.ndarray) or value.ndim > 0:
        raise ValueError("setting an array element with a sequence.")
    return p.read(value, ())


@override(np.ndarray.fill)
def fill(a, value):
    a[...] = value if is_number(value) else only_element(value)
