"""Integers and bytes from the legacy stream, which draws under a mask until a value fits."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, UINT64, is_array, new_shape, size_of
from anyjit.lib.random.bounds import as_asked, checked_bounds, integer_type
from anyjit.lib.random.legacy import default_integer, legacy
from anyjit.lib.random.streams import (
    draws_in_bulk,
    is_counted,
    next_bounded,
    next_many_bounded,
    next_words,
    shape_for,
)
from anyjit.lib.traversal import in_c_order

BLOCK = 2048


def _many_integers(low, most, size, dtype):
    """They are drawn a block at a time, which stays in the cache."""
    result = p.alloc(new_shape(size), dtype)
    flat = p.restride(result, 0, (result.size,), None, dtype)
    for start in range(0, len(flat), BLOCK):
        count = min(BLOCK, len(flat) - start)
        offsets = next_many_bounded(count if most > 0 else 0, most)
        for at in range(count):
            p.write(flat, (start + at,), low + (p.read(offsets, (at,)) if most > 0 else most))
    return result


def _drawer(stream, dtype):
    """A function that gives a value up to some bound. Narrow ones are cut from one word until it is spent."""
    if dtype.itemsize >= 4 or is_counted(stream):
        return lambda most: next_bounded(stream, most)
    width = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    word, left = np.zeros((), UINT64), np.zeros((), INT64)

    def draw(most):
        mask = p.binary("shr", ~p.cast(0, UINT64), p.unary("leading_zeros", most))
        while most > 0:
            if left[()] == 0:
                word[()], left[()] = next_words(stream, 1)[0], 32
            value = word[()] & mask
            word[()], left[()] = word[()] >> width, left[()] - width
            if value <= most:
                return value
        return most

    return draw


@legacy(np.random.randint)
def randint(stream, low, high=None, size=None, dtype=int):
    element = default_integer() if dtype is int else integer_type(dtype, "randint")
    low, most = checked_bounds(low, high, element, False, size is None or size_of(new_shape(size)) > 0)
    if size is not None and not is_array(most) and element.itemsize >= 4 and draws_in_bulk(stream):
        return _many_integers(low, most, size, element)
    draw = _drawer(stream, element)
    if size is None and not is_array(most):
        return as_asked(p.cast(low + draw(most), element), dtype)
    result = p.alloc(shape_for(size, (most,)), element)
    in_c_order(result.shape, lambda at: p.write(result, at, p.element(low, at) + draw(p.element(most, at))))
    return result


def bytes_from(words, length):
    """`words(count)` draws uint32 values."""
    length = p.index(length)
    return words(p.binary("div", length - 1, 4) + 1).tobytes()[:length]


@legacy(np.random.bytes)
def random_bytes(stream, length):
    return bytes_from(lambda count: randint(stream, 0, 1 << 32, count, np.uint32), length)
