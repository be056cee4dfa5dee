"""Vectors of code points, or of bytes: taking parts, comparing and building."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines

FLAG = np.dtype(np.int64)
# Shorter text is copied when it grows, which costs less than asking for room.
_ROOMY = 128
# Past this, a count of elements could wrap.
MOST_ELEMENTS = 1 << 58


def at(codes, position):
    return p.read(codes, (position,))


def window(codes, start, count):
    return p.restride(codes, start, (count,), None, codes.dtype)


def part(codes, start, stop):
    """The text between two positions, which are in order and in range. It shares the elements."""
    return p.from_codes(window(codes, start, stop - start))


def new(count, like):
    return p.alloc((count,), like.dtype)


def copy_to(target, start, source):
    """Gives the position after the copy."""
    for position in range(len(source)):
        p.write(target, (start + position,), at(source, position))
    return start + len(source)


def fill(target, start, count, code):
    for position in range(count):
        p.write(target, (start + position,), code)
    return start + count


def has_at(codes, start, wanted):
    """Whether one vector has another at this position, where there is room for it."""
    if p.is_constant(len(wanted)) and len(wanted) == 1:
        return bool(at(codes, start) == at(wanted, 0))
    for position in range(len(wanted)):
        if at(codes, start + position) != at(wanted, position):
            return False
    return True


def has_code(codes, code):
    for position in range(len(codes)):
        if at(codes, position) == code:
            return True
    return False


def search(codes, wanted, start, stop):
    """The first position from `start` on at which a vector ends before `stop`, or -1."""
    for position in range(start, stop - len(wanted) + 1):
        if has_at(codes, position, wanted):
            return position
    return -1


def search_back(codes, wanted, start, stop):
    for position in range(stop - len(wanted), start - 1, -1):
        if has_at(codes, position, wanted):
            return position
    return -1


def joined(*pieces):
    """The text of some vectors, one after another."""
    made = new(sum([len(piece) for piece in pieces]), pieces[0])
    end = 0
    for piece in pieces:
        end = copy_to(made, end, piece)
    return p.from_codes(made)


def extended(first, second):
    """Two vectors joined. A long result has room to grow, so that `text += more` takes constant time."""
    count, size = len(first) + len(second), first.dtype.itemsize
    if count < _ROOMY:
        return joined(first, second)
    has_grown = p.alloc((), FLAG)
    routines.run("extend_text", 1, False, has_grown, first, second, size)
    if p.read(has_grown, ()):
        return part(first, 0, count)
    made = new(count + count // 2, first)
    copy_to(made, copy_to(made, 0, first), second)
    routines.run("hold_text", 1, False, made, count, size)
    return part(made, 0, count)


def codes_like(text, other):
    """The elements of a second operand, which must be of the first's class."""
    if not isinstance(other, bytes if isinstance(text, bytes) else str):
        raise TypeError(f"must be {p.describe(text)}, not {p.describe(other)}")
    return p.codes(other)


def bounds(codes, start, end):
    """The optional arguments of a search, as a slice takes them. The start may be past the end."""
    count = len(codes)
    first = 0 if start is None else p.index(start)
    last = count if end is None else p.index(end)
    return max(first + p.select(first < 0, count, 0), 0), min(
        max(last + p.select(last < 0, count, 0), 0), count
    )
