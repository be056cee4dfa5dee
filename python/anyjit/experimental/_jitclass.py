"""`jitclass`, as Numba has it. An ordinary class needs none: its instances compile as they are."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType
from typing import Any

from anyjit import types
from anyjit._calling._dispatcher import njit

_PYTHON_CLASSES = {"bool": bool, "int64": int, "float64": float, "complex128": complex}
# Python calls these for its own ends, with arguments that do not compile.
_LEFT_TO_PYTHON = ("__init_subclass__", "__class_getitem__", "__reduce__", "__getstate__", "__setstate__")

Spec = Mapping[str, Any] | Iterable[tuple[str, Any]]


class InstanceType(types.Type):
    """The type of a `jitclass`'s instances. The compiler finds their attributes' types by itself."""

    def __init__(self, name: str = "deferred") -> None:
        super().__init__(name, types.OPEN)
        self.instance_type = self

    def define(self, other: types.Type) -> None:
        """Says which class a deferred type stands for."""
        self.name = other.name


deferred_type = InstanceType


def jitclass(cls_or_spec: type | Spec | None = None, spec: Spec | None = None, **options: Any) -> Any:
    """Compiles a class's methods and properties, and converts its fields' numbers to their declared types.

    The types come from `spec`, and from the class's annotations. The options are those of `njit`.
    """
    if not isinstance(cls_or_spec, type):
        return lambda cls: jitclass(cls, spec if cls_or_spec is None else cls_or_spec, **options)
    cls: Any = cls_or_spec
    annotations = {
        name: own for base in reversed(cls.__mro__) for name, own in inspect.get_annotations(base).items()
    }
    declared = annotations | dict(spec or ())
    members = {name: member for base in reversed(cls.__mro__[:-1]) for name, member in vars(base).items()}
    for name, member in members.items():
        if name not in _LEFT_TO_PYTHON and (compiled := _compiled(member, njit(**options))) is not None:
            setattr(cls, name, compiled)
    cls.__setattr__ = converting_setter(declared)
    cls.class_type = InstanceType(cls.__name__)
    return cls


def _compiled(member: object, decorate: Callable[[Any], Any]) -> object:
    if isinstance(member, property):
        return property(decorate(member.fget), member.fset and decorate(member.fset))
    if isinstance(member, staticmethod):
        return staticmethod(decorate(member.__func__))
    is_users = isinstance(member, FunctionType) and member.__module__ != __name__
    return decorate(member) if is_users else None


def _class_for(declared: object) -> type | None:
    """What converts a value for a field of this type, if it holds numbers."""
    if isinstance(declared, types.Number):
        return _PYTHON_CLASSES.get(declared.name) or declared.dtype.type
    return next((cls for cls in _PYTHON_CLASSES.values() if declared in (cls, cls.__name__)), None)


def converting_setter(declared: Mapping[str, object]) -> Any:
    """A `__setattr__` for fields of these types, which runs both in Python and in compiled code."""
    classes = {name: own for name, kind in declared.items() if (own := _class_for(kind))}

    def set_field(self: object, name: str, value: object) -> None:
        object.__setattr__(self, name, classes[name](value) if name in classes else value)

    return set_field
