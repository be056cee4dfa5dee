"""Finding the compiled things that a module and its submodules hold, wherever they keep them."""

from __future__ import annotations

import gc
import importlib
import pkgutil
import sys
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np

from anyjit._calling._compilable import Compilable
from anyjit._calling._dispatcher import Dispatcher
from anyjit._compiler._tables import MethodTable, Override
from anyjit._compiler._world import World

# An `njit` function, a kernel, a ufunc, a stencil or a `cfunc`.
Compiled: TypeAlias = Dispatcher | Compilable

# What these hold is not for Python to call.
_OPAQUE = (MethodTable, Override, World, CodeType, FrameType)


def compiled_things(module: ModuleType) -> list[Compiled]:
    """All that can be reached from the modules' globals, but for what belongs to other packages."""
    pending: list[object] = list(_modules(module))
    # The objects are kept, so that their ids stay their own.
    seen: dict[int, object] = {}
    found: list[Compiled] = []
    while pending:
        value = pending.pop()
        if id(value) in seen or _is_foreign(value, module.__name__):
            continue
        seen[id(value)] = value
        # `isinstance` would ask a proxy for its `__class__`, which may run anything.
        if issubclass(type(value), Dispatcher | Compilable):
            found.append(value)  # type: ignore[arg-type]
            # Its private attributes are anyjit's own, and any other is the user's.
            pending += [part for name, part in vars(value).items() if name[0] != "_" and name != "py_func"]
        else:
            pending += [part for part in _parts(value) if gc.is_tracked(part) or type(part) is np.ndarray]
    return sorted(found, key=lambda each: (each.__module__ or "", each.py_func.__code__.co_firstlineno))


def _modules(module: ModuleType) -> Iterator[ModuleType]:
    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if found.name != "__main__":
            yield from _modules(importlib.import_module(f"{module.__name__}.{found.name}"))


def _is_foreign(value: Any, package: str) -> bool:
    """Whether it has a home outside the package. What another package's factory has made has none."""
    if issubclass(type(value), ModuleType):
        name = object.__getattribute__(value, "__dict__").get("__name__")
        return not _is_inside(name, package) and sys.modules.get(name) is value
    if not issubclass(type(value), type | FunctionType | Dispatcher | Compilable):
        return False
    if _is_inside(value.__module__, package):
        return False
    home: object = sys.modules.get(value.__module__)
    is_compiled = issubclass(type(value), Dispatcher | Compilable)
    # It need not go by the name of the function that it was made from.
    if is_compiled and any(each is value for each in getattr(home, "__dict__", {}).values()):
        return True
    for part in value.__qualname__.split("."):
        home = getattr(home, "__dict__", {}).get(part)
    return getattr(home, "__func__", home) is value


def _is_inside(name: object, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")


def _parts(value: Any) -> list[object]:
    cls = type(value)
    if issubclass(cls, _OPAQUE):
        return []
    if issubclass(cls, ModuleType):
        return [
            part for name, part in vars(value).items() if not name.startswith("__") or not name.endswith("__")
        ]
    if cls is FunctionType:
        # What a device function stands for is not host code, and a function's globals are its module's.
        if vars(value).get("_device_stub") is value:
            return []
        return [value.__closure__, value.__defaults__, value.__kwdefaults__, vars(value)]
    if cls is np.ndarray:
        return list(value.flat) if value.dtype == object else []
    return gc.get_referents(value)
