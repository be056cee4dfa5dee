"""What can be overridden: the key that compiled code looks a function up by, and what it never looks up."""

import types
from typing import Any

import numpy as np

from anyjit._compiler import _objects
from anyjit._compiler._patterns import Coverage
from anyjit.types import Number

# Compiled code holds these by value, so it cannot tell one such object from an equal one.
_VALUES = (int, float, complex, str, tuple, list, dict, set, range, slice, np.ndarray, np.generic, np.dtype)
# The built-in classes whose members compiled code finds as Python does.
_LOOKED_UP = (np.ndarray, np.ufunc, int, float, complex, str, tuple, list, dict, set)
_PARTS_OF_TYPES = {
    "numpy.ufunc": ("nin", "nout", "nargs", "ntypes", "types", "identity", "signature"),
    "numpy.ndarray": ("shape", "ndim", "dtype", "size"),
    **dict.fromkeys(["builtins.int", "builtins.float", "builtins.complex"], ("real", "imag")),
}
# Python calls these itself, on the object that compiled code hands it.
_CALLED_BY_PYTHON = ("__repr__", "__str__", "__format__", "__hash__")
_IMPLICIT = ("operator.truth", "operator.index")


def key_of(function: Any) -> tuple[object, object]:
    """The function that the tables hold an override under, and for a bound method its receiver."""
    if isinstance(function, staticmethod | classmethod):
        return key_of(function.__func__)
    if isinstance(function, Number):
        return function.dtype.type, None
    if (getter := _objects.getter_of(function)) is not None:
        return getter, None
    if isinstance(function, types.MethodType | types.BuiltinMethodType):
        match _objects.take_apart(function):
            case (None, [method, receiver]):
                return method, receiver
    return function, None


def check_overridable(function: object, coverage: Coverage) -> None:
    """Refuses an override that compiled code would pass by."""
    key, receiver = key_of(function)
    if obstacle := _obstacle(key, receiver) or _ufunc_obstacle(key, coverage):
        cause, remedy = obstacle
        raise TypeError(f"{_objects.name_of(key)} cannot be overridden: {cause}\nhelp: {remedy}")


def _obstacle(key: Any, receiver: object) -> tuple[str, str] | None:
    """The cause and the remedy."""
    name = _objects.name_of(key)
    owner, _, member = name.rpartition(".")
    wrap = "call it from a Python function, and override that"
    if owner.endswith((".Generator", ".RandomState")) and owner.startswith("numpy.random"):
        return "compiled code has its own form of this class", wrap
    if owner in ("anyjit.typed.List", "anyjit.typed.Dict") and not member.startswith("empty"):
        return "compiled code holds a plain list or dict", "override the method of `list` or `dict`"
    if _is_value(receiver) or _is_bound_built_in(key):
        return "it is bound to one object", "override the method of its class"
    if isinstance(key, _objects.DESCRIPTORS):
        if member.startswith("__"):
            return (
                "compiled code does not go through it",
                "override the function in `operator`, or the built-in",
            )
        if key.__objclass__ not in _LOOKED_UP or member in _PARTS_OF_TYPES.get(owner, ()):
            return "compiled code knows it with no call", "use it in a Python function, and override that"
        return None
    if not callable(key):
        return "it is no function, method or property", "use it in a Python function, and override that"
    if _is_value(key):
        return "compiled code does not know this object by identity", wrap
    if name in ("operator.concat", "operator.iconcat"):
        return "`+` does not go through it", "override `operator.add` or `operator.iadd` for sequences"
    if name in _IMPLICIT or name.startswith("anyjit.lib.primitives."):
        return "compiled code does that itself wherever it is needed", wrap
    if isinstance(key, types.FunctionType):
        is_generated = key.__code__.co_qualname.startswith(("__create_fn__.", "namedtuple.<locals>._replace"))
        if is_generated or key.__name__ in _CALLED_BY_PYTHON:
            return "compiled code does not go through it", "override the class, an operator or a helper"
    return None


def _is_value(thing: object) -> bool:
    if thing is None:
        return False
    return isinstance(thing, _VALUES) or _objects.is_c_function(thing) or bool(_objects.take_apart(thing))


def _is_bound_built_in(function: Any) -> bool:
    """Such as `[].append`, which is a new object each time that it is read."""
    if not isinstance(function, types.BuiltinMethodType | types.MethodWrapperType):
        return False
    again = getattr(function.__self__, function.__name__, None)
    return again is not function and again == function and not _objects.module_of_generator(function)


def _ufunc_obstacle(key: Any, coverage: Coverage) -> tuple[str, str] | None:
    if _objects.is_c_function(key) or _objects.kind_of(key, _objects.name_of(key))[0] != "ufunc":
        return None
    remedy = "write the override for numbers; it applies to each element"
    if not coverage.least <= key.nin <= coverage.most:
        return f"it has {key.nin} inputs, and the override does not take that many", remedy
    for position in range(key.nin):
        patterns = coverage.at(position)
        if patterns is not None and all(pattern.cls is np.ndarray for pattern in patterns):
            return "its override is never given an array", remedy
    return None
