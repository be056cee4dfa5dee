"""Method tables, and the two decorators that fill them."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from anyjit import _core
from anyjit._compiler import _objects, _source
from anyjit._compiler._overridable import check_overridable, key_of
from anyjit._compiler._patterns import Coverage
from anyjit.errors import DeviceOnlyError

F = TypeVar("F")


class Override:
    """One entry of a table. For a bound method, `function` is its class's, and `receiver` is its instance.

    One that `covers_python` takes the place of a compiled function in a call from Python too. One that
    `is_overload` does not take the place of a compiled function that was made from `function`.
    """

    def __init__(
        self, table: MethodTable, function: object, implementation: Any, consistent: bool, generated: bool
    ) -> None:
        self.table, self.implementation = table, implementation
        self.function, self.receiver = key_of(function)
        self.consistent, self.generated = bool(consistent), bool(generated)
        self.covers_python = self.is_overload = False
        plain = _objects.plain_of(implementation)
        is_python = isinstance(plain, FunctionType)
        self.is_library = is_python and _source.is_library(plain)
        if is_python and not self.is_library:
            _source.pin(plain)
        self.coverage = Coverage(plain if is_python and not generated else None)

    def includes(self, other: Override) -> bool:
        """Whether its annotations and its receiver let in every call that the other's do."""
        if self.receiver is other.receiver:
            return self.coverage.includes(other.coverage)
        return self.receiver is None and not self.coverage.is_narrowed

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
        # A table that is built in, or is a back end's, belongs to some devices. Any other is laid over those.
        self._is_overlay = True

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
        if not isinstance(function, SelfDefined):
            return self._entries.get(id(function), [])
        entries = self._entries.get(id(function._origin or function), [])
        return [*entries, function._entry] if self is base else entries

    def _add(self, new: Override, is_last: bool = False) -> None:
        entries = self._entries.get(id(new.function), [])
        if is_last:
            before = entries
        elif new.generated:
            before = []
        else:
            before = [old for old in entries if new.includes(old) and not old.includes(new)]
        self._entries[id(new.function)] = [*before, new, *(old for old in entries if old not in before)]
        if not new.is_library:
            _users_entries.setdefault(id(new.function), weakref.WeakSet()).add(new)
            _core.invalidate()


class SelfDefined:
    """A callable that holds its own entry for `base`, so that no table keeps it alive."""

    _entry: Override
    # The callable whose overrides it shares, if it stands in for one.
    _origin: SelfDefined | None = None


# By the function's id, the user's entries in all the tables that still exist.
_users_entries: dict[int, weakref.WeakSet[Override]] = {}


def is_overridden(function: object, receiver: object = None) -> bool:
    """Whether the user has an override in any table, of a function or of this receiver's method."""
    entries = _users_entries.get(id(function))
    return entries is not None and any(
        entry.receiver is None or entry.receiver is receiver for entry in entries
    )


base = MethodTable("base")
host = MethodTable("host", base)
gpu = MethodTable("gpu", base)
opencl = MethodTable("opencl", gpu)
cuda = MethodTable("cuda", gpu)
amdgpu = MethodTable("amdgpu", gpu)

# For an explicit kernel that runs on the host.
host_kernel = MethodTable("host_kernel", gpu)

for _table in (base, host, gpu, opencl, cuda, amdgpu, host_kernel):
    _table._is_overlay = False


def stack_of(table: MethodTable, overlay: MethodTable | None = None) -> tuple[MethodTable, ...]:
    """A device's table and its ancestors, under the user's own tables if the overlay descends from one.

    An overlay with no such ancestor is for every device, as if it were under `gpu`.
    """
    stack = lineage(table)
    own = list(itertools.takewhile(lambda each: each._is_overlay, lineage(overlay)))
    if own and (own[-1].parent or gpu) in stack:
        return (*own, *stack)
    return stack


def lineage(table: MethodTable | None) -> tuple[MethodTable, ...]:
    return (table, *lineage(table.parent)) if table else ()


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
        entry = Override(table, function, inner, consistent, generated)
        if not entry.is_library:
            check_overridable(function, entry.coverage)
        entry.covers_python = True
        table._add(entry)
        return implementation

    return decorate


def add_overload(function: object, choose: Callable[..., object]) -> None:
    """Adds a generator to `base` as Numba does: the earlier is tried first, and Python's calls pass it by."""
    entry = Override(base, function, choose, consistent=True, generated=True)
    entry.is_overload = True
    base._add(entry, is_last=True)


def device_function(function: Any = None, *, table: MethodTable = gpu, generated: bool = False) -> Any:
    """Defines a function that exists only on the table's devices. On the host it raises `DeviceOnlyError`.

    On a class, it applies to every function in it.
    """
    decorate = functools.partial(device_function, table=table, generated=generated)
    if function is None:
        return decorate
    if isinstance(function, staticmethod | classmethod):
        return type(function)(decorate(function.__func__))
    if isinstance(function, property):
        getter, setter, deleter = (
            each and decorate(each) for each in (function.fget, function.fset, function.fdel)
        )
        return property(getter, setter, deleter, function.__doc__)
    if isinstance(function, functools.cached_property):
        # The stub never returns, so there is nothing to cache.
        return property(decorate(function.func))
    if isinstance(function, type):
        for name, member in list(vars(function).items()):
            if _is_function(member, f"{function.__qualname__}.{name}"):
                binds = isinstance(member, type) or hasattr(type(member), "__get__")
                setattr(function, name, decorate(member if binds else staticmethod(member)))
        return function
    if not isinstance(table, MethodTable):
        raise TypeError(f"{table!r} is not a MethodTable")
    if not callable(function):
        raise TypeError(f"{function!r} is not a function, a property or a class")
    # Decorating twice gives one function, on both tables. A stub's wrapper has a copy of its attributes.
    stub: Any = function if getattr(function, "_device_stub", None) is function else _stub_for(function)
    table._add(Override(table, stub, stub._device_implementation, consistent=False, generated=generated))
    return stub


def _is_function(member: object, qualified_name: str) -> bool:
    """Whether a class's member runs code of the user's, or is a class that was defined in that one."""
    if isinstance(member, type):
        return member.__qualname__ == qualified_name
    wrappers = (functools.partial, functools.partialmethod, functools.singledispatchmethod)
    return (
        isinstance(member, (FunctionType, property, functools.cached_property, *wrappers))
        or isinstance(member, staticmethod | classmethod)
        or isinstance(_objects.plain_of(getattr(member, "__wrapped__", None)), FunctionType)
    )


def _stub_for(function: Any) -> Any:
    name = getattr(function, "__qualname__", function)
    message = f"{name} exists only on devices; call it in a region under device_context"

    @functools.wraps(function, updated=())
    def stub(*args: object, **kwargs: object) -> object:
        raise DeviceOnlyError(message)

    vars(stub).update(_device_stub=stub, _device_implementation=function)
    return stub
