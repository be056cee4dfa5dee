"""Elements that a mask or an index picks from among alternatives."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import is_contiguous
from anyjit.lib.arrays.flat import store_cycling
from anyjit.lib.arrays.selecting import subscript_along
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.numpy_versions import JOINS_CHECK_INTEGERS
from anyjit.lib.operands import (
    BOOL,
    INT64,
    anywhere,
    delivered,
    fitted,
    is_array,
    is_number,
    kind,
    operand,
    shape_of,
    with_axis,
)
from anyjit.lib.table import override
from anyjit.lib.traversal import flat_index


def _checked(name, a, mask, values):
    """Copies of a mask and of values to store, as vectors."""
    p.check_writable(a, f"{name}: output array is read-only")
    if np.size(mask) != a.size:
        raise ValueError(f"{name}: mask and data must be the same size")
    if is_array(values) and p.result_type(values, a) != a.dtype:
        p.refuse(
            f"{name} cannot cast from {values.dtype} to {a.dtype} with the rule 'safe'", "convert with astype"
        )
    return as_vector(np.array(mask, BOOL)), as_vector(np.array(values, a.dtype))


@override(np.putmask)
def putmask(a, /, mask, values):
    mask, values = _checked("putmask", a, mask, values)
    if len(values) > 0:
        p.assign(
            a,
            lambda at: p.read(values, (p.binary("rem", flat_index(at, a.shape), len(values)),)),
            lambda at: p.read(mask, (flat_index(at, a.shape),)),
        )


@override(np.place)
def place(arr, mask, vals):
    mask, values = _checked("place", arr, mask, vals)
    if len(values) == 0 and anywhere(mask):
        raise ValueError("Cannot insert from an empty array!")
    store_cycling(arr, np.flatnonzero(mask), values)


@override(np.put_along_axis)
def put_along_axis(arr, indices, values, axis):
    def store(at):
        arr[subscript_along(arr, indices, at)] = values

    if axis is not None:
        with_axis(axis, arr.ndim, store)
    elif indices.ndim != 1:
        raise ValueError("when axis=None, `indices` must have a single dimension.")
    else:
        if not is_contiguous(arr, "C"):
            raise ValueError("assignment destination is read-only")
        line = arr.ravel()
        line[subscript_along(line, indices, 0)] = values


@override(np.choose)
def choose(a, choices, out=None, mode="raise"):
    if mode not in ("raise", "wrap", "clip"):
        p.refuse(f"there is no mode {mode}", 'use "raise", "wrap" or "clip"')
    index, count = np.asarray(a), len(choices)
    if kind(index) not in "biu":
        p.refuse(f"choose takes integers, not {index.dtype}", "convert them with astype(np.int64)")
    if count == 0:
        raise ValueError("0-length sequence.")
    is_stacked = is_array(choices) or p.is_container(choices) or p.is_flat_list(choices)
    choices = np.asarray(choices) if is_stacked else [operand(each) for each in choices]
    shapes = [choices.shape[1:]] if is_stacked else [shape_of(each) for each in choices]
    shape, dtype = (
        p.broadcast_shapes(index.shape, *shapes),
        p.result_type(*([choices] if is_stacked else choices)),
    )
    if JOINS_CHECK_INTEGERS and not is_stacked:
        choices = [fitted(each, dtype) for each in choices]
    if mode == "raise" and anywhere(np.broadcast_to((index < 0) | (index >= count), shape)):
        raise ValueError("invalid entry in choice array")

    def element(at):
        which = p.index(p.cast(p.element(index, at), INT64))
        which = which % count if mode == "wrap" else max(min(which, count - 1), 0)
        if is_stacked:
            return p.element(choices[which, ...], at)
        value = p.cast(0, dtype)
        for number, each in enumerate(choices):
            value = p.select(which == number, p.cast(p.element(each, at), dtype), value)
        return value

    return delivered(operand(p.generate(shape, element)), out)


@override(np.ndarray.choose)
def choose_method(a, *choices, out=None, mode="raise"):
    return choose(a, choices[0] if len(choices) == 1 else choices, out, mode)


@override(np.piecewise)
def piecewise(x, condlist, funclist, *args, **kw):
    x = np.asarray(x)
    if is_number(condlist) or (is_number(condlist[0]) and x.ndim > 0):
        condlist = [condlist]
    count, result = len(condlist), np.zeros_like(x)
    if not count <= len(funclist) <= count + 1:
        raise ValueError(f"with {count} condition(s), either {count} or {count + 1} functions are expected")
    # All the conditions are read before any function runs.
    conditions = np.array(condlist, BOOL)
    for at, piece in enumerate(funclist):
        mask = conditions[at, ...] if at < count else np.asarray(~np.any(conditions, 0))
        if is_number(piece) or is_array(piece):
            result[mask] = piece
        elif anywhere(mask):
            result[mask] = piece(x[mask], *args, **kw)
    return result
