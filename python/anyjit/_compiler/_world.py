"""Answers the compiler's questions about the running program."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from anyjit import _core
from anyjit._compiler import _attributes, _lambdas, _names, _objects, _options, _signatures, _source, _tables
from anyjit._compiler._plans import Planner
from anyjit._compiler._reads import History, Place, Reads
from anyjit.errors import TypingError, refusal
from anyjit.types import Form, Number


class Identity(NamedTuple):
    """What the compiler knows an object by. `_objects.kind_of` gives the last two."""

    number: int
    name: str
    kind: str
    detail: object


class World:
    """One compiled function's view. It numbers objects, and notes each value that a job reads.

    `world.rs` in anyjit-py calls a method here for each `Question`, with objects given by their numbers.
    `MISSING` is the answer for what does not exist. A `reading` is "current", "boxed" or, under Numba's
    rules, "once". The answer to the first two is a guard, unless the value is taken as fixed.
    """

    MISSING = _objects.MISSING

    def __init__(self, function: FunctionType | None = None) -> None:
        self.planner = Planner(function)
        self.objects: list[Any] = []
        self.history = History()
        self.reads = Reads(self.history)
        # What is read once, by the owner's id and the name.
        # The owner is kept with the value, so that its id stays its own.
        self.snapshot: dict[tuple[int, str], tuple[object, object]] = {}
        self.host_stack, self.device_stack = _tables.HOST_STACK, _tables.stack_of(_tables.opencl)
        self.has_externs = False
        self.float_errors = 0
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

    def global_value(self, number: int, name: str, reading: str) -> object:
        owner = self.objects[number]
        function = _objects.plain_of(owner)
        value = _names.look_up(function, name)
        if _source.is_library(function):
            return value
        if reading == "once":
            world = owner._world if isinstance(owner, _core.Dispatcher) else self
            return self._once(owner, name, lambda: value, world)
        place = _names.place_of_name(function, name)
        if place.kind == "item" and self.planner.is_assigned(place.owner, name):
            return self._namespace(place.owner)
        if place.kind == "item" and name not in place.owner:
            # It is a built-in for as long as no global hides it.
            self.reads.watch(place)
            return value
        return self._guarded(place, f"{function.__module__}.{name}", value, reading)

    def attribute(self, number: int, name: str, reading: str) -> object:
        owner = self.objects[number]
        getter = _objects.getter_of(getattr(type(owner), name, None))
        if getter is not None and (_tables.is_overridden(getter) or hasattr(getter, "_device_stub")):
            return _objects.Unbound(getter, ...)
        if reading == "once":
            return self._once(owner, f".{name}", lambda: getattr(owner, name, self.MISSING))
        if type(owner) is ModuleType and self.planner.is_assigned(vars(owner), name):
            return self._namespace(vars(owner))
        value = getattr(owner, name, self.MISSING)
        if _names.is_fixed(owner, name):
            return value
        place = _names.place_of_attribute(owner, name, value)
        return self._guarded(place, f"{self._known[id(owner)].name}.{name}", value, reading)

    def default(self, number: int, name: str, reading: str) -> object:
        owner = self.objects[number]
        function = _objects.plain_of(owner)
        value = _names.defaults_of(function).get(name, self.MISSING)
        if _source.is_library(function):
            return value
        if reading == "once":
            return self._once(owner, f"default of {name}", lambda: value)
        if name in (function.__kwdefaults__ or ()):
            self.reads.watch(Place("field", function, "__kwdefaults__"))
            place = Place("item", function.__kwdefaults__, name)
        else:
            self.reads.watch(Place("field", function, "__defaults__"))
            place = Place("fixed", value, f"{id(function)}.{name}")
        return self._guarded(place, f"{function.__qualname__}({name})", value, reading)

    def use(self, number: int, kind: str, name: str) -> object:
        """The answer to a `Use`, unless objects must first be passed in another way."""
        owner = self.objects[number]
        if kind == "global" or (kind == "assign" and type(owner) is ModuleType):
            namespace = _objects.plain_of(owner).__globals__ if kind == "global" else vars(owner)
            return self._namespace(namespace) if self.planner.assign_global(namespace, name) else self.MISSING
        cls = owner if isinstance(owner, type) else type(owner)
        if name:
            self._watch_member(cls, name)
        return self.planner.answer(cls, kind, name, is_global=cls is not owner)

    def _namespace(self, variables: dict[str, Any]) -> object:
        stand_in = self.planner.namespace_of(variables)
        return self.reads.read(
            Place("fixed", stand_in, ""), f"globals of {variables.get('__name__')}", stand_in
        )

    def field_default(self, number: int, name: str) -> object:
        return _objects.default_of(self.objects[number], name)

    def special_method(self, number: int, name: str) -> object:
        from anyjit._compiler._classes import special_method

        owner = self.objects[number]
        self._watch_member(owner if isinstance(owner, type) else type(owner), name)
        # Only a copy asks for this, and it must have the attributes that are not fields too.
        if name == "__reduce_ex__" and isinstance(owner, type) and _attributes.has_left_out(owner):
            self._require_object(owner, "copy", "")
        return special_method(owner, name)

    def _require_object(self, cls: type, kind: str, name: str) -> None:
        """Has a dataclass passed as an object is, for a use that needs more than its fields."""
        if self.planner.answer(cls, kind, name, is_global=False) is self.MISSING:
            raise refusal(f"this needs more of {cls.__name__} than its fields", "pass it as an argument")

    def _guarded(self, place: Place, name: str, value: object, reading: str) -> object:
        if value is self.MISSING:
            self.reads.watch(place)
            return value
        return self.reads.read(place, name, value, reading == "boxed")

    def _watch_member(self, cls: type, name: str) -> None:
        if not _names.is_fixed(cls, name):
            self.reads.watch(Place("member", cls, name))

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
            snapshot[key] = (owner, _names.frozen(value, {}))
        return snapshot[key][1]

    def member(self, number: int, name: str, reading: str) -> object:
        """A class's attribute, as an instance would find it."""
        cls = self.objects[number]
        if _objects.is_structure(cls):
            return _overloaded_member(cls._struct_type, name)
        _attributes.check_is_passed(cls, name)
        found = inspect.getattr_static(cls, name, _tables.added_members.get((cls, name), self.MISSING))
        if reading != "once" and (found is self.MISSING or hasattr(type(found), "__get__")):
            self._watch_member(cls, name)
        if isinstance(found, MemberDescriptorType) and (
            _objects.is_ordinary(cls) or hasattr(cls, "__dataclass_fields__")
        ):
            # The slot is empty, or else the instance would have had the attribute.
            return self.MISSING
        if isinstance(found, functools.cached_property) and hasattr(cls, "__dataclass_fields__"):
            # An override answers each read, and may be for a device, which has no objects.
            if not _tables.is_overridden(found.func):
                self._require_object(cls, "read", name)
        if (getter := _objects.getter_of(found)) is not None:
            return _objects.Unbound(getter, ...)
        if _objects.is_computed(found) and not callable(found):
            raise refusal(
                f"{cls.__name__}.{name} is a {type(found).__name__}, which compiled code cannot follow",
                "make it a property or a method",
            )
        binds = hasattr(type(found), "__get__") or (cls, name) in _tables.added_members
        if isinstance(found, staticmethod | classmethod) or not (callable(found) and binds):
            return found if found is self.MISSING else self.attribute(number, name, reading)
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
        code = function.__code__
        signatures = decorated._declared if decorated else []
        is_library = _source.is_library(function)
        if not is_library and not decorated:
            # Reloading a module in a notebook gives its functions new code.
            self.reads.watch(Place("field", function, "__code__"))
        version = _source.source_of(function, decorated._source if decorated else None)
        return SimpleNamespace(
            file=version.file,
            name=code.co_name,
            first_line=code.co_firstlineno,
            body_start=_lambdas.body_start(code, version.text),
            defaults=list(_names.defaults_of(function)),
            options=decorated._options.raising(self.float_errors) if decorated else None,
            signatures=[
                ([arg.form for arg in each.args], None if each.return_type is None else each.return_type.form)
                for each in signatures
            ],
            library=is_library,
            exact=is_library and function.__globals__.get("EXACT_ARITHMETIC") is True,
            exact_integers=is_library and function.__globals__.get("EXACT_INTEGERS") is True,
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
            if entry.is_library == library and (each is callee or not entry.is_overload)
        ]

    def explain(self, error: Exception) -> tuple[str, str | None]:
        """Why a question could not be answered, and the way out if one is known."""
        if not isinstance(error, TypingError):
            return f"{type(error).__name__}: {error}", None
        self.planner.note_refusal(error)
        return error.refusals[0][:2] if error.refusals else (str(error), None)


def _overloaded_member(struct_type: type, name: str) -> object:
    """What `overload_method` or `overload_attribute` has given a `structref`."""
    added = (_tables.added_members.get((base, name)) for base in struct_type.__mro__)
    found = next(filter(None, added), None)
    if found is None:
        return _objects.MISSING
    return _objects.Unbound(found.fget, ...) if isinstance(found, property) else _objects.Unbound(found, None)
