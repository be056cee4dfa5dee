"""Which calls an override covers, as its annotations say."""

import inspect
import itertools
import sys
import typing
from collections.abc import Callable
from types import FunctionType, GeneratorType, NoneType, UnionType
from typing import Any, NamedTuple

import numpy as np

from anyjit import types
from anyjit._compiler import _objects, _signatures

_PYTHON_CLASSES = {"bool": bool, "int64": int, "float64": float, "complex128": complex}
_NUMBER_CLASSES = [np.dtype(code).type for code in "?bhilBHILfdFD"]
# The classes that an abstract one, such as `Sequence`, may stand for.
_BUILT_IN_CLASSES = (
    *_PYTHON_CLASSES.values(),
    *_NUMBER_CLASSES,
    *(tuple, list, dict, set, str, range, GeneratorType, np.ndarray),
)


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


# What one parameter accepts. `None` is anything.
Patterns = list[Pattern] | None


class Coverage:
    """The arguments that a function takes, and the patterns that its annotations give each."""

    def __init__(self, function: FunctionType | None) -> None:
        self.positional: list[Patterns] = []
        self.keywords: dict[str, Patterns] = {}
        self.keyword_only: list[str] = []
        # For the items of `*args` and the values of `**kwargs`.
        self.more_positional: Patterns = None
        self.more_keywords: Patterns = None
        self.least, self.most = 0, float("inf")
        if function is not None:
            self._read(_annotated(function))

    def _read(self, function: FunctionType) -> None:
        code = function.__code__
        names = iter(code.co_varnames)

        def patterns_of(name: str) -> Patterns:
            annotations = function.__annotations__
            return _patterns(annotations[name], function) if name in annotations else None

        for at in range(code.co_argcount):
            name = next(names)
            self.positional.append(patterns_of(name))
            if at >= code.co_posonlyargcount:
                self.keywords[name] = self.positional[-1]
        self.keyword_only = list(itertools.islice(names, code.co_kwonlyargcount))
        self.keywords |= {name: patterns_of(name) for name in self.keyword_only}
        self.least = code.co_argcount - len(function.__defaults__ or ())
        if code.co_flags & inspect.CO_VARARGS:
            self.more_positional = patterns_of(next(names))
        else:
            self.most = code.co_argcount
        if code.co_flags & inspect.CO_VARKEYWORDS:
            self.more_keywords = patterns_of(next(names))

    @property
    def is_narrowed(self) -> bool:
        every = [*self.positional, *self.keywords.values(), self.more_positional, self.more_keywords]
        return any(patterns is not None for patterns in every)

    def at(self, position: int) -> Patterns:
        return self.positional[position] if position < len(self.positional) else self.more_positional

    def includes(self, other: "Coverage") -> bool:
        """Whether this covers every call that the other does."""
        if self.least > other.least or self.most < other.most:
            return False
        positions = min(max(len(self.positional), len(other.positional)) + 1, other.most)
        pairs = [(self.at(position), other.at(position)) for position in range(int(positions))]
        for name in {*self.keyword_only, *other.keyword_only}:
            pairs.append(
                (self.keywords.get(name, self.more_keywords), other.keywords.get(name, other.more_keywords))
            )
        pairs.append((self.more_keywords, other.more_keywords))
        return all(_includes(own, theirs) for own, theirs in pairs)

    def for_compiler(self) -> tuple[object, ...] | None:
        """The fields of `Accepts` in anyjit-front, unless no parameter is annotated."""
        if not self.is_narrowed:
            return None
        return (
            [_described(patterns) for patterns in self.positional],
            _described(self.more_positional),
            [(name, _described(patterns)) for name, patterns in self.keywords.items()],
            _described(self.more_keywords),
        )


def _annotated(function: FunctionType) -> FunctionType:
    """A wrapper that takes only `*args` and `**kwargs` has the annotations of what it wraps."""
    code, wrapped = function.__code__, getattr(function, "__wrapped__", None)
    if code.co_argcount + code.co_kwonlyargcount == 0 and isinstance(wrapped, FunctionType):
        inner = _annotated(wrapped)
        return inner if inner.__annotations__.keys() - {"return"} else function
    return function


def _includes(own: Patterns, theirs: Patterns) -> bool:
    if own is None:
        return True
    return theirs is not None and all(any(wide.includes(one) for wide in own) for one in theirs)


def _described(patterns: Patterns) -> list[tuple[str, str | None, int | None]] | None:
    if patterns is None:
        return None
    return [(_objects.name_of(each), dtype, rank) for cls, dtype, rank in patterns for each in _classes(cls)]


def _classes(cls: type) -> list[type]:
    """A class and those under it, since the compiler compares classes by name."""
    if cls is np.ndarray:
        return [cls]
    found = [cls, *(own for own in _BUILT_IN_CLASSES if own is not cls and issubclass(own, cls))]
    if cls.__module__.partition(".")[0] not in (*sys.stdlib_module_names, "numpy"):
        subclasses: list[type] = type.__subclasses__(cls)
        found += [each for subclass in subclasses for each in _classes(subclass)]
    return found


def _patterns(annotation: Any, function: FunctionType) -> Patterns:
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
    cls = Callable if cls is FunctionType else cls
    if not isinstance(cls, type) or cls is type or not _is_testable(cls):
        raise TypeError(f"{annotation!r} cannot narrow an override; use a class, a union or an anyjit type")
    return [Pattern(cls)]


def _is_testable(cls: type) -> bool:
    """Some protocols do not say what their subclasses are."""
    try:
        issubclass(int, cls)
    except TypeError:
        return False
    return True


def _evaluate(annotation: str, function: FunctionType) -> object:
    """An annotation in quotes is Python's, as `typing.get_type_hints` reads it, or else a type's name."""
    try:
        return eval(annotation, function.__globals__)
    except NameError:
        return _signatures.parse(annotation)
