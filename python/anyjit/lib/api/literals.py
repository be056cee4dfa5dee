"""Passing on to a generator what the arguments' types do not say: constants, and what pointers point to."""

from anyjit._compiler._foreign import ArrayAddress, ArrayPointer, Pointer
from anyjit.lib import primitives as p

_DIGITS = tuple("0123456789abcdef")


def describing(function):
    """A function that calls this one with a description of each argument, and then the arguments."""

    def call(*args, **kwargs):
        given = args + tuple([kwargs[name] for name in p.keys(kwargs)])
        return function(tuple([_description(value) for value in given]), *args, **kwargs)

    return call


def without_descriptions(function):
    return lambda descriptions, /, *args, **kwargs: function(*args, **kwargs)


def _description(value):
    """A generator sees the value only of a constant string, so numbers are spelled out."""
    if isinstance(value, ArrayAddress):
        return ("address",)
    if isinstance(value, ArrayPointer):
        return ("array pointer", value.array.dtype)
    if isinstance(value, Pointer):
        return ("pointer", value.dtype)
    if not (p.is_constant(value) and p.is_python(value)) or isinstance(value, float):
        return None
    if isinstance(value, bool):
        return ("bool", "1" if value else "0")
    return ("int", *[_DIGITS[(value >> shift) & 15] for shift in tuple(range(60, -4, -4))])
