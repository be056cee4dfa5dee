"""What a function may call, as far as the names in its bytecode show."""

import dis
import functools
from collections.abc import Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

from anyjit._compiler import _objects, _source
from anyjit._compiler._names import look_up


def mentions(function: FunctionType) -> Iterator[tuple[object, int]]:
    """The callables behind the dotted names and the defaults that a function mentions, each with its line."""
    codes = list(_source.each_code(function.__code__))
    attributes = {name for code in codes for name in code.co_names}
    for default in [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]:
        yield from ((callee, 0) for callee in _callables(default, attributes, set()))
    for code in codes:
        value: object = None
        for instruction in dis.get_instructions(code):
            name = instruction.argval
            is_cell = instruction.opname == "LOAD_DEREF" and name in function.__code__.co_freevars
            if instruction.opname == "LOAD_GLOBAL" or is_cell:
                value = look_up(function, name)
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and value is not None:
                value = _objects.getter_of(getattr(type(value), name, None)) or getattr(value, name, None)
            elif instruction.opname != "EXTENDED_ARG":
                value = None
            line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
            for callee in _callables(value, attributes, set()):
                yield callee, line - function.__code__.co_firstlineno


def _callables(value: Any, attributes: set[str], seen: set[int]) -> Iterator[object]:
    """A value if it can be called, and those that code with these attributes can get out of it."""
    if value is None or isinstance(value, int | float | str | ModuleType) or id(value) in seen:
        return
    seen.add(id(value))
    if callable(value):
        yield value
    for part in _parts(value, attributes):
        yield from _callables(part, attributes, seen)


def _parts(value: Any, attributes: set[str]) -> list[object]:
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property | functools.cached_property):
        return [_objects.getter_of(value)]
    cls = value if isinstance(value, type) else type(value)
    parts: list[object] = []
    if isinstance(value, tuple | list | dict):
        parts += value.values() if isinstance(value, dict) else value
    if hasattr(cls, "__dataclass_fields__") and value is not cls:
        parts += [getattr(value, field, None) for field in cls.__dataclass_fields__ if field in attributes]
    if hasattr(cls, "__dataclass_fields__") or hasattr(cls, "_fields"):
        # Syntax reaches a record's special methods without naming them.
        members = [item for base in cls.__mro__ for item in vars(base).items()]
        parts += [
            member
            for name, member in members
            if name in attributes or (_is_special(name) and isinstance(member, FunctionType))
        ]
    return parts


def _is_special(name: str) -> bool:
    # From Python 3.14 a class's annotations are a function, which compiled code never calls.
    return name.startswith("__") and not name.startswith("__annotate")
