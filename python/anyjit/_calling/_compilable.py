"""What ufuncs and stencils share: a kernel that the user wrote, which the library applies to arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from anyjit import _core, _devices, lib
from anyjit._calling._dispatcher import Dispatcher, plain_function
from anyjit._compiler._tables import Override, SelfDefined, base, is_overridden
from anyjit._compiler._targets import HOST


class Compilable(SelfDefined):
    """It can be called from Python and from compiled code, and both run a function of its library module.

    That module is `lib/api/<_LIBRARY>.py`, whose `entry_for(self)` gives a call its meaning in compiled code.
    The *specification* is the rest of the constructor's arguments, which a pickle keeps.
    """

    __name__: str
    __qualname__: str
    __call__: Callable[..., Any]
    _LIBRARY: str
    # Whether calls from Python use threads.
    _parallel = False

    def __init__(self, kernel: Dispatcher, *specification: object) -> None:
        functools.update_wrapper(self, kernel.py_func)
        self.py_func, self._kernel, self._specification = kernel.py_func, kernel, specification
        self._drivers: dict[tuple[str, bool], Dispatcher] = {}
        self._entry = Override(base, self, _Entry(self), consistent=True, generated=True)

    def __reduce__(self) -> str | tuple[Any, ...]:
        from anyjit._store._pickling import is_importable

        if is_importable(self):
            return self.__qualname__
        return _rebuild, (type(self), self._kernel, self._specification)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _library(self, module: str | None = None) -> Any:
        return lib.module(f"api.{module or self._LIBRARY}")

    def _driver(self, name: str, parallel: bool = False, module: str | None = None) -> Dispatcher:
        """The library's function of this name, as a root. Unless it is `parallel`, it follows the context."""
        if (name, parallel) not in self._drivers:
            options = {"cache": self._kernel._options.cache}
            if parallel or self._kernel.targetoptions.get("parallel") is False:
                options["parallel"] = parallel
            driver = Dispatcher(getattr(self._library(module), name), [], options)
            driver._world.history = self._kernel._world.history
            # Messages and images know it by the name that the user gave.
            for attribute in ("__module__", "__name__", "__qualname__"):
                setattr(driver, attribute, getattr(self, attribute))
            self._drivers[name, parallel] = driver
        return self._drivers[name, parallel]

    def _call_override(self, function: object, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        """In a tuple, what the user's override gives for a call from Python. If none covers it, `None`."""
        if not is_overridden(function, self):
            return None
        # An argument that is on a device decides the tables, over any context.
        is_resident = any(isinstance(arg, _core.ResidentArray) for arg in (*args, *kwargs.values()))
        if not is_resident and not _has_override_here(function):
            return None
        args = tuple(np.asarray(arg) if isinstance(arg, list) else arg for arg in args)
        return self._driver("call_override", self._parallel, "overrides")(function, args, kwargs or None)


class _Entry:
    """The generator in the method table, which puts off importing the library."""

    def __init__(self, owner: Compilable) -> None:
        self._owner = owner

    @functools.cached_property
    def _implementation(self) -> object:
        return self._owner._library().entry_for(self._owner)

    def __call__(self, *args: object, **kwargs: object) -> object:
        return self._implementation


def _rebuild(cls: type[Compilable], kernel: Any, specification: tuple[object, ...]) -> Compilable:
    # The kernel may be one that has been unpickled before, so this keeps what has been compiled.
    if "_owner" not in vars(kernel):
        kernel._owner = cls(kernel, *specification)
    owner: Compilable = kernel._owner
    return owner


def _has_override_here(function: object) -> bool:
    context = _devices.current()
    target = context._target if context else HOST
    tables = target.host_stack if target.name == "host" else (*target.host_stack, *target.stack)
    return any(entry.covers_python for table in tables for entry in table.overrides_of(function))


def take_parallel(options: dict[str, Any]) -> bool:
    """Takes `parallel=True` out of a decorator's options. `False` stays, since the kernel opts out too."""
    parallel = options.pop("parallel", None)
    if parallel is not None and not parallel:
        options["parallel"] = False
    return bool(parallel)


def kernel_of(function: object, options: dict[str, Any]) -> Dispatcher:
    own = function.targetoptions if isinstance(function, Dispatcher) else {}
    return Dispatcher(plain_function(function), [], own | options)
