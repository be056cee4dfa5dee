"""`int` and `float` of a string or of `bytes`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines
from anyjit.lib.text.characters import digit_of
from anyjit.lib.text.codes import FLAG, at, window
from anyjit.lib.text.encoding import BYTE
from anyjit.lib.text.searching import strip

EXACT_INTEGERS = True

_PREFIXES = ((2, ord("b")), (8, ord("o")), (16, ord("x")))
_NO_DIGIT = 99


def _as_ascii(text):
    """Its characters without the space around them, and with ASCII's digits for those of any script."""
    codes = p.codes(strip(text))
    made = p.alloc((len(codes),), BYTE)
    for position in range(len(codes)):
        code = int(at(codes, position))
        if code >= 128:
            digit = -1 if isinstance(text, bytes) else digit_of(at(codes, position))
            code = ord("?") if digit < 0 else ord("0") + digit
        p.write(made, (position,), code + (32 if ord("A") <= code <= ord("Z") else 0))
    return made


def _letter(letters, position):
    return int(at(letters, position)) if 0 <= position < len(letters) else 0


def _value_of(letter):
    if ord("0") <= letter <= ord("9"):
        return letter - ord("0")
    return letter - ord("a") + 10 if ord("a") <= letter <= ord("z") else _NO_DIGIT


def parse_int(text, base):
    if not (base == 0 or 2 <= base <= 36):
        raise ValueError("int() base must be >= 2 and <= 36, or 0")
    letters = _as_ascii(text)
    sign = -1 if _letter(letters, 0) == ord("-") else 1
    start = int(sign < 0 or _letter(letters, 0) == ord("+"))
    radix, has_prefix = base, False
    for own, letter in _PREFIXES:
        if base in (0, own) and _letter(letters, start) == ord("0") and _letter(letters, start + 1) == letter:
            radix, has_prefix = own, True
    start += 2 * has_prefix
    # With no base, a leading zero is allowed only in zero itself.
    limit = radix if radix else 1 if _letter(letters, start) == ord("0") else 10
    radix = radix if radix else 10

    is_valid = _value_of(_letter(letters, len(letters) - 1)) < limit and start < len(letters)
    for position in range(start, len(letters)):
        if _letter(letters, position) == ord("_"):
            is_valid &= (has_prefix or position > start) and _letter(letters, position - 1) != ord("_")
        else:
            is_valid &= _value_of(_letter(letters, position)) < limit
    if not is_valid:
        raise ValueError(f"invalid literal for int() with base {base}: {text!r}")
    total = 0
    for position in range(start, len(letters)):
        if _letter(letters, position) != ord("_"):
            total = total * radix + sign * _value_of(_letter(letters, position))
    return total


def parse_float(text):
    letters, count, is_valid = _as_ascii(text), 0, True
    before = 0
    for position in range(len(letters)):
        letter = _letter(letters, position)
        if letter == ord("_"):
            is_valid &= _value_of(before) < 10 and _value_of(_letter(letters, position + 1)) < 10
        else:
            p.write(letters, (count,), letter)
            count += 1
        before = letter
    value, is_number = p.alloc((), np.dtype(np.float64)), p.alloc((), FLAG)
    routines.run("parse_float", 2, False, value, is_number, window(letters, 0, count))
    if not (is_valid and p.read(is_number, ())):
        raise ValueError(f"could not convert string to float: {text!r}")
    return float(p.read(value, ()))
