"""Answers the compiler's questions about the running program."""

from __future__ import annotations

import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from anyjit import _core, _options
from anyjit._compiler import _lambdas, _objects, _signatures, _source
from anyjit.errors import TypingError
from anyjit.overlays import _tables
from anyjit.types import Form, Number


class Identity(NamedTuple):
    """What the compiler knows an object by. `_objects.kind_of` gives the last two."""

    number: int
    name: str
    kind: str
    detail: object


# What nearly all globals are.
_UNCHANGING = (FunctionType, ModuleType, type, int, float, str, np.ufunc)


class World:
    """One compiled function's view. It numbers objects, and remembers each value that it has read.

    `world.rs` in anyjit-py calls a method here for each `Question`, with objects given by their numbers.
    `MISSING` is the answer for what does not exist.
    """

    MISSING = _objects.MISSING

    def __init__(self) -> None:
        self.objects: list[Any] = []
        # By the owner's id and the name. The owner is kept with the value, so that its id stays its own.
        self.snapshot: dict[tuple[int, str], tuple[object, object]] = {}
        self.host_stack, self.device_stack = _tables.HOST_STACK, _tables.stack_of(_tables.opencl)
        self.has_externs = False
        self._scratch: dict[tuple[int, str], tuple[object, object]] | None = None
        self._known: dict[int, Identity] = {}
        self._generated: dict[object, object] = {}

    def identify(self, thing: object) -> Identity:
        thing = thing.dtype.type if isinstance(thing, Number) else thing
        if id(thing) not in self._known:
            name = _objects.name_of(thing)
            kind, detail = _objects.kind_of(thing, name)
            self.has_externs |= kind == "extern"
            self._known[id(thing)] = Identity(len(self.objects), name, kind, detail)
            self.objects.append(thing)
        return self._known[id(thing)]

    @contextlib.contextmanager
    def forgetting_on_failure(self) -> Iterator[None]:
        """Keeps arguments that are refused from being held for the function's life."""
        count = len(self.objects)
        try:
            yield
        except Exception:
            while len(self.objects) > count:
                del self._known[id(self.objects.pop())]
            raise

    @contextlib.contextmanager
    def only_looking(self) -> Iterator[None]:
        """Keeps a check, which is no compile, from fixing the values of any function's globals."""
        self._scratch = {}
        try:
            yield
        finally:
            self._scratch = None

    def global_value(self, number: int, name: str) -> object:
        owner = self.objects[number]
        world = owner._world if isinstance(owner, _core.Dispatcher) else self
        return self._once(owner, name, lambda: look_up(_objects.plain_of(owner), name), world)

    def attribute(self, number: int, name: str) -> object:
        owner = self.objects[number]
        getter = _objects.getter_of(getattr(type(owner), name, None))
        if getter is not None and _tables.is_overridden(getter):
            return _objects.Unbound(getter, ...)
        return self._once(owner, f".{name}", lambda: getattr(owner, name, self.MISSING))

    def field_default(self, number: int, name: str) -> object:
        cls = self.objects[number]
        return self._once(cls, f"default of {name}", lambda: _objects.default_of(cls, name))

    def special_method(self, number: int, name: str) -> object:
        from anyjit._compiler._classes import special_method

        return special_method(self.objects[number], name)

    def _once(
        self, owner: object, name: str, read: Callable[[], object], keeper: World | None = None
    ) -> object:
        key, snapshot = (id(owner), name), (keeper or self).snapshot
        if key not in snapshot and self._scratch is not None:
            snapshot = self._scratch
        if key not in snapshot:
            value = read()
            if value is self.MISSING:
                return value
            snapshot[key] = (owner, _frozen(value, {}))
        return snapshot[key][1]

    def member(self, number: int, name: str) -> object:
        """A class's attribute, as an instance would find it."""
        cls = self.objects[number]
        found = inspect.getattr_static(cls, name, _tables.added_members.get((cls, name), self.MISSING))
        if (getter := _objects.getter_of(found)) is not None:
            return _objects.Unbound(getter, ...)
        if _objects.is_computed(found) and not callable(found):
            raise TypingError(
                f"{cls.__name__}.{name} is a {type(found).__name__}, which compiled code cannot follow\n"
                "help: make it a property or a method"
            )
        binds = hasattr(type(found), "__get__") or (cls, name) in _tables.added_members
        if isinstance(found, staticmethod | classmethod) or not (callable(found) and binds):
            return found if found is self.MISSING else self.attribute(number, name)
        return _objects.Unbound(found, None)

    def imported(self, name: str) -> object:
        return _objects.resolve(name)

    def option_default(self, name: str) -> object:
        return _options.registered.get(name, self.MISSING)

    def generate(self, number: int, forms: tuple[Form, ...], names: list[str]) -> object:
        """What a `generated` override gives for these arguments. The last of them are keywords."""
        key = (number, forms, tuple(names))
        if key not in self._generated:
            types = [_signatures.type_of(form, self.objects) for form in forms]
            positional = len(types) - len(names)
            self._generated[key] = self.objects[number](
                *types[:positional], **dict(zip(names, types[positional:]))
            )
        return self._generated[key]

    def definition(self, number: int) -> SimpleNamespace:
        owner = self.objects[number]
        decorated: Any = owner if isinstance(owner, _core.Dispatcher) else None
        function: FunctionType = owner.py_func if decorated else owner
        code, values = function.__code__, function.__defaults__ or ()
        defaults = dict(zip(code.co_varnames[code.co_argcount - len(values) : code.co_argcount], values))
        signatures = decorated._declared if decorated else []
        is_library = code.co_filename.startswith(_source.PACKAGE)
        version = _source.source_of(function, decorated._source if decorated else None)
        return SimpleNamespace(
            file=version.file,
            name=code.co_name,
            first_line=code.co_firstlineno,
            body_start=_lambdas.body_start(code, version.text),
            defaults=defaults | (function.__kwdefaults__ or {}),
            options=decorated._options if decorated else None,
            signatures=[
                ([arg.form for arg in each.args], None if each.return_type is None else each.return_type.form)
                for each in signatures
            ],
            library=is_library,
            exact=is_library and function.__globals__.get("EXACT_ARITHMETIC") is True,
        )

    def overrides(self, number: int, device: bool, library: bool) -> list[tuple[int, _tables.Override]]:
        """The library's entries for a callee, or else the user's, each with its table's depth."""
        callee = self.objects[number]
        if library:
            from anyjit.lib import load

            known = self._known[id(callee)]
            load(known.name, needs_entry=known.kind in ("named", "ufunc", "property"))
        callees = [callee, callee.py_func] if isinstance(callee, _core.Dispatcher) else [callee]  # type: ignore[attr-defined]
        stack = self.device_stack if device else self.host_stack
        return [
            (depth, entry)
            for depth, table in enumerate(stack)
            for each in callees
            for entry in table.overrides_of(each)
            if entry.is_library == library
        ]

    def explain(self, error: Exception) -> str:
        return str(error) if isinstance(error, TypingError) else f"{type(error).__name__}: {error}"


