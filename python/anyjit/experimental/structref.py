"""Mutable structures whose methods are given by `extending.overload_method`.

A proxy is an ordinary object with the fields for its attributes. Its class's own methods and properties are
for Python alone, since they call compiled functions that use the same names.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any, ClassVar, Self

from anyjit import types
from anyjit._compiler._tables import base
from anyjit.experimental._jitclass import converting_setter
from anyjit.lib import primitives

__all__ = [
    "StructRefProxy",
    "define_attributes",
    "define_boxing",
    "define_constructor",
    "define_proxy",
    "new",
    "register",
]

# The primitives have no types, since only the compiler runs them.
p: Any = primitives

_proxies: dict[type, type[StructRefProxy]] = {}


class StructRefProxy:
    """The base of the class that Python knows a structure by."""

    _struct_type: ClassVar[type[types.StructRef]] = types.StructRef
    _struct_fields: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *values: object) -> Self:
        if len(values) != len(cls._struct_fields):
            raise TypeError(f"{cls.__name__} takes the fields {', '.join(cls._struct_fields)}")
        made = super().__new__(cls)
        vars(made).update(zip(cls._struct_fields, values))
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (type(self),), vars(self)


def register(struct_type: type[types.StructRef]) -> type[types.StructRef]:
    """Decorates a subclass of `types.StructRef`."""
    if struct_type is types.StructRef or not issubclass(struct_type, types.StructRef):
        raise ValueError("register takes a subclass of types.StructRef")
    return struct_type


def define_attributes(struct_type: type[types.StructRef]) -> None:
    """Fields can always be read and assigned, so this only checks the type."""
    register(struct_type)


def define_boxing(struct_type: type[types.StructRef], proxy: type[StructRefProxy]) -> None:
    """Says which class a structure has in Python."""
    proxy._struct_type = register(struct_type)
    _proxies[struct_type] = proxy


def define_constructor(
    proxy: type[StructRefProxy], struct_type: type[types.StructRef], fields: Iterable[str]
) -> None:
    """Lets the class be called on its fields' values, in Python and in compiled code."""
    define_boxing(struct_type, proxy)
    names = proxy._struct_fields = tuple(fields)

    def construct(*values: Any, **named: Any) -> Any:
        if len(values) + len(named) != len(names):
            p.refuse("this call does not give each field of the structure", "give each once")
        made = p.new_object(proxy, {})
        for at, name in enumerate(names):
            setattr(made, name, values[at] if at < len(values) else named[name])
        return made

    base.device_override(proxy)(construct)


def define_proxy(
    proxy: type[StructRefProxy], struct_type: type[types.StructRef], fields: Iterable[str]
) -> None:
    """`define_constructor` and `define_boxing` at once."""
    define_constructor(proxy, struct_type, fields)


def new(struct_type: types.StructRef) -> Any:
    """A structure whose fields are yet to be assigned.

    Numbers are converted to the types that it declares.
    """
    return object.__new__(_class_of(struct_type))


@functools.cache
def _class_of(struct_type: types.StructRef) -> type:
    proxy = _proxies.get(type(struct_type), StructRefProxy)
    members = {
        "__module__": proxy.__module__ if proxy is not StructRefProxy else type(struct_type).__module__,
        "__setattr__": converting_setter(struct_type.field_dict),
        "_struct_type": type(struct_type),
        "_struct_fields": tuple(struct_type.field_dict),
    }
    return type(proxy.__name__, (proxy,), members)


@base.device_override(new, generated=True)
def _compiled_new(struct_type: Any) -> Any:
    cls = _class_of(getattr(struct_type, "literal_value", struct_type))
    return lambda struct_type: p.new_object(cls, {})
