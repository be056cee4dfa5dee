"""Which calls an override covers, as its annotations say."""

import inspect
import typing
from types import FunctionType, NoneType, UnionType
from typing import Any, NamedTuple

import numpy as np

from anyjit import types
from anyjit._compiler import _objects, _signatures

_PYTHON_CLASSES = {"bool": bool, "int64": int, "float64": float, "complex128": complex}
_NUMBER_CLASSES = [np.dtype(code).type for code in "?bhilBHILfdFD"]


class Pattern(NamedTuple):
    cls: type
    dtype: str | None = None
    rank: int | None = None

    def includes(self, other: "Pattern") -> bool:
        return (
            issubclass(other.cls, self.cls)
            and self.dtype in (None, other.dtype)
            and self.rank in (None, other.rank)
        )


class Coverage:
    """For each parameter, the patterns that it accepts, or `None` for anything."""

    def __init__(self, function: FunctionType | None) -> None:
        self.parameters: dict[str, list[Pattern] | None] = {}
        self.least, self.most = 0, float("inf")
        if function is not None:
            code = function.__code__
            for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
                self.parameters[name] = _patterns(function.__annotations__.get(name, Any), function)
            self.least = code.co_argcount - len(function.__defaults__ or ())
            self.most = self.most if code.co_flags & inspect.CO_VARARGS else code.co_argcount

    def includes(self, other: "Coverage") -> bool:
        """Whether this covers every call that the other does."""
        theirs = [*other.parameters.values(), *[None] * len(self.parameters)]
        return (self.least <= other.least and self.most >= other.most) and all(
            own is None
            or (their is not None and all(any(wide.includes(one) for wide in own) for one in their))
            for own, their in zip(self.parameters.values(), theirs)
        )

    def for_compiler(self) -> list[tuple[str, list[tuple[str, str | None, int | None]]]]:
        return [
            (name, [(_objects.name_of(cls), dtype, rank) for cls, dtype, rank in patterns])
            for name, patterns in self.parameters.items()
            if patterns is not None
        ]


def _patterns(annotation: Any, function: FunctionType) -> list[Pattern] | None:
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if isinstance(annotation, str):
        return _patterns(_evaluate(annotation, function), function)
    if annotation is Any or annotation is object or isinstance(annotation, typing.TypeVar):
        return None
    if origin is typing.Annotated:
        return _patterns(args[0], function)
    if origin in (typing.Union, UnionType):
        options = [_patterns(arg, function) for arg in args]
        return None if None in options else [pattern for option in options for pattern in option or []]
    if isinstance(annotation, types.Number):
        return [Pattern(cls) for cls in (annotation.dtype.type, _PYTHON_CLASSES.get(annotation.name)) if cls]
    if isinstance(annotation, types.Array):
        return [Pattern(np.ndarray, annotation.dtype.name, annotation.ndim)]
    if origin is np.ndarray or getattr(origin, "__name__", None) == "NDArray":
        element = (typing.get_args(args[-1]) or args[-1:])[0] if origin is np.ndarray else args[0]
        element = typing.get_origin(element) or element
        if not isinstance(element, type) or not issubclass(element, np.generic):
            return [Pattern(np.ndarray)]
        return [
            Pattern(np.ndarray, np.dtype(cls).name) for cls in _NUMBER_CLASSES if issubclass(cls, element)
        ]
    cls = NoneType if annotation is None else origin or annotation
    if not isinstance(cls, type):
        raise TypeError(f"{annotation!r} cannot narrow an override; use a class, a union or an anyjit type")
    return [Pattern(cls)]


def _evaluate(annotation: str, function: FunctionType) -> object:
    """An annotation in quotes is Python's, as `typing.get_type_hints` reads it, or else a type's name."""
    try:
        return eval(annotation, function.__globals__)
    except NameError:
        return _signatures.parse(annotation)
