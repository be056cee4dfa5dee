"""Numba's extension API. Each of these makes an entry in the `base` method table."""

import contextlib
import functools
import importlib
import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from anyjit import _core, lib, types
from anyjit._calling._dispatcher import Dispatcher, plain_function
from anyjit._compiler import _objects, _source, _tables
from anyjit._compiler._options import Options
from anyjit._compiler._overridable import key_of
from anyjit.compat import literals
from anyjit.compat.intrinsics import intrinsic
from anyjit.compat.refused import LOW_LEVEL_NAMES, low_level
from anyjit.errors import TypingError, refusal

__all__ = [
    "get_cython_function_address",
    "intrinsic",
    "is_jitted",
    "overload",
    "overload_attribute",
    "overload_method",
    "register_jitable",
]

F = TypeVar("F", bound=Callable[..., Any])

# NumPy's scalars have the members of its arrays in compiled code.
_CLASSES: dict[type, tuple[type, ...]] = {
    types.Array: (np.ndarray,),
    types.Boolean: (np.ndarray, bool),
    types.Integer: (np.ndarray, int),
    types.Float: (np.ndarray, float),
    types.Complex: (np.ndarray, complex),
    types.Tuple: (tuple,),
    types.List: (list,),
    types.UnicodeType: (str,),
}


class _Chooser:
    """Asks the user's function for an implementation, and gives that its options."""

    def __init__(
        self,
        function: object,
        choose: Callable[..., Any],
        options: Mapping[str, Any],
        receiver: type = object,
        prefer_literal: bool = False,
    ) -> None:
        Options(**options)
        self._function, self.choose, self._receiver = function, choose, receiver
        self._prefer_literal = prefer_literal
        # Only a function's root is cached, so this alone is no reason to drop the caller's options.
        self._options = {name: value for name, value in options.items() if name != "cache"}

    def __call__(self, *args: types.Type, **kwargs: types.Type) -> object:
        if (args and not isinstance(args[0], self._receiver)) or not _takes(self.choose, args, kwargs):
            return None
        may_be_literal = any(each in (types.int64, types.boolean) for each in (*args, *kwargs.values()))
        try:
            found = self.choose(*args, **kwargs)
        except Exception as error:
            # That is how an overload may pass, so it is the refusal only if no other is left to try.
            if isinstance(error, TypingError) and not self._is_last():
                return None
            if not may_be_literal:
                raise
            return self._with_literals
        if may_be_literal and (self._is_last() if found is None else self._prefer_literal):
            return self._with_literals
        return self._prepared(found)

    @functools.cached_property
    def _with_literals(self) -> object:
        return literals.described(_objects.name_of(self._function), self._choose_with_literals)

    def _choose_with_literals(self, descriptions: list[Any], /, *args: Any, **kwargs: Any) -> object:
        given = list(map(literals.as_literal, [*args, *kwargs.values()], descriptions))
        found = None
        # If the plain types fail too, theirs is the error to show.
        with contextlib.suppress(Exception):
            found = self.choose(*given[: len(args)], **dict(zip(kwargs, given[len(args) :])))
        if (found := found or self.choose(*args, **kwargs)) is None:
            name, listed = _objects.name_of(self._function), ", ".join(map(repr, given))
            raise refusal(f"no overload of {name} takes ({listed})", "convert the arguments, or add one")
        return self._prepared(found)

    def _prepared(self, found: object) -> object:
        if isinstance(found, FunctionType):
            _source.pin(found)
            return Dispatcher(found, [], self._options) if self._options else found
        return found

    def _is_last(self) -> bool:
        key, _ = key_of(self._function)
        lib.load(_objects.name_of(key), needs_entry=False)
        entries = _tables.base.overrides_of(key)
        # The library's entries are tried after all the user's, whenever they were added.
        is_built_in = isinstance(key, np.ufunc) or any(entry.is_library for entry in entries)
        return not is_built_in and entries[-1].implementation is self


def _takes(function: Callable[..., Any], args: tuple[object, ...], kwargs: Mapping[str, object]) -> bool:
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        return False
    return True


def overload(
    function: object,
    jit_options: Mapping[str, Any] | None = None,
    strict: bool = True,
    inline: object = "never",
    prefer_literal: bool = False,
    target: str = "cpu",
) -> Callable[[F], F]:
    """Gives calls of `function` a meaning in compiled code.

    The decorated function gets the arguments' types, and returns an implementation, or `None` to pass.
    Of several for one function, the first is asked first.
    """
    if not callable(function) and not hasattr(function, "__get__"):
        raise TypeError(f"{function!r} is not a function, so it cannot be overloaded")

    def decorate(choose: F) -> F:
        if target in ("cpu", "generic"):
            chooser = _Chooser(function, choose, jit_options or {}, prefer_literal=prefer_literal)
            _tables.add_overload(function, chooser)
        return choose

    return decorate


def overload_method(receiver: type, name: str, **options: Any) -> Callable[[F], F]:
    """`overload`, for a method of the values whose type is an instance of `receiver`."""
    return _overload_member(receiver, name, options, lambda function: function)


def overload_attribute(receiver: type, name: str, **options: Any) -> Callable[[F], F]:
    """`overload`, for an attribute of the values whose type is an instance of `receiver`."""
    return _overload_member(receiver, name, options, property)


def _overload_member(
    receiver: Any, name: str, options: dict[str, Any], as_member: Callable[[Any], object]
) -> Callable[[F], F]:
    receiver = receiver if isinstance(receiver, type) else type(receiver)
    classes = {
        cls
        for known, each in _CLASSES.items()
        if issubclass(receiver, known) or issubclass(known, receiver)
        for cls in each
    }

    def decorate(choose: F) -> F:
        for cls in [receiver] if issubclass(receiver, types.StructRef) else classes:
            member = None if cls is receiver else getattr(cls, name, None)
            member = member or _tables.added_members.setdefault((cls, name), as_member(_Member(cls, name)))
            member = getattr(member, "fget", member)
            jit_options, prefer_literal = options.get("jit_options") or {}, options.get("prefer_literal")
            _tables.add_overload(
                member, _Chooser(member, choose, jit_options, receiver, bool(prefer_literal))
            )
        return choose

    return decorate


class _Member:
    """The key in the table of a member that its class does not have in Python."""

    def __init__(self, cls: type, name: str) -> None:
        self.__name__, self.__qualname__ = name, f"{cls.__name__}.{name}"

    def __call__(self, *args: object) -> None:
        raise TypingError(f"{self.__qualname__} exists only in compiled code")


def register_jitable(function: Any = None, /, **options: Any) -> Any:
    """Leaves a function as it is for Python, and compiles its calls with these options, or the caller's."""

    def decorate(function: Any) -> Any:
        plain = plain_function(function)
        _source.pin(plain)
        overload(function, options)(lambda *args, **kwargs: plain)
        return function

    return decorate if function is None else decorate(function)


def get_cython_function_address(module_name: str, function_name: str) -> int:
    """The address of a function that a Cython module exports, for `ctypes` to call."""
    from anyjit._devices._interchange import pointer_in

    capsule = getattr(importlib.import_module(module_name), "__pyx_capi__", {}).get(function_name)
    if capsule is None:
        raise ValueError(f"No function {function_name!r} found in __pyx_capi__ of {module_name!r}")
    return pointer_in(capsule)


def is_jitted(function: object) -> bool:
    return isinstance(function, _core.Dispatcher)


def __getattr__(name: str) -> Any:
    if name in LOW_LEVEL_NAMES:
        return low_level(f"numba.extending.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
