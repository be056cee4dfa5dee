"""Numbers, strings, tuples and lists as text, as Python formats them."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines
from anyjit.lib.text.building import POINT, character, join, padded
from anyjit.lib.text.characters import passes
from anyjit.lib.text.codes import FLAG, at, copy_to, has_code, joined, new, part, window
from anyjit.lib.text.templates import parse_spec

WORD = np.dtype(np.uint64)
_BASES = {"": 10, "d": 10, "b": 2, "o": 8, "x": 16, "X": 16}
# A float has at most this many characters besides its precision.
_FLOAT_ROOM = 330
_ESCAPES = tuple((ord(letter), ord(name)) for letter, name in ("\\\\", "\nn", "\rr", "\tt"))
_BUILT_IN = (bool, int, float)


def joined_pieces(pieces):
    texts = [p.codes(_shown(value, conversion, spec)) for value, conversion, spec in pieces]
    return p.from_codes(texts[0]) if len(texts) == 1 else joined(*texts)


def _shown(value, conversion, spec):
    if not p.is_literal(spec):
        p.refuse("the format of a string that is kept must be a constant", "use rjust() or round()")
    if conversion == "" and spec == "":
        conversion = "s"
    if conversion != "":
        return _as_string(p.split(lambda own: _described(own, conversion), value), parse_spec(spec))
    return p.split(lambda own: _in_format(own, parse_spec(spec)), value)


def _refuse(value):
    p.refuse(
        f"compiled code cannot make a string of {p.describe(value)}",
        "print it or return it, or give a float a format such as .6g",
    )


def _described(value, conversion):
    """`str` or `repr`."""
    if value is None:
        return "None"
    if conversion == "s" and p.is_numpy_text(value) and isinstance(value, str):
        return p.from_codes(p.codes(value))
    if (
        conversion == "s"
        and p.is_array_stand_in(value)
        and isinstance(value, (np.datetime64, np.timedelta64))
    ):
        return value._as_text()
    if conversion == "a" or (p.was_passed(value) and isinstance(value, (str, bytes))):
        _refuse(value)
    if isinstance(value, str):
        return value if conversion == "s" else _quoted(p.codes(value))
    if isinstance(value, bytes):
        return joined(p.codes("b"), p.codes(_quoted(p.codes(value))))
    if type(value) in (tuple, list):
        items = join(", ", [p.split(lambda own: _described(own, "r"), item) for item in value])
        ends = "[]" if isinstance(value, list) else ("(", ",)" if len(value) == 1 else ")")
        return joined(p.codes(ends[0]), p.codes(items), p.codes(ends[1]))
    if isinstance(value, (bool, np.bool_)):
        plain = "True" if value else "False"
    else:
        plain = _in_format(value, parse_spec(""))
    if conversion == "s" or not isinstance(value, np.generic):
        return plain
    ends = ("np.", "_") if isinstance(value, np.bool_) else ("np." + value.dtype.name + "(", ")")
    return joined(p.codes(ends[0]), p.codes(plain), p.codes(ends[1]))


def _write_escape(target, end, code):
    letter, digits = (ord("x"), 2) if code < 0x100 else (ord("u"), 4) if code < 0x10000 else (ord("U"), 8)
    for plain, name in _ESCAPES:
        if code == plain:
            letter, digits = name, 0
    p.write(target, (end,), ord("\\"))
    p.write(target, (end + 1,), letter)
    for place in range(digits):
        p.write(target, (end + 1 + digits - place,), _digit(code >> 4 * place & 15, ord("a")))
    return end + 2 + digits


def _quoted(codes):
    quote = ord('"') if has_code(codes, ord("'")) and not has_code(codes, ord('"')) else ord("'")
    made, end = p.alloc((10 * len(codes) + 2,), POINT), 1
    p.write(made, (0,), quote)
    for position in range(len(codes)):
        code = at(codes, position)
        if code == ord("\\") or not passes("isprintable", code):
            end = _write_escape(made, end, int(code))
            continue
        if code == quote:
            p.write(made, (end,), ord("\\"))
            end += 1
        p.write(made, (end,), code)
        end += 1
    p.write(made, (end,), quote)
    return part(made, 0, end + 1)


def _aligned(codes, spec, align):
    room = max(spec.width - len(codes), 0)
    before = 0 if align == "<" else room // 2 if align == "^" else room
    return padded(codes, before, room - before, spec.fill)


def _as_string(text, spec):
    codes = p.codes(text)
    if spec.precision >= 0:
        codes = window(codes, 0, min(len(codes), spec.precision))
    return _aligned(codes, spec, spec.align or "<") if spec.width else p.from_codes(codes)


def _in_format(value, spec):
    if isinstance(value, str):
        return _as_string(value, spec)
    if not (isinstance(value, (np.bool_, np.integer, np.floating)) or type(value) in _BUILT_IN):
        _refuse(value)
    if spec.style == "c":
        return _as_number(False, "", p.codes(character(value)), spec)
    if isinstance(value, (float, np.floating)) or spec.style not in _BASES:
        if isinstance(value, np.float32) and spec.style == "" and spec.precision < 0:
            _refuse(value)
        return _float_text(float(value), spec)
    size = p.cast(value, WORD)
    size = p.select(value < 0, np.uint64(0) - size, size)
    prefix = "0" + spec.style if spec.is_alternate and _BASES[spec.style] != 10 else ""
    digits = _digits(size, _BASES[spec.style], ord("A" if spec.style == "X" else "a"))
    return _as_number(value < 0, prefix, _grouped(digits, len(digits), spec), spec)


def _digit(value, first_letter):
    return value + p.select(value < 10, ord("0"), first_letter - 10)


def _digits(size, base, first_letter):
    count, rest = 1, size // np.uint64(base)
    while rest:
        count, rest = count + 1, rest // np.uint64(base)
    made = p.alloc((count,), POINT)
    for position in range(count - 1, -1, -1):
        p.write(made, (position,), _digit(int(size % np.uint64(base)), first_letter))
        size //= np.uint64(base)
    return made


def _grouped(codes, whole, spec):
    """Puts the format's separators among the first `whole` digits."""
    if spec.grouping == "":
        return codes
    every = 4 if spec.style in ("b", "o", "x", "X") else 3
    made, end = new(len(codes) + max(whole - 1, 0) // every, codes), 0
    for position in range(len(codes)):
        if 0 < position < whole and (whole - position) % every == 0:
            p.write(made, (end,), ord(spec.grouping))
            end += 1
        p.write(made, (end,), at(codes, position))
        end += 1
    return made


def _as_number(is_negative, prefix, digits, spec):
    head = p.codes("-" + prefix if is_negative else ("" if spec.sign == "-" else spec.sign) + prefix)
    align = spec.align or ("=" if spec.pads_with_zeros else ">")
    if spec.width and align == "=":
        return joined(
            head, p.codes(padded(digits, max(spec.width - len(head) - len(digits), 0), 0, spec.fill))
        )
    text = joined(head, digits)
    return _aligned(p.codes(text), spec, align) if spec.width else text


def _float_text(value, spec):
    style = spec.style.lower()
    if spec.is_alternate and style != "g":
        p.refuse("`#` is supported only for integers and for `g`", "leave it out")
    value = value * 100 if style == "%" else value
    letter = "f" if style == "%" else style if style else "r" if spec.precision < 0 else "n"
    precision = 6 if spec.precision < 0 else spec.precision
    made, count = p.alloc((_FLOAT_ROOM + precision,), POINT), p.alloc((), FLAG)
    if np.isfinite(value):
        routines.run(
            "format_float", 2, False, made, count, abs(value), ord(letter), precision, int(spec.is_alternate)
        )
        end = int(p.read(count, ()))
    else:
        end = copy_to(made, 0, p.codes("nan" if value != value else "inf"))
    whole = 0
    while spec.grouping and whole < end and ord("0") <= at(made, whole) <= ord("9"):
        whole += 1
    for position in range(end if spec.style != style else 0):
        p.write(made, (position,), int(at(made, position)) - p.select(at(made, position) >= ord("a"), 32, 0))
    if style == "%":
        end = copy_to(made, end, p.codes("%"))
    is_negative = bool(np.signbit(value)) and value == value
    return _as_number(is_negative, "", _grouped(window(made, 0, end), whole, spec), spec)
