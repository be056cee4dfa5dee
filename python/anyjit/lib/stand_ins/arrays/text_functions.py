"""NumPy's functions on arrays of text.

Sorts and searches go by the items' ranks, which are plain integers.
"""

import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, as_shape, normal_axis
from anyjit.lib.stand_ins.arrays import rules
from anyjit.lib.stand_ins.arrays.rules import name_of, named, rule
from anyjit.lib.stand_ins.arrays.text import (
    TextArray,
    as_text_array,
    check_alike,
    is_string,
    joined,
    text_of,
    width_of,
    with_width,
)

FAMILY = "text"

_COMPARISONS = "eq ne lt le gt ge"
_TESTS = "startswith endswith isalnum isalpha isdigit islower isspace isupper"


def _operands(*operands):
    arrays = [as_text_array(x) for x in operands]
    check_alike(*arrays)
    return arrays


@rule(FAMILY, named(_COMPARISONS, operator))
@rule(FAMILY, named("equal not_equal less less_equal greater greater_equal"))
def _compare(function, a, b):
    a, b = _operands(a, b)

    def code(x, at, position):
        return p.element(x.raw, (*at, position)) if position < width_of(x) else p.cast(0, x.raw.dtype)

    def order(at):
        found = 0
        for position in range(max(width_of(a), width_of(b))):
            x, y = code(a, at, position), code(b, at, position)
            found = p.select((found == 0) & (x != y), p.select(x < y, -1, 1), found)
        return rules.ufunc_of(function)(found, 0)

    shape = p.broadcast_shapes(a.shape, b.shape)
    return p.generate(shape, order) if shape else order(())


@rule(FAMILY, [operator.contains])
def _contains(_, a, value):
    return bool((a == value).any())


@rule(FAMILY, [np.array_equal])
def _are_equal(_, a, b):
    a, b = _operands(a, b)
    return a.shape == b.shape and bool((a == b).all())


@rule(FAMILY, [np.shape, np.ndim, np.size])
def _measure(function, a, *args, **named):
    return function(a.raw[..., 0], *args, **named)


@rule(FAMILY, named("copy"))
def _copy(_, a):
    return TextArray(a.raw.copy())


@rule(FAMILY, named("reshape"))
def _reshape(_, a, *shape):
    extents = a.raw[..., 0].reshape(as_shape(shape[0] if len(shape) == 1 else shape)).shape
    return TextArray(a.raw.reshape((*extents, width_of(a))))


@rule(FAMILY, named("ravel flatten"))
def _flatten(function, a):
    raw = a.raw.copy() if function is np.ndarray.flatten else np.ascontiguousarray(a.raw)
    return TextArray(raw.reshape(a.size, width_of(a)))


@rule(FAMILY, named("transpose"))
def _transpose(_, a):
    return TextArray(p.permute(a.raw, (*tuple(range(a.ndim))[::-1], a.ndim)))


@rule(FAMILY, named("flip repeat roll take tile delete"))
def _pick(function, a, *args, **named):
    a = as_text_array(a)
    if function is np.flip:
        return TextArray(np.flip(a.raw, *_axes_to_flip(a, *args, **named)))
    if "out" in named:
        rules.refuse_outputs(named)
    return a.ravel()[function(np.arange(a.size).reshape(a.shape), *args, **named)]


def _axes_to_flip(a, axis=None):
    return (tuple(range(a.ndim)) if axis is None else normal_axis(axis, a.ndim),)


@rule(FAMILY, [np.concatenate, np.stack])
def _join(function, arrays, axis=0):
    arrays = [as_text_array(x) for x in arrays]
    return joined(function, arrays, normal_axis(axis, arrays[0].ndim + (function is np.stack)))


@rule(FAMILY, [np.where])
def _where(_, condition, x, y):
    x, y = _operands(x, y)
    width = max(width_of(x), width_of(y))
    return TextArray(np.where(np.asarray(condition)[..., None], with_width(x, width), with_width(y, width)))


def _order(rows):
    """The stable order of a matrix's rows, by a sort for each column from the last."""
    order = np.arange(len(rows))
    for column in range(rows.shape[1] - 1, -1, -1):
        order = order[np.argsort(rows[:, column][order], kind="stable")]
    return order


def _ranks(a):
    """For each item, how many different ones are less. Then those different ones, in order."""
    rows = a.ravel().raw
    order = _order(rows)
    in_order, is_first = rows[order], np.ones(len(rows), bool)
    is_first[1:] = (in_order[1:] != in_order[:-1]).any(axis=1)
    ranks = np.empty(len(rows), INT64)
    ranks[order] = np.cumsum(is_first) - 1
    return ranks.reshape(a.shape), TextArray(in_order[is_first])


@rule(FAMILY, named("argsort argmin argmax"))
def _positions(function, a, *args, **named):
    return function(_ranks(as_text_array(a))[0], *args, **named)


@rule(FAMILY, named("sort"))
def _sort(function, a, *args, **named):
    ranks, different = _ranks(as_text_array(a))
    result = different[np.sort(ranks, *args, **named)]
    if function is np.sort:
        return result
    a[...] = result


@rule(FAMILY, [np.unique])
def _unique(_, a, return_index=False, return_inverse=False, return_counts=False):
    ranks, different = _ranks(as_text_array(a))
    found = np.unique(ranks, return_index, return_inverse, return_counts)
    return (different, *found[1:]) if type(found) is tuple else different


@rule(FAMILY, named("isin searchsorted"))
def _search(function, a, b, *args, **named):
    is_scalar = is_string(b) and function is not np.isin
    a, b = _operands(a, b)
    ranks = _ranks(np.concatenate((a.ravel(), b.ravel())))[0]
    sought = ranks[-1] if is_scalar else ranks[a.size :].reshape(b.shape)
    return function(ranks[: a.size].reshape(a.shape), sought, *args, **named)


@rule(FAMILY, [np.ndarray.tolist])
def _to_list(function, a):
    if a.ndim == 0:
        return text_of(a.raw)
    return [_to_list(function, TextArray(raw)) for raw in a.raw]


def mapped(function, a, dtype):
    """The numbers that a function gives for each item."""
    rows = a.ravel().raw
    result = np.empty(len(rows), dtype)
    for at in range(len(rows)):
        result[at] = function(text_of(rows[at]))
    return result.reshape(a.shape)


def _method(function, args):
    if not all([is_string(x) for x in args]):  # noqa: C419
        p.refuse(f"{name_of(function)} takes only a string after the array", "write a loop")
    return lambda text: getattr(text, name_of(function))(*args)


@rule(FAMILY, named(_TESTS, np.strings, np.char))
def _test(function, a, *args):
    return mapped(_method(function, args), as_text_array(a), bool)


@rule(FAMILY, named("find rfind count str_len", np.strings, np.char))
def _measure_items(function, a, *args):
    return mapped(len if name_of(function) == "str_len" else _method(function, args), as_text_array(a), INT64)


@rule(FAMILY, named("lower upper strip lstrip rstrip", np.strings, np.char))
def _change_items(function, a, *args):
    a = as_text_array(a)
    result = a.flatten()
    for at in range(len(result)):
        result[at] = _method(function, args)(text_of(result.raw[at]))
    return result.reshape(a.shape)
