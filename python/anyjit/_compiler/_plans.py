"""How a function's calls pass their objects and strings, which its compiles find out.

An object is passed as the attributes that the code uses, and those that it assigns are behind a handle. A
string is data unless the code needs it as a constant. A compile that meets a use which the plan lacks notes a
wish and is refused. The dispatcher then has the plan revised, and makes the call again.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import types
from collections.abc import Callable, Iterator
from typing import Any

from anyjit import _core
from anyjit._compiler import _objects
from anyjit._compiler._objects import MISSING
from anyjit.errors import TypingError, refusal
from anyjit.types import Form

# The last of a plan's bits stands for all the later strings too.
_STRING_BITS = 64
# With more strings than this, no search is made for the ones that need not be constants.
_MAX_SEARCHED = 8
# How many functions are looked through for the names of attributes.
_MAX_LOOKED = 200


class Namespace:
    """The base of a class whose one instance has a module's globals for its attributes."""


@dataclasses.dataclass(frozen=True)
class Uses:
    """What a function does with the instances of one class."""

    read: frozenset[str] = frozenset()
    assigned: frozenset[str] = frozenset()
    has_handle: bool = False
    # All the attributes are behind the handle.
    is_boxed: bool = False
    # The instances lead to each other, and so have one type.
    is_linked: bool = False
    # The code copies them, so all that they have is read.
    is_whole: bool = False

    def __or__(self, other: Uses) -> Uses:
        return Uses(*(own | more for own, more in zip(vars(self).values(), vars(other).values())))


class Planner:
    def __init__(self, function: types.FunctionType | None) -> None:
        self.plan: _core.Plan | None = None
        self._function = function
        self._uses: dict[type, Uses] = {}
        self._wishes: dict[type, Uses] = {}
        # The names that are passed because the code mentions them, which saves a compile for each.
        self._guesses: dict[type, set[str]] = {}
        self._constant_strings = 0
        self._namespaces: dict[int, Namespace] = {}

    @property
    def is_outdated(self) -> bool:
        return bool(self._wishes)

    def answer(self, cls: type, kind: str, name: str, is_global: bool) -> object:
        """What `Use` in the front end describes."""
        is_dataclass = hasattr(cls, "__dataclass_fields__")
        if issubclass(cls, tuple) or not (is_dataclass or _objects.is_ordinary(cls)):  # type: ignore[arg-type]
            what = cls.__name__ if is_global else f"this {cls.__name__}"
            raise refusal(
                f"compiled code cannot assign to an attribute of {what}",
                "keep the value in an instance of an ordinary class",
            )
        member = _member_of(cls, name) if name else None
        if _objects.is_structure(cls):
            self._has(cls, Uses(frozenset(cls._struct_fields), has_handle=True, is_boxed=True))  # type: ignore[attr-defined]
        if kind == "copy":
            slots = frozenset(
                name for name in dir(cls) if isinstance(_member_of(cls, name), types.MemberDescriptorType)
            )
            whole = Uses(slots - {"__dict__"}, has_handle=True, is_boxed=True, is_whole=True)
            return self._has(cls, whole) or MISSING
        if kind == "read" and _decides(member):
            return "class"
        if kind == "assign" and _decides(member):
            return _setter_of(cls, name, member)
        if kind == "make" and is_dataclass and cls not in self._uses:
            return False
        is_cached = kind == "read" and isinstance(member, functools.cached_property)
        if kind == "read" and not is_cached:
            return "own" if self._has(cls, Uses(read=frozenset([name]))) else MISSING
        if kind == "assign" or is_cached:
            _check_has_room(cls, name, member)
            is_planned = self._has(cls, Uses(frozenset([name]), frozenset([name]), has_handle=True))
            return MISSING if not is_planned else "cached" if is_cached else None
        if kind == "make" and inspect.isabstract(cls):
            raise refusal(f"{cls.__name__} is abstract, so it has no instances", "make one of a subclass")
        return self._has(cls, Uses(has_handle=True, is_boxed=kind != "identify")) or MISSING

    def unused_of(self, cls: type) -> list[str]:
        """The attributes that are passed only because the code mentions their names."""
        return list(self._guesses.get(cls, ()))

    def assign_global(self, variables: dict[str, Any], name: str) -> bool:
        names = frozenset([name])
        return self._has(type(self.namespace_of(variables)), Uses(names, names, has_handle=True))

    def is_assigned(self, variables: dict[str, Any], name: str) -> bool:
        return name in self._uses.get(type(self._namespaces.get(id(variables))), Uses()).assigned

    def namespace_of(self, variables: dict[str, Any]) -> Namespace:
        if id(variables) not in self._namespaces:
            stand_in = type("Namespace", (Namespace,), {"__module__": __name__})()
            stand_in.__dict__ = variables
            self._namespaces[id(variables)] = stand_in
        return self._namespaces[id(variables)]

    def _has(self, cls: type, wanted: Uses) -> bool:
        """Whether the plan allows for these uses. If not they become wishes."""
        known = self._uses.get(cls, Uses())
        guesses = self._guesses.get(cls, set())
        if guesses & wanted.read:
            known = self._uses[cls] = known | Uses(read=wanted.read)
            guesses -= wanted.read
        if known | wanted != known:
            self._wishes[cls] = self._wishes.get(cls, Uses()) | wanted
        return known | wanted == known

    def note_refusal(self, error: TypingError) -> None:
        if cls := getattr(error, "_linked_class", None):
            self._has(cls, Uses(has_handle=True, is_boxed=True, is_linked=True))
        if found := getattr(error, "_attributes_of", None):
            self._has(found[0], Uses(read=frozenset(name for name in found[1] if isinstance(name, str))))

    def revise(self, error: TypingError, strings: int, attempt: Callable[[], None]) -> None:
        """Changes the plan after a refusal, or raises the clearest one. `attempt` compiles by the plan."""
        self.note_refusal(error)
        every = (1 << min(strings, _STRING_BITS)) - 1
        # What an image lacks, it does not have for a constant either.
        if not self._wishes and every & ~self._constant_strings and isinstance(error, TypingError):
            found = self._pin_strings(every, attempt)
            if found is None:
                return
            error = found
        if self._wishes:
            self._grant_wishes()
        elif any(self._guesses.values()):
            # One of them may be what does not compile.
            self._guesses = {cls: set() for cls in self._guesses}
        else:
            raise error
        self._install()

    def _grant_wishes(self) -> None:
        for cls, wanted in self._wishes.items():
            self._uses[cls] = self._uses.get(cls, Uses()) | wanted
            if cls not in self._guesses and self._function and not issubclass(cls, Namespace):
                names = _mentioned_names(self._function, cls)
                self._guesses[cls] = {name for name in names if not _decides(_member_of(cls, name))}
        self._wishes.clear()

    def _pin_strings(self, every: int, attempt: Callable[[], None]) -> TypingError | None:
        """Makes constants of the fewest strings with which the call compiles, or gives the refusal."""

        def error_with(constants: int) -> TypingError | None:
            self._constant_strings = constants
            self._install()
            try:
                attempt()
            except TypingError as error:
                return error
            return None

        before = self._constant_strings
        needed = before | every
        if (error := error_with(needed)) is not None:
            needed = before
        elif 1 < every.bit_length() <= _MAX_SEARCHED:
            for bit in (1 << at for at in range(every.bit_length())):
                if bit & ~before and needed & ~bit != before and error_with(needed & ~bit) is None:
                    needed &= ~bit
        self._constant_strings = needed
        self._install()
        return error

    def confirm(self, forms: tuple[Form, ...]) -> bool:
        """After a compile, drops the guesses that no argument has. Says whether that changes the plan."""
        if not any(self._guesses.values()):
            return False
        present = set(_strings_in(forms))
        if all(names <= present for names in self._guesses.values()):
            return False
        for names in self._guesses.values():
            names &= present
        self._install()
        return True

    def _install(self) -> None:
        classes = []
        for cls, uses in self._uses.items():
            names = uses.read | self._guesses.get(cls, set())
            boxed = names if uses.is_boxed else uses.assigned
            behind = sorted(boxed) if uses.has_handle else None
            classes.append((cls, sorted(names - boxed), behind, uses.is_linked, uses.is_whole))
        self.plan = _core.Plan(classes, self._constant_strings)


