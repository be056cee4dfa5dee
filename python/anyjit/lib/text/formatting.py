"""`%`, `format` and their kin. Their text stays in pieces, which `formatted` joins when it is needed."""

import operator

from anyjit.lib import primitives as p
from anyjit.lib.table import override
from anyjit.lib.text.templates import parse_braces, parse_percents


def _check_literal(template):
    if not p.is_literal(template):
        p.refuse("a template or a format must be a constant string", "write it out, or use an f-string")


def _field(value, conversion, spec):
    if conversion in ("int", "index", "float") and isinstance(value, (str, bytes)):
        raise TypeError(f"a real number is required, not {p.describe(value)}")
    if conversion == "int":
        return p.make_field(int(value), "", spec)
    if conversion == "index":
        return p.make_field(int(operator.index(value)), "", spec)
    if conversion == "float":
        return p.make_field(float(value), "", spec)
    if conversion == "chr":
        return p.make_field(chr(ord(value) if isinstance(value, str) else value), "", spec)
    return p.make_field(value, conversion, spec)


def _filled(fields, value_of):
    text = ""
    for before, key, conversion, spec in fields:
        text = text + before if key is None else text + before + _field(value_of(key), conversion, spec)
    return text


def interpolate(template, values):
    _check_literal(template)
    fields = parse_percents(template)
    keys = [key for _, key, _, _ in fields if key is not None]
    if not any([isinstance(key, str) for key in keys]):  # noqa: C419
        values = values if isinstance(values, tuple) else (values,)
        if len(values) < len(keys):
            raise TypeError("not enough arguments for format string")
        if len(values) > len(keys):
            raise TypeError("not all arguments converted during string formatting")
    return _filled(fields, lambda key: values[key])


@override(str.format)
def fill_braces(template, /, *args, **kwargs):
    _check_literal(template)
    return _filled(parse_braces(template), lambda key: kwargs[key] if isinstance(key, str) else args[key])


@override(format)
def format_one(value, spec="", /):
    return p.make_field(value, "", spec)


@override(repr)
def represent(value, /):
    return p.make_field(value, "r", "")


def _define_base(function, spec):
    @override(function)
    def in_base(number, /):
        return p.make_field(int(operator.index(number)), "", spec)


_define_base(bin, "#b")
_define_base(oct, "#o")
_define_base(hex, "#x")


def formatted(pieces):
    """The string for some text. Each piece is a value, a conversion and a format."""
    from anyjit.lib.text import showing

    return showing.joined_pieces(pieces)
