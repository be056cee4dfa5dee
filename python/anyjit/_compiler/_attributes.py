"""The attributes that a dataclass or a named tuple has besides its fields.

A dataclass's own attribute that hides one of its class's is passed after the fields. Code that reads any
other is refused, so that it does not get the class's answer instead.
"""

import collections
import functools
import inspect
import weakref
from typing import Any

from anyjit import _core
from anyjit.errors import refusal

# For each class, the attributes that some instance has had and that were not passed.
_left_out: weakref.WeakKeyDictionary[type, set[str]] = weakref.WeakKeyDictionary()


def shadowing_parts(record: Any, names: set[str]) -> list[object]:
    """What follows the fields of a record with these other attributes: a named tuple of some, or nothing."""
    shadowing = _shadowing_class(type(record), frozenset(names))  # type: ignore[arg-type]
    return [shadowing(*[getattr(record, name) for name in shadowing._fields])] if shadowing else []


def has_left_out(cls: type) -> bool:
    return bool(_left_out.get(cls))


def check_is_passed(cls: type, name: str) -> None:
    if name in _left_out.get(cls, ()):
        raise refusal(
            f"an instance of {cls.__name__} has `{name}` as an attribute of its own, which is not a field",
            "declare it as a field",
        )


@functools.lru_cache(256)
def _shadowing_class(cls: Any, names: frozenset[str]) -> Any:
    members = {name: member for base in reversed(cls.__mro__) for name, member in vars(base).items()}
    passed: set[str] = set()
    left_out: set[str] = set()
    for name in names:
        member = members.get(name)
        if inspect.isdatadescriptor(member):
            # Python gets from the class what compiled code does.
            continue
        if isinstance(member, functools.cached_property) and not issubclass(cls, tuple):
            # Code that reads it has the dataclass passed as an object.
            continue
        (passed if name in members and not issubclass(cls, tuple) else left_out).add(name)
    if not left_out <= _left_out.setdefault(cls, set()):
        _left_out[cls] |= left_out
        _core.invalidate()
    if not passed:
        return None
    # With all of the class's numbers, instances that hide different ones have one type.
    numbers = {name for name, member in members.items() if type(member) in (bool, int, float, complex)}
    return _record_of(tuple(sorted(passed | numbers - cls.__dataclass_fields__.keys())))


@functools.cache
def _record_of(names: tuple[str, ...]) -> type:
    """A named tuple's class. These names may start with an underscore."""
    field = vars(collections.namedtuple("Sample", "field"))["field"]
    members = {name: type(field)(at, None) for at, name in enumerate(names)}
    members |= {"_fields": names, "__slots__": (), "__new__": lambda cls, *items: tuple.__new__(cls, items)}
    return type("Attributes", (tuple,), members)