def look_up(function: FunctionType, name: str) -> object:
    """A name that is not local, as the function would see it now."""
    if name in function.__code__.co_freevars and function.__closure__:
        try:
            return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
        except ValueError:
            return World.MISSING
    builtins: dict[str, object] = getattr(function, "__builtins__", None) or vars(sys.modules["builtins"])
    return function.__globals__.get(name, builtins.get(name, World.MISSING))


def _frozen(value: Any, copies: dict[int, tuple[object, object]]) -> object:
    """A copy that later changes to the value do not reach. A part that it holds twice is copied once."""
    if isinstance(value, _UNCHANGING):
        return value
    if id(value) not in copies:
        copies[id(value)] = (value, _copy(value, lambda part: _frozen(part, copies)))
    return copies[id(value)][1]


def _copy(value: Any, frozen: Callable[[object], object]) -> object:
    if type(value) is np.ndarray:
        value = value.copy(order="K")
        value.flags.writeable = False
    elif type(value) in (tuple, list):
        return type(value)(map(frozen, value))
    elif type(value) is dict:
        return {key: frozen(item) for key, item in value.items()}
    elif _objects.is_c_function(value) or _objects.is_random_generator(value):
        # It owns what it points to.
        return value
    elif (parts := _objects.take_apart(value)) and parts[0] is not None:
        return _objects.put_together("instance", parts[0], list(map(frozen, parts[1])))
    return value
