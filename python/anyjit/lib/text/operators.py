"""The syntax of strings and `bytes`, which the compiler calls by name."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import chosen_by, position_in
from anyjit.lib.text.codes import (
    MOST_ELEMENTS,
    at,
    codes_like,
    copy_to,
    extended,
    has_at,
    has_code,
    new,
    part,
    search,
    window,
)

# A summary is two words, each with this many ASCII letters.
_LETTERS = 9
# A loop over a constant string is unrolled up to this length.
_MAX_UNROLLED = 32


def is_filled(text):
    return len(text) > 0


def _element(text, codes, position):
    return int(at(codes, position)) if isinstance(text, bytes) else p.from_codes(window(codes, position, 1))


def item_of(text, index):
    codes = p.codes(text)
    if not isinstance(index, slice):
        message = "index out of range" if isinstance(text, bytes) else "string index out of range"
        return _element(text, codes, position_in(codes, index, message))
    chosen = chosen_by(codes, index)
    if chosen.step == 1:
        return part(codes, chosen.start, max(chosen.start, chosen.stop))
    made = new(len(chosen), codes)
    for position in range(len(made)):
        p.write(made, (position,), at(codes, chosen.start + position * chosen.step))
    return p.from_codes(made)


def items_of(text):
    if p.is_literal(text) and len(text) <= _MAX_UNROLLED:
        return tuple([text[position] for position in range(len(text))])
    codes = p.codes(text)
    return p.sequence(len(codes), lambda position: _element(text, codes, position))


def summarise(text):
    """The letters of a short ASCII string, packed into two words. Any other string gives negative ones."""
    codes = p.codes(text)
    low, high = 0, p.select(len(codes) > 2 * _LETTERS, -1, 0)
    for position in range(min(len(codes), 2 * _LETTERS)):
        code = int(at(codes, position))
        bits = p.select((code > 0) & (code < 128), code << 7 * (position % _LETTERS), -1)
        low, high = (
            low | p.select(position < _LETTERS, bits, 0),
            high | p.select(position < _LETTERS, 0, bits),
        )
    return low, high


def _packed(points):
    return sum([point << 7 * position for position, point in enumerate(points)])


def _equals_literal(text, literal):
    points, summary = p.code_points(literal), p.summary_of(text)
    if summary is not None and all([0 < point < 128 for point in points]):  # noqa: C419
        return (summary[0] == _packed(points[:_LETTERS])) & (summary[1] == _packed(points[_LETTERS:]))
    codes = p.codes(text)
    if len(codes) != len(points):
        return False
    is_same = True
    for position, point in enumerate(points):
        is_same &= bool(at(codes, position) == point)
    return is_same


def _are_equal(a, b):
    if p.is_literal(b) and len(b) <= 2 * _LETTERS:
        return _equals_literal(a, b)
    if p.is_literal(a) and len(a) <= 2 * _LETTERS:
        return _equals_literal(b, a)
    a, b = p.codes(a), p.codes(b)
    return len(a) == len(b) and has_at(a, 0, b)


def _order(a, b):
    """A number that is to 0 as the first vector is to the second."""
    for position in range(min(len(a), len(b))):
        if at(a, position) != at(b, position):
            return int(at(a, position)) - int(at(b, position))
    return len(a) - len(b)


def compare(symbol, a, b):
    if symbol in ("==", "!="):
        return _are_equal(a, b) == (symbol == "==")
    order = _order(p.codes(a), p.codes(b))
    return (
        order < 0
        if symbol == "<"
        else order <= 0
        if symbol == "<="
        else order > 0
        if symbol == ">"
        else order >= 0
    )


def contains(text, wanted):
    if isinstance(text, bytes) and isinstance(wanted, (int, np.integer)):
        if not 0 <= wanted < 256:
            raise ValueError("byte must be in range(0, 256)")
        return has_code(p.codes(text), wanted)
    wanted = codes_like(text, wanted)
    if p.is_literal(text) and len(text) <= _MAX_UNROLLED and p.is_constant(len(wanted)) and len(wanted) == 1:
        is_found = False
        for point in p.code_points(text):
            is_found |= bool(at(wanted, 0) == point)
        return is_found
    codes = p.codes(text)
    return search(codes, wanted, 0, len(codes)) >= 0


def _repeated(codes, count):
    count = max(p.index(count), 0)
    if count > MOST_ELEMENTS // max(len(codes), 1):
        raise MemoryError
    made = new(count * len(codes), codes)
    for copy in range(count if len(codes) else 0):
        copy_to(made, copy * len(codes), codes)
    return p.from_codes(made)


def operate(symbol, a, b):
    is_first = isinstance(a, (str, bytes))
    if symbol == "*":
        return _repeated(p.codes(a), b) if is_first else _repeated(p.codes(b), a)
    if not is_first or isinstance(a, str) != isinstance(b, str) or not isinstance(b, (str, bytes)):
        p.refuse(f"`+` is not supported between {p.describe(a)} and {p.describe(b)}", "convert one of them")
    return extended(p.codes(a), p.codes(b))
