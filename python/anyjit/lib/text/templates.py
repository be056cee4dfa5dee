"""Reading formats and the templates of `%` and `str.format`, which Python does at compile time."""

import re
import string
from typing import NamedTuple

from anyjit.errors import refusal
from anyjit.lib.table import at_compile_time

_SPEC = re.compile(r"(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d*)([,_]?)(?:\.(\d+))?([a-zA-Z%]?)", re.DOTALL)
_PERCENT = re.compile(r"%(?:\((\w+)\))?([-+ #0]*)(\d*)(?:\.(\d*))?[hlL]?(.?)", re.DOTALL)


class Spec(NamedTuple):
    """A format's parts. Those that it lacks are empty, or -1 for the precision."""

    fill: int
    align: str
    sign: str
    is_alternate: bool
    pads_with_zeros: bool
    width: int
    grouping: str
    precision: int
    style: str


def _unsupported(text):
    return refusal(
        f"the format {text!r} is not supported in compiled code", "use a simpler one, or print the text"
    )


@at_compile_time
def parse_spec(text):
    found = _SPEC.fullmatch(text)
    if not found:
        raise _unsupported(text)
    fill, align, sign, alternate, zero, width, grouping, precision, style = found.groups("")
    fill = fill or ("0" if zero else " ")
    if style == "n" or (grouping and fill == "0"):
        raise _unsupported(text)
    return Spec(
        ord(fill),
        align,
        sign,
        bool(alternate),
        bool(zero),
        int(width or 0),
        grouping,
        int(precision or -1),
        style,
    )


@at_compile_time
def parse_braces(template):
    """Each field's leading text, position or name, conversion and format. The last may be only text."""
    fields, count = [], 0
    for before, key, spec, conversion in string.Formatter().parse(template):
        if key is not None and (re.search(r"[.\[]", key) or "{" in spec):
            raise _unsupported(template)
        if key == "":
            key, count = count, count + 1
        fields.append((before, int(key) if str(key).isdecimal() else key, conversion or "", spec))
    return tuple(fields)


@at_compile_time
def parse_percents(template):
    """The same for `%`. The conversion may also be "int", "index", "float" or "chr"."""
    fields, count, end = [], 0, 0
    for found in _PERCENT.finditer(template):
        name, flags, width, precision, style = found.groups()
        before, end = template[end : found.start()], found.end()
        if found[0] == "%%":
            fields.append((before + "%", None, "", ""))
            continue
        if not style or style not in "sraciduxXoeEfFgG" or (precision is not None and style in "ciduxXo"):
            raise _unsupported(found[0])
        fields.append((before, count if name is None else name, *_as_format(flags, width, precision, style)))
        count += 1
    return (*fields, (template[end:], None, "", ""))


def _as_format(flags, width, precision, style):
    digits = "" if precision is None else f".{precision or 0}"
    if style in "srac":
        return "chr" if style == "c" else style, (
            ("<" if "-" in flags else ">") + width if width else ""
        ) + digits
    sign = "+" if "+" in flags else " " if " " in flags else ""
    head = (
        ("<" if "-" in flags else "")
        + sign
        + "#" * ("#" in flags)
        + "0" * ("0" in flags and "-" not in flags)
    )
    conversion = "int" if style in "idu" else "index" if style in "xXo" else "float"
    return conversion, head + width + digits + ("d" if style in "idu" else style)
