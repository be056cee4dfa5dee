"""Method tables, and the two decorators that fill them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from anyjit import _core
from anyjit._compiler import _objects, _source
from anyjit.errors import DeviceOnlyError
from anyjit.overlays._patterns import Coverage

F = TypeVar("F")


class Override:
    """One entry of a table."""

    def __init__(
        self, table: MethodTable, function: object, implementation: Any, consistent: bool, generated: bool
    ) -> None:
        self.table, self.function, self.implementation = table, function, implementation
        self.consistent, self.generated = bool(consistent), bool(generated)
        plain = getattr(implementation, "py_func", implementation)
        is_python = isinstance(plain, FunctionType)
        self.is_library = is_python and plain.__code__.co_filename.startswith(_source.PACKAGE)
        if is_python and not self.is_library:
            _source.pin(plain)
        self.coverage = Coverage(plain if is_python and not generated else None)
        self.accepts = self.coverage.for_compiler()

    def __repr__(self) -> str:
        function, implementation = map(_objects.name_of, (self.function, self.implementation))
        return f"<override of {function} by {implementation} in {self.table.name}>"


class MethodTable:
    """Overrides for some devices. A call that none of them covers goes on to the parent's."""

    def __init__(self, name: str, parent: MethodTable | None = None) -> None:
        if not isinstance(name, str) or not isinstance(parent, MethodTable | None):
            raise TypeError("a MethodTable takes a name, and another table as its parent")
        self.name, self.parent = name, parent
        self._entries: dict[int, list[Override]] = {}

    def __repr__(self) -> str:
        return f"<MethodTable {self.name}>"

    def device_override(
        self, function: object, consistent: bool = True, generated: bool = False
    ) -> Callable[[F], F]:
        """`device_override`, for this table."""
        return device_override(function, self, consistent, generated)

    def device_function(self, function: Any = None, *, generated: bool = False) -> Any:
        """`device_function`, for this table."""
        return device_function(function, table=self, generated=generated)

    def overrides_of(self, function: object) -> list[Override]:
        """In the order that they are tried: the narrower first, and otherwise the later."""
        return self._entries.get(id(function), [])

    def _add(self, new: Override) -> None:
        entries = self.overrides_of(new.function)
        narrower = [
            old
            for old in entries
            if new.coverage.includes(old.coverage) and not old.coverage.includes(new.coverage)
        ]
        narrower = [] if new.generated else narrower
        self._entries[id(new.function)] = [*narrower, new, *(old for old in entries if old not in narrower)]
        if not new.is_library:
            _core.invalidate()


base = MethodTable("base")
host = MethodTable("host", base)
gpu = MethodTable("gpu", base)
opencl = MethodTable("opencl", gpu)
cuda = MethodTable("cuda", gpu)
amdgpu = MethodTable("amdgpu", gpu)

# For an explicit kernel that runs on the host.
host_kernel = MethodTable("host_kernel", gpu)

_BUILT_IN = (base, host, gpu, opencl, cuda, amdgpu, host_kernel)


def stack_of(table: MethodTable | None, overlay: MethodTable | None = None) -> tuple[MethodTable, ...]:
    """A table and its ancestors, under the user's own tables among the overlay and its ancestors."""
    own = [each for each in stack_of(overlay) if each not in _BUILT_IN] if overlay else []
    return (*own, table, *stack_of(table.parent)) if table else ()


HOST_STACK = stack_of(host)
# The methods and properties that `extending` has given to classes, for compiled code alone.
added_members: dict[tuple[type, str], object] = {}


def device_override(
    function: object, table: MethodTable = gpu, consistent: bool = True, generated: bool = False
) -> Callable[[F], F]:
    """Makes the decorated function replace `function` in code that runs on the table's devices.

    Annotations on its parameters narrow the calls that it covers. `consistent` promises the same result
    as `function`. With `generated`, it gets the arguments' types and returns an implementation, or `None`.
    """
    if not isinstance(table, MethodTable):
        raise TypeError(f"{table!r} is not a MethodTable")
    if not callable(function) and not hasattr(function, "__get__"):
        raise TypeError(f"{function!r} is not a function, so it cannot be overridden")

    def decorate(implementation: F) -> F:
        inner = implementation.__func__ if isinstance(implementation, staticmethod) else implementation
        if not callable(inner):
            raise TypeError(f"{implementation!r} is not a function")
        table._add(Override(table, function, inner, consistent, generated))
        return implementation

    return decorate


def device_function(function: Any = None, *, table: MethodTable = gpu, generated: bool = False) -> Any:
    """Defines a function that exists only on the table's devices. On the host it raises `DeviceOnlyError`.

    On a class, it applies to every function in it.
    """
    decorate = functools.partial(device_function, table=table, generated=generated)
    if function is None:
        return decorate
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__))
    if isinstance(function, type):
        for name, member in list(vars(function).items()):
            is_nested = isinstance(member, type) and member.__qualname__ == f"{function.__qualname__}.{name}"
            if is_nested or isinstance(member, FunctionType | _core.Dispatcher | staticmethod | classmethod):
                setattr(function, name, decorate(member))
        return function
    if not callable(function):
        raise TypeError(f"{function!r} is not a function or a class")
    # Decorating twice gives one function, on both tables.
    stub = function if hasattr(function, "_device_implementation") else _stub_for(function)
    device_override(stub, table, consistent=False, generated=generated)(stub._device_implementation)
    return stub


def _stub_for(function: Any) -> Any:
    name = getattr(function, "__qualname__", function)
    message = f"{name} exists only on devices; call it in a region under device_context"

    @functools.wraps(function, updated=())
    def stub(*args: object, **kwargs: object) -> object:
        raise DeviceOnlyError(message)

    vars(stub)["_device_implementation"] = function
    return stub
