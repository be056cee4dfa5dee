"""Where a user's class does not behave as the plain tuple, record or number that compiled code holds."""

import functools
import inspect
import operator
import sys
import types
from typing import Any

from anyjit._compiler._objects import MISSING, is_computed, is_structure
from anyjit.errors import refusal

_BUILT_IN = (types.WrapperDescriptorType, types.BuiltinFunctionType, types.MethodDescriptorType)
_BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor")
_OTHERS = ("neg", "pos", "abs", "invert", "bool", "int", "float", "index", "eq", "ne", "lt", "le", "gt", "ge")
_OPERATORS = [f"__{name}__" for name in (*_BINARY, *(f"r{name}" for name in _BINARY), *_OTHERS)]
_COMPARISONS = ("__eq__", "__lt__", "__le__", "__gt__", "__ge__")
_STRING_METHODS = [
    *(name for name in vars(str) if not name.startswith("_")),
    *_OPERATORS,
    *("__len__", "__getitem__", "__iter__", "__contains__"),
]


def special_method(cls: object, name: str) -> object:
    """The user's own method, or `...` where the class differs from a plain record in some other way.

    It is also asked of objects that compiled code knows only by identity, such as a global `Fraction`.
    """
    if not isinstance(cls, type):
        return MISSING if _inherited(type(cls), name) is _inherited(object, name) else ...
    found = _written(cls, name)
    if is_structure(cls) and not getattr(found, "__module__", "").startswith("anyjit.experimental._jitclass"):
        return MISSING
    if found is not None:
        return found
    is_frozen = getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
    if name == "__setattr__" and is_frozen:
        return fail_as_frozen if "__dataclass_params__" in vars(cls) else fail_as_frozen_base(cls)
    if name == "__delattr__" and is_frozen:
        return ...
    if name == "__hash__" and _inherited(cls, name) is None and not cls.__module__.startswith("anyjit."):
        return ...
    if name == "__eq__" and issubclass(cls, types.SimpleNamespace):
        # It compares all the attributes, and compiled code has only those that it names.
        return ...
    if name == "__init__" and _hides_fields(cls):
        return ...
    if name in _COMPARISONS and (method := _generated_comparison(cls, name)):
        return method
    is_usual = {"__eq__": _compares_all_fields, "__init__": _takes_fields_in_order}.get(name)
    return ... if is_usual and hasattr(cls, "__dataclass_fields__") and not is_usual(cls) else MISSING


@functools.lru_cache(256)
def _generated_comparison(cls: type, name: str) -> object:
    """What `dataclass` has generated, as a function with source, unless it is `==` on all the fields."""
    owner = next(base for base in cls.__mro__ if name in vars(base))
    if not hasattr(owner, "__dataclass_fields__") or (name == "__eq__" and _compares_all_fields(cls)):
        return None
    names = tuple(field.name for field in _fields(owner) if field.compare)
    compare = getattr(operator, name)

    def compare_fields(self: object, other: object) -> object:
        if type(other) is not type(self):
            return NotImplemented
        return compare(tuple([getattr(self, n) for n in names]), tuple([getattr(other, n) for n in names]))

    return compare_fields


def fail_as_frozen(instance: object, name: str, value: object) -> None:
    """What a frozen dataclass's `__setattr__` does. That has no source to compile."""
    import dataclasses

    raise dataclasses.FrozenInstanceError(f"cannot assign to field '{name}'")


@functools.lru_cache(256)
def fail_as_frozen_base(cls: type) -> object:
    """The same for a subclass that is no dataclass itself, whose other attributes can be assigned."""
    if any(_written(base, "__setattr__") for base in cls.__mro__):
        return ...
    names = tuple(field.name for field in _fields(cls))

    def set_attribute(instance: object, name: str, value: object) -> None:
        if name in names:
            fail_as_frozen(instance, name, value)
        else:
            object.__setattr__(instance, name, value)

    return set_attribute


def next_owner(own: Any, after: Any, name: Any) -> object:
    """The class from which `super` takes an attribute, for two classes and a name as literal types."""
    ancestors = own.literal_value.__mro__
    later = ancestors[ancestors.index(after.literal_value) + 1 :]
    return next((base for base in later if name.literal_value in vars(base)), None)


def is_subclass(own: Any, other: Any) -> bool:
    """`issubclass`, for two classes as literal types."""
    return issubclass(own.literal_value, other.literal_value)


@functools.lru_cache(256)
def check_plain_number(cls: type) -> None:
    """Refuses a subclass of `int`, `float` or `complex` that has operators of its own. Enums pass."""
    for name in _OPERATORS:
        if (found := _written(cls, name)) is not None and getattr(found, "__module__", None) != "enum":
            raise refusal(
                f"{cls.__name__} has a `{name}` of its own, which compiled code cannot follow",
                "pass a plain int, float or complex",
            )


@functools.lru_cache(256)
def check_plain_string(cls: type) -> None:
    """Refuses a subclass of `str` that computes in its own way. How it is printed is left to Python."""
    for name in _STRING_METHODS:
        if isinstance(_written(cls, name), types.FunctionType):
            raise refusal(
                f"{cls.__name__} has a `{name}` of its own, which compiled code cannot follow",
                "pass a plain str",
            )


def _inherited(cls: type, name: str) -> object:
    """What a class's instances get by this name, which leaves out what its metaclass has."""
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def _written(cls: type, name: str) -> object:
    """A method, unless it is built in or was generated by `dataclass` or `namedtuple`."""
    found = _inherited(cls, name)
    found = found.__func__ if isinstance(found, staticmethod) else found
    if isinstance(found, types.FunctionType) and (
        found.__code__.co_qualname.startswith("__create_fn__.")
        or found.__globals__.get("__name__", "").startswith("namedtuple_")
    ):
        return None
    return None if isinstance(found, _BUILT_IN) else found


def _fields(cls: type) -> Any:
    return sys.modules["dataclasses"].fields(cls)


def _hides_fields(cls: type) -> bool:
    """Whether a field, once it is set, would read as something else than what compiled code holds."""
    names = getattr(cls, "_fields", None) or getattr(cls, "__dataclass_fields__", ())
    is_exception = issubclass(cls, BaseException)
    return any(is_exception or is_computed(inspect.getattr_static(cls, name, None)) for name in names)


def _compares_all_fields(cls: type) -> bool:
    owner = next(base for base in cls.__mro__ if "__eq__" in vars(base))
    return owner is not object and [field for field in _fields(owner) if field.compare] == list(_fields(cls))


def _takes_fields_in_order(cls: type) -> bool:
    parameters = inspect.signature(cls).parameters.values()
    names = [field.name for field in _fields(cls)]
    positional = [each.name for each in parameters if each.kind != each.KEYWORD_ONLY]
    return positional == names[: len(positional)] and all(each.name in names for each in parameters)
