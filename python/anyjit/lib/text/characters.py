"""What Unicode says of each character. The tables come from the running Python, as constant strings."""

import functools

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.table import at_compile_time
from anyjit.lib.text.codes import at

_END = 0x110000
# No later character has a case, or is ignored in finding one, but for the tags and selectors of plane 14.
_CASED_END = 0x20000
# A case has at most this many characters.
WIDEST_CASE = 3


def _text_of(points):
    return np.asarray(points, "<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _sigma_follows(points, before):
    """For each character, whether a capital sigma after it is final."""
    points = np.where(points == ord("İ"), ord("I"), points)
    rows = np.stack(np.broadcast_arrays(ord(before), points, ord("Σ"), ord(" ")), axis=1)
    lowered = _text_of(rows).lower().encode("utf-32-le", "surrogatepass")
    return np.frombuffer(lowered, "<u4")[2::4] == ord("ς")


@functools.cache
def _members(test):
    """For each code point, whether it passes a test such as `isalpha`."""
    points = np.arange(_END, dtype=np.uint32)
    if test == "continues_name":
        return np.fromiter((f"a{letter}".isidentifier() for letter in _text_of(points)), bool, _END)
    if test in ("isidentifier", "isprintable"):
        return np.fromiter(map(getattr(str, test), _text_of(points)), bool, _END)
    if test == "iscased":
        return _members("islower") | _members("istitle")
    if test == "isignored":
        chosen = points[(points < _CASED_END) | (points >> 12 == 0xE0)]
        members = np.zeros(_END, bool)
        members[chosen] = _sigma_follows(chosen, "A") & ~_sigma_follows(chosen, " ")
        return members
    return getattr(np.strings, test)(points.view("U1"))


@at_compile_time
def _edges(test):
    """The code points at which a test's answer changes, beginning from false."""
    return _text_of(np.flatnonzero(np.diff(_members(test), prepend=False)))


@at_compile_time
def _ascii_edges(test):
    return tuple(np.flatnonzero(np.diff(_members(test)[:128], prepend=False, append=False)).tolist())


@at_compile_time
def _cases(method):
    """A row for each character that a method changes: itself, and what it becomes, padded with zeros."""
    letters = _text_of(np.flatnonzero(_members("iscased")))
    changed = [(letter, getattr(letter, method)()) for letter in letters]
    return "".join(letter + case.ljust(WIDEST_CASE, "\0") for letter, case in changed if case != letter)


def count_not_above(table, code, step=1):
    """In a sorted table, how many rows begin with this code point or a lower one."""
    low, high = 0, len(table) // step
    while low < high:
        middle = (low + high) // 2
        if at(table, middle * step) <= code:
            low = middle + 1
        else:
            high = middle
    return low


def passes(test, code):
    """Whether a code point, or a byte, passes a test such as "isalpha". Bytes have only ASCII's classes."""
    if code.dtype == np.uint8 and test == "isspace":
        return bool((code == 32) | (code >= 9) & (code <= 13))
    if code.dtype != np.uint8 and code >= 128:
        return count_not_above(p.codes(_edges(test)), code) % 2 == 1
    is_member = False
    for edge in _ascii_edges(test):
        is_member ^= bool(code >= edge)
    return is_member


def write_case(method, code, target, end):
    """Appends what "upper", "lower", "title" or "casefold" makes of a character. Gives the new end."""
    if code.dtype == np.uint8 or code < 128:
        first, change = (ord("A"), 32) if method in ("lower", "casefold") else (ord("a"), -32)
        p.write(target, (end,), int(code) + p.select((code >= first) & (code < first + 26), change, 0))
        return end + 1
    table, width = p.codes(_cases(method)), WIDEST_CASE + 1
    row = (count_not_above(table, code, width) - 1) * width
    if row < 0 or at(table, row) != code:
        p.write(target, (end,), code)
        return end + 1
    for position in range(row + 1, row + width):
        if at(table, position) != 0:
            p.write(target, (end,), at(table, position))
            end += 1
    return end


def digit_of(code):
    """A decimal digit's value, in any script, or -1. Each script has its ten in a row."""
    table = p.codes(_edges("isdecimal"))
    count = count_not_above(table, code)
    return (int(code) - int(at(table, count - 1))) % 10 if count % 2 == 1 else -1
