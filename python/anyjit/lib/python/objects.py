"""Questions about any object, and the methods of strings that are known at compile time."""

import operator

from anyjit.lib import primitives as p
from anyjit.lib.table import override
from anyjit.overlays import base
from anyjit.types import StringLiteral

override(hasattr)(p.has_attribute)


@override(operator.is_)
def is_same(a, b, /):
    return a is b


@override(operator.is_not)
def is_other(a, b, /):
    return a is not b


@override(operator.not_)
def is_false(a, /):
    return not a


def replaced(record, /, **changes):
    """A named tuple's `_replace`."""
    for name in changes:
        if name not in record._fields:
            p.refuse(f"{p.describe(record)} has no field `{name}`", "check its name")
    return type(record)(*[changes.get(name, getattr(record, name)) for name in record._fields])


def _fold(function):
    @base.device_override(function, generated=True)
    def folded(*arguments):
        if not all(isinstance(argument, StringLiteral) for argument in arguments):
            return None
        result = function(*[argument.literal_value for argument in arguments])
        if isinstance(result, list):
            items = tuple(result)
            return lambda *_: list(items)
        return lambda *_: result


_METHODS = """
    capitalize casefold count endswith find isalnum isalpha isdecimal isdigit islower isspace isupper lstrip
    partition removeprefix removesuffix replace rfind rpartition rsplit rstrip split startswith strip swapcase
    title upper
    """
for _function in (ord, *(getattr(str, name) for name in _METHODS.split())):
    _fold(_function)


@override(str.join)
def joined(separator, items, /):
    text = ""
    for at, item in enumerate(tuple(items)):
        text = text + separator + item if at else text + item
    return text
