"""The methods that make a new string, or new `bytes`, of the parts of others."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import new_list
from anyjit.lib.text import searching
from anyjit.lib.text.codes import at, codes_like, copy_to, fill, new, part, search, window

POINT = np.dtype(np.uint32)


def _are_all_literal(separator, items):
    is_fixed = isinstance(items, (tuple, list)) and p.is_constant(len(items))
    return p.is_literal(separator) and is_fixed and all([p.is_literal(item) for item in items])  # noqa: C419


def join(separator, items, /):
    if _are_all_literal(separator, items):
        text = ""
        for position, item in enumerate(items):
            text = text + separator + item if position else text + item
        return text
    pieces, between = (
        items if p.is_container(items) and isinstance(items, list) else new_list(items),
        p.codes(separator),
    )
    count = len(between) * max(len(pieces) - 1, 0)
    for piece in pieces:
        count += len(codes_like(separator, piece))
    made, end = new(count, between), 0
    for position, piece in enumerate(pieces):
        end = copy_to(made, copy_to(made, end, between) if position else end, codes_like(separator, piece))
    return p.from_codes(made)


def replace(text, old, other, /, count=-1):
    found = searching.count(text, old)
    found = found if count < 0 else min(found, p.index(count))
    codes, old, other = p.codes(text), codes_like(text, old), codes_like(text, other)
    made = new(len(codes) + found * (len(other) - len(old)), codes)
    start = end = 0
    for turn in range(found):
        # An empty string is found before each character.
        position = search(codes, old, start, len(codes)) if len(old) else turn
        end = copy_to(made, copy_to(made, end, window(codes, start, position - start)), other)
        start = position + len(old)
    copy_to(made, end, window(codes, start, len(codes) - start))
    return p.from_codes(made)


def padded(codes, before, after, code):
    made = new(before + len(codes) + after, codes)
    fill(made, copy_to(made, fill(made, 0, before, code), codes), after, code)
    return p.from_codes(made)


def _fill_code(text, fillchar):
    if fillchar is None:
        return ord(" ")
    if len(codes_like(text, fillchar)) != 1:
        raise TypeError("The fill character must be exactly one character long")
    return int(at(p.codes(fillchar), 0))


def _room(text, width):
    return max(p.index(width), len(text)) - len(text)


def ljust(text, width, fillchar=None, /):
    return padded(p.codes(text), 0, _room(text, width), _fill_code(text, fillchar))


def rjust(text, width, fillchar=None, /):
    return padded(p.codes(text), _room(text, width), 0, _fill_code(text, fillchar))


def center(text, width, fillchar=None, /):
    room = _room(text, width)
    before = room // 2 + (room & p.index(width) & 1)
    return padded(p.codes(text), before, room - before, _fill_code(text, fillchar))


def zfill(text, width, /):
    codes, room = p.codes(text), _room(text, width)
    signs = int(len(codes) > 0 and (at(codes, 0) == ord("+") or at(codes, 0) == ord("-")))
    made = new(len(codes) + room, codes)
    end = fill(made, copy_to(made, 0, window(codes, 0, signs)), room, ord("0"))
    copy_to(made, end, window(codes, signs, len(codes) - signs))
    return p.from_codes(made)


def expandtabs(text, /, tabsize=8):
    codes, size = p.codes(text), max(p.index(tabsize), 0)
    made, end, column = new(len(codes) + int(np.sum(codes == ord("\t"))) * size, codes), 0, 0
    for code in codes:
        is_tab = code == ord("\t")
        count = 1 if not is_tab else size - column % size if size else 0
        made[end : end + count] = p.cast(ord(" "), codes.dtype) if is_tab else code
        end, column = end + count, 0 if code == ord("\n") or code == ord("\r") else column + count
    return part(made, 0, end)


def character(code, /):
    """`chr`."""
    if not 0 <= p.index(code) < 0x110000:
        raise ValueError("chr() arg not in range(0x110000)")
    made = p.alloc((1,), POINT)
    p.write(made, (0,), code)
    return p.from_codes(made)


def _translate_bytes(codes, table, deleted):
    if table is not None and len(table) != 256:
        raise ValueError("translation table must be 256 characters long")
    made, end = new(len(codes), codes), 0
    for position in range(len(codes)):
        code = int(at(codes, position))
        if deleted is None or code not in deleted:
            p.write(made, (end,), code if table is None else table[code])
            end += 1
    return p.from_codes(window(made, 0, end))


def translate(text, table, /, delete=None):
    codes = p.codes(text)
    if isinstance(text, bytes):
        return _translate_bytes(codes, table, delete)
    if not isinstance(table, dict):
        p.refuse("translate() takes a dict in compiled code", "make one with str.maketrans")
    made, end = new(len(codes), codes), 0
    for position in range(len(codes)):
        code = int(at(codes, position))
        if code not in table:
            p.write(made, (end,), code)
            end += 1
            continue
        other = table[code]
        if other is None:
            continue
        if isinstance(other, str):
            # There must still be a place for each of the later characters.
            needed = end + len(other) + len(codes) - position
            if needed > len(made):
                longer = new(2 * needed, codes)
                copy_to(longer, 0, window(made, 0, end))
                made = longer
            end = copy_to(made, end, p.codes(other))
        else:
            if not 0 <= other < 0x110000:
                raise ValueError("character mapping must be in range(0x110000)")
            p.write(made, (end,), int(other))
            end += 1
    return p.from_codes(window(made, 0, end))


def maketrans(old, other, deleted=None, /):
    if len(old) != len(other):
        raise ValueError("the first two maketrans arguments must have equal length")
    table = {ord(old[position]): ord(other[position]) for position in range(len(old))}
    for letter in "" if deleted is None else deleted:
        table[ord(letter)] = None
    return table
