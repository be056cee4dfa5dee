"""Numba's literal types for integers and booleans, which a generator is given only if it needs them."""

from collections.abc import Callable
from typing import Any

from anyjit import lib, types
from anyjit._compiler import _tables


class _Described:
    """The key in the table of a generator that takes descriptions."""

    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name

    def __call__(self, *args: object) -> None:
        raise TypeError(f"{self.__name__} exists only in compiled code")


def described(name: str, choose: Callable[..., object]) -> object:
    """An implementation that asks `choose` for another, with a description of each argument put first."""

    def generate(descriptions: Any, /, *args: types.Type, **kwargs: types.Type) -> object:
        read = [() if each == types.none else tuple(map(_value_of, each)) for each in descriptions]
        return library.without_descriptions(choose(read, *args, **kwargs))

    key, library = _Described(name), lib.module("api.literals")
    _tables.add_overload(key, generate)
    return library.describing(key)


def _value_of(part: Any) -> object:
    return part.dtype if isinstance(part, types.DType) else getattr(part, "literal_value", None)


def as_literal(given: types.Type, description: tuple[Any, ...]) -> types.Type:
    match description:
        case ("bool", digit):
            return types.BooleanLiteral(digit == "1")
        case ("int", *digits) if given == types.int64:
            return types.IntegerLiteral(int.from_bytes(bytes.fromhex("".join(digits)), signed=True))
    return given
