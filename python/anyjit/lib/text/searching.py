"""The methods that find a part of a string or of `bytes`, and that cut there."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64
from anyjit.lib.text.characters import passes
from anyjit.lib.text.codes import at, bounds, codes_like, has_at, has_code, new, part, search, search_back

_LINE_ENDS = tuple(map(ord, "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"))


def _sought(text, wanted):
    """`bytes` are also searched for one of their elements."""
    if not (isinstance(text, bytes) and isinstance(wanted, (int, np.integer))):
        return codes_like(text, wanted)
    if not 0 <= wanted < 256:
        raise ValueError("byte must be in range(0, 256)")
    one = new(1, p.codes(text))
    p.write(one, (0,), wanted)
    return one


def find(text, wanted, start=None, end=None, /):
    codes = p.codes(text)
    return search(codes, _sought(text, wanted), *bounds(codes, start, end))


def rfind(text, wanted, start=None, end=None, /):
    codes = p.codes(text)
    return search_back(codes, _sought(text, wanted), *bounds(codes, start, end))


def _found(text, position):
    if position < 0:
        raise ValueError("subsection not found" if isinstance(text, bytes) else "substring not found")
    return position


def index(text, wanted, start=None, end=None, /):
    return _found(text, find(text, wanted, start, end))


def rindex(text, wanted, start=None, end=None, /):
    return _found(text, rfind(text, wanted, start, end))


def count(text, wanted, start=None, end=None, /):
    codes, wanted = p.codes(text), _sought(text, wanted)
    position, stop = bounds(codes, start, end)
    found = 0
    if len(wanted) == 1:
        for each in range(position, stop):
            found += int(at(codes, each) == at(wanted, 0))
        return found
    position = search(codes, wanted, position, stop)
    while position >= 0:
        found += 1
        position = search(codes, wanted, position + max(len(wanted), 1), stop)
    return found


def _has_at_end(text, wanted, start, end, is_last):
    codes = p.codes(text)
    first, stop = bounds(codes, start, end)
    for each in wanted if isinstance(wanted, tuple) else (wanted,):
        own = codes_like(text, each)
        if stop - first >= len(own) and has_at(codes, stop - len(own) if is_last else first, own):
            return True
    return False


def startswith(text, wanted, start=None, end=None, /):
    return _has_at_end(text, wanted, start, end, False)


def endswith(text, wanted, start=None, end=None, /):
    return _has_at_end(text, wanted, start, end, True)


def removeprefix(text, prefix, /):
    return part(p.codes(text), len(prefix) if startswith(text, prefix) else 0, len(text))


def removesuffix(text, suffix, /):
    return part(p.codes(text), 0, len(text) - (len(suffix) if endswith(text, suffix) else 0))


def _stripped(text, chars, from_left, from_right):
    codes, chosen = p.codes(text), None if chars is None else codes_like(text, chars)

    def is_stripped(code):
        return passes("isspace", code) if chosen is None else has_code(chosen, code)

    start, stop = 0, len(codes)
    while from_left and start < stop and is_stripped(at(codes, start)):
        start += 1
    while from_right and start < stop and is_stripped(at(codes, stop - 1)):
        stop -= 1
    return part(codes, start, stop)


def strip(text, chars=None, /):
    return _stripped(text, chars, True, True)


def lstrip(text, chars=None, /):
    return _stripped(text, chars, True, False)


def rstrip(text, chars=None, /):
    return _stripped(text, chars, False, True)


def _separator(text, sep):
    if len(codes_like(text, sep)) == 0:
        raise ValueError("empty separator")
    return p.codes(sep)


def _in_three(codes, start, stop):
    return part(codes, 0, start), part(codes, start, stop), part(codes, stop, len(codes))


def partition(text, sep, /):
    codes, sep = p.codes(text), _separator(text, sep)
    position = search(codes, sep, 0, len(codes))
    return (
        _in_three(codes, len(codes), len(codes))
        if position < 0
        else _in_three(codes, position, position + len(sep))
    )


def rpartition(text, sep, /):
    codes, sep = p.codes(text), _separator(text, sep)
    position = search_back(codes, sep, 0, len(codes))
    return _in_three(codes, 0, 0) if position < 0 else _in_three(codes, position, position + len(sep))


def _skip(codes, position, step, is_space):
    """The first position, going one way, that is past an end or whose character is not of this kind."""
    while 0 <= position < len(codes) and passes("isspace", at(codes, position)) == is_space:
        position += step
    return position


def split(text, /, sep=None, maxsplit=-1):
    codes, pieces, most = p.codes(text), p.new_container("list"), p.index(maxsplit)
    if sep is None:
        start = _skip(codes, 0, 1, True)
        while start < len(codes):
            stop = len(codes) if len(pieces) == most else _skip(codes, start, 1, False)
            pieces.append(part(codes, start, stop))
            start = _skip(codes, stop, 1, True)
        return pieces
    start, sep = 0, _separator(text, sep)
    while start <= len(codes):
        stop = -1 if len(pieces) == most else search(codes, sep, start, len(codes))
        stop = len(codes) if stop < 0 else stop
        pieces.append(part(codes, start, stop))
        start = stop + len(sep)
    return pieces


def words_of(text):
    """`split()` for a loop, which needs no list."""
    codes, end = p.codes(text), p.alloc((), INT64)
    p.write(end, (), 0)

    def step(_):
        start = _skip(codes, int(p.read(end, ())), 1, True)
        if start >= len(codes):
            return None
        stop = _skip(codes, start, 1, False)
        p.write(end, (), stop)
        return (part(codes, start, stop),)

    return p.sequence(None, None, step)


def rsplit(text, /, sep=None, maxsplit=-1):
    codes, pieces, most = p.codes(text), p.new_container("list"), p.index(maxsplit)
    if sep is None:
        last = _skip(codes, len(codes) - 1, -1, True)
        while last >= 0:
            before = -1 if len(pieces) == most else _skip(codes, last, -1, False)
            pieces.append(part(codes, before + 1, last + 1))
            last = _skip(codes, before, -1, True)
    else:
        stop, sep = len(codes), _separator(text, sep)
        while stop >= 0:
            found = -1 if len(pieces) == most else search_back(codes, sep, 0, stop)
            pieces.append(part(codes, 0 if found < 0 else found + len(sep), stop))
            stop = found
    pieces.reverse()
    return pieces


def splitlines(text, /, keepends=False):
    codes, lines = p.codes(text), p.new_container("list")
    ends = _LINE_ENDS[:2] if isinstance(text, bytes) else _LINE_ENDS
    start = 0
    while start < len(codes):
        stop = start
        while stop < len(codes) and int(at(codes, stop)) not in ends:
            stop += 1
        is_pair = stop + 1 < len(codes) and at(codes, stop) == ord("\r") and at(codes, stop + 1) == ord("\n")
        after = min(stop + (2 if is_pair else 1), len(codes))
        lines.append(part(codes, start, after if keepends else stop))
        start = after
    return lines
