"""The entries for the methods of strings and `bytes`. A call on constant strings is made at compile time."""

import importlib

from anyjit.lib import primitives as p
from anyjit.overlays import base
from anyjit.types import StringLiteral

# Each module has a function for each of these, and is imported only when one is compiled.
_MODULES = {
    "building": "center expandtabs join ljust replace rjust translate zfill",
    "cases": """capitalize casefold isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric
        isprintable isspace istitle isupper lower swapcase title upper""",
    "encoding": "decode encode",
    "searching": """count endswith find index lstrip partition removeprefix removesuffix rfind rindex
        rpartition rsplit rstrip split splitlines startswith strip""",
}


def _raising(error):
    cls, message = type(error), str(error)

    def fail(*_):
        raise cls(message)

    return fail


def _folded(function, arguments):
    """What gives the function's own answer for these constants."""
    try:
        result = function(*[argument.literal_value for argument in arguments])
    except (TypeError, ValueError) as error:
        return _raising(error)
    if isinstance(result, list):
        items = tuple(result)
        return lambda *_: list(items)
    return lambda *_: result


def _define(function, module, name, can_fold=True):
    @base.device_override(function, generated=True)
    def choose(*arguments, **named):
        if can_fold and not named and all(isinstance(argument, StringLiteral) for argument in arguments):
            return _folded(function, arguments)
        return getattr(importlib.import_module(f"anyjit.lib.text.{module}"), name)


def code_of(text, /):
    if not isinstance(text, (str, bytes)):
        p.refuse(f"ord() does not take {p.describe(text)}", "pass a string of one character")
    if len(text) != 1:
        raise TypeError(f"ord() expected a character, but string of length {len(text)} found")
    return int(p.read(p.codes(text), (0,)))


for _module, _names in _MODULES.items():
    for _name in _names.split():
        for _class in (str, bytes):
            if hasattr(_class, _name):
                _define(getattr(_class, _name), _module, _name, can_fold=_name != "encode")
_define(ord, "methods", "code_of")
_define(chr, "building", "character")
_define(str.maketrans, "building", "maketrans", can_fold=False)