def _member_of(cls: type, name: str) -> object:
    return None if _objects.is_structure(cls) else inspect.getattr_static(cls, name, None)


def _decides(member: object) -> bool:
    """Whether a class's member gives an attribute's value whatever the instance holds."""
    return inspect.isdatadescriptor(member) and not isinstance(member, types.MemberDescriptorType)


def _setter_of(cls: type, name: str, member: object) -> object:
    if isinstance(member, property) and member.fset is not None:
        return member.fset
    raise refusal(f"compiled code cannot assign to {cls.__name__}.{name}", "make it a property with a setter")


def _check_has_room(cls: type, name: str, member: object) -> None:
    if not cls.__dictoffset__ and not isinstance(member, types.MemberDescriptorType):
        raise refusal(f"{cls.__name__} has no slot for `{name}`", "add it to `__slots__`")


def _mentioned_names(function: types.FunctionType, cls: type) -> set[str]:
    """The names in a function, and in the functions and the methods of a class that those may stand for."""
    names: set[str] = set()
    functions = [function]
    for each in functions:
        for name in set(_names_in(each.__code__)) - names:
            names.add(name)
            members = [vars(base).get(name) for base in cls.__mro__]
            for found in (each.__globals__.get(name), *members, *map(_objects.getter_of, members)):
                found = _objects.plain_of(found)
                if isinstance(found, types.FunctionType) and len(functions) < _MAX_LOOKED:
                    functions.append(found)
    return {name for name in names if not name.startswith("__")}


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _strings_in(form: object) -> Iterator[str]:
    if isinstance(form, str):
        yield form
    elif isinstance(form, tuple):
        for part in form:
            yield from _strings_in(part)
