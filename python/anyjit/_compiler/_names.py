"""Where Python finds a function's globals, cells and defaults, and an object's attributes."""

from __future__ import annotations

import enum
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from anyjit import _core
from anyjit._compiler import _objects
from anyjit._compiler._objects import MISSING
from anyjit._compiler._reads import Place

_FIXED_PACKAGES = sys.stdlib_module_names | {"anyjit", "numba", "numpy"}


def look_up(function: FunctionType, name: str) -> object:
    """A name that is not local, as the function would see it now."""
    place = place_of_name(function, name)
    if place.kind == "field":
        try:
            return place.owner.cell_contents
        except ValueError:
            return MISSING
    builtins: dict[str, object] = getattr(function, "__builtins__", None) or vars(sys.modules["builtins"])
    return function.__globals__.get(name, builtins.get(name, MISSING))


def place_of_name(function: FunctionType, name: str) -> Place:
    cells = function.__code__.co_freevars
    if name in cells and function.__closure__:
        return Place("field", function.__closure__[cells.index(name)], "cell_contents")
    return Place("item", function.__globals__, name)


def place_of_attribute(owner: object, name: str, value: object) -> Place:
    """The place that is quickest to guard, of those that decide the attribute's value."""
    if type(owner) is ModuleType and vars(owner).get(name, MISSING) is value is not MISSING:
        return Place("item", vars(owner), name)
    if isinstance(owner, type) and not hasattr(type(owner), name):
        if inspect.getattr_static(owner, name, MISSING) is value is not MISSING:
            return Place("member", owner, name)
    return Place("attribute", owner, name)


def defaults_of(function: FunctionType) -> dict[str, object]:
    code = function.__code__
    positional = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()))
    return dict(positional) | (function.__kwdefaults__ or {})


def is_fixed(owner: Any, name: str) -> bool:
    """Whether an attribute is NumPy's, the standard library's or anyjit's, and so needs no guard."""
    if isinstance(owner, ModuleType):
        return _is_fixed_module(owner.__name__) and not (owner is sys and name in ("stdout", "stderr"))
    if isinstance(owner, enum.EnumType) and name in owner.__members__:
        return True
    if isinstance(owner, type):
        return name == "__mro__" or _is_fixed_class(owner)
    if isinstance(owner, enum.Enum):
        return name in ("name", "value")
    if isinstance(owner, _core.Dispatcher) or name in getattr(type(owner), "_FROM_GLOBALS", ()):
        return False
    # An instance of a standard class, such as `SimpleNamespace`, holds the user's own values.
    return str(type(owner).__module__).partition(".")[0] in ("anyjit", "numpy")


def _is_fixed_class(cls: type) -> bool:
    # A class that the user makes with `make_dataclass` or `type` may claim to be from a standard module.
    module = str(cls.__module__)
    if module.partition(".")[0] in ("anyjit", "builtins", "numpy"):
        return True
    return _is_fixed_module(module) and getattr(sys.modules.get(module), cls.__name__, None) is cls


def _is_fixed_module(name: str) -> bool:
    package = name.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in _FIXED_PACKAGES
    # A user's own module may have the name of a standard one.
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is None or file.startswith((sys.base_prefix, sys.base_exec_prefix))


def frozen(value: Any, copies: dict[int, tuple[object, object]]) -> object:
    """A copy that shares only its arrays with the value. A part that it holds twice is copied once."""
    if isinstance(value, FunctionType | ModuleType | type | int | float | str):
        return value
    if id(value) not in copies:
        copies[id(value)] = (value, _copy(value, lambda part: frozen(part, copies)))
    return copies[id(value)][1]


def _copy(value: Any, frozen: Callable[[object], object]) -> object:
    if type(value) in (tuple, list):
        return type(value)(map(frozen, value))
    if type(value) is dict:
        return {key: frozen(item) for key, item in value.items()}
    is_record = isinstance(value, tuple) or hasattr(type(value), "__dataclass_fields__")
    if is_record and (parts := _objects.take_apart(value)):
        return _objects.instance_of(parts[0], list(map(frozen, parts[1])))
    return value
