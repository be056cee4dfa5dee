"""What the compiler needs to know of Python's objects: their names, their kinds and their parts."""

import collections
import functools
import importlib
import sys
import types
from typing import Any, NamedTuple

import numpy as np

from anyjit import _core
from anyjit._compiler import _scipy

MISSING: object = object()

DESCRIPTORS = (
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.GetSetDescriptorType,
    types.ClassMethodDescriptorType,
)
# Their Python functions are compiled only through the library's entries.
_FOREIGN_PACKAGES = sys.stdlib_module_names | {"numpy", "scipy", "numba", "tqdm"}
_FIELD = type(vars(collections.namedtuple("Sample", "field"))["field"])
_HEAP_TYPE = 1 << 9
_PLAIN_BASES = {
    "builtins.object",
    "types.SimpleNamespace",
    "abc.ABC",
    "typing.Generic",
    "typing.Protocol",
    "anyjit.experimental.structref.StructRefProxy",
}
_module = functools.cache(importlib.import_module)
_PUBLIC_MODULES = {
    "_operator": "operator",
    "_functools": "functools",
    "_bisect": "bisect",
    "_heapq": "heapq",
    "_io": "io",
    "_warnings": "warnings",
    "numpy.random.mtrand": "numpy.random",
}
_HANDLES = "anyjit.lib.stand_ins.handles"
_HANDLED = [
    ("Logger", "logging", "Logger"),
    ("Logger", "logging", "LoggerAdapter"),
    ("Stream", "io", "TextIOBase"),
    ("Bar", "tqdm.std", "tqdm"),
]
# For NumPy's classes that have a stand-in in the library, its module.
_NUMPY_STAND_INS = {
    "Generator": "generators",
    "SeedSequence": "generators",
    "RandomState": "random_states",
    "vectorize": "vectorized",
    "poly1d": "poly1d",
} | dict.fromkeys(("Polynomial", "Chebyshev", "Legendre", "Laguerre", "Hermite", "HermiteE"), "series")


class Unbound:
    """A method with `None` for its instance, or a property's getter with `...`."""

    def __init__(self, function: object, blank: object) -> None:
        self.parts = [function, blank]


class LargeInteger(NamedTuple):
    """How a global `int` beyond 64 bits reaches the compiler."""

    text: str


class Factory(NamedTuple):
    """How a field's `default_factory` reaches the compiler."""

    function: object


def large_integer(number: int) -> LargeInteger:
    return LargeInteger(hex(number))


def name_of(thing: Any) -> str:
    """The dotted name by which `resolve` finds a thing, if it has one, or else its class's name."""
    if isinstance(thing, types.ModuleType):
        return thing.__name__
    if "scipy" in sys.modules and (public := _scipy.public_name(thing)):
        return public
    if isinstance(thing, np.ufunc):
        name = thing.__name__
        return f"numpy.{name}" if getattr(np, name, None) is thing else name
    if isinstance(thing, DESCRIPTORS):
        return f"{name_of(thing.__objclass__)}.{thing.__name__}"
    if module := module_of_generator(thing):
        return f"{module}.{thing.__name__}"
    if not isinstance(getattr(thing, "__qualname__", None), str):
        return name_of(type(thing))
    module = getattr(thing, "__module__", None) or "builtins"
    return f"{_PUBLIC_MODULES.get(module, module)}.{thing.__qualname__}"


def resolve(name: str) -> object:
    """The object with a dotted name, importing what it takes."""
    first, *rest = name.split(".")
    try:
        found = sys.modules.get(first) or importlib.import_module(first)
        for part in rest:
            is_unloaded = isinstance(found, types.ModuleType) and not hasattr(found, part)
            found = (
                importlib.import_module(f"{found.__name__}.{part}") if is_unloaded else getattr(found, part)
            )
    except (ImportError, AttributeError):
        return MISSING
    return found


def kind_of(thing: Any, name: str) -> tuple[str, object]:
    """Its `ObjectKind`, and what that needs. A "function" is compiled from source, and a "named" is not."""
    if isinstance(thing, _core.Dispatcher):
        return "function", None
    if isinstance(thing, types.FunctionType):
        if name.startswith("anyjit.lib.primitives."):
            return "primitive", None
        return "named" if _is_foreign(thing) else "function", None
    is_ufunc = isinstance(thing, np.ufunc) or type(thing).__module__ == "anyjit._ufuncs._vectorize"
    if is_ufunc and thing.signature is None:
        return "ufunc", thing.nin
    if isinstance(thing, types.GetSetDescriptorType):
        return "property", None
    if isinstance(thing, type) and issubclass(thing, BaseException):
        return "exception", None
    if isinstance(thing, type) and (fields := _fields_of(thing)) is not None:
        return "record", (fields, issubclass(thing, tuple))
    if isinstance(thing, type) and is_ordinary(thing):
        return "class", None
    if name == "anyjit._compiler._externs.Extern" and not isinstance(thing, type):
        return "extern", thing.description
    return "named" if isinstance(thing, types.ModuleType) or hasattr(thing, "__name__") else "instance", None


@functools.lru_cache(256)
def is_ordinary(cls: type) -> bool:
    """Whether a class's instances are only their attributes, and its methods are the user's Python."""
    if cls is types.SimpleNamespace or cls is getattr(sys.modules.get("argparse"), "Namespace", None):
        return True
    # A table such as a DataFrame is better refused whole than at some line of its package.
    if cls is object or hasattr(cls, "to_numpy") or type(cls).__call__ is not type.__call__:
        return False
    return all(
        (base.__flags__ & _HEAP_TYPE and not _is_foreign_class(base)) or name_of(base) in _PLAIN_BASES
        for base in cls.__mro__
    )


def is_structure(cls: object) -> bool:
    """Whether this is the proxy of a `structref`, whose own members compiled code does not see."""
    return isinstance(cls, type) and hasattr(cls, "_struct_fields")


def _is_foreign_class(cls: type) -> bool:
    module = sys.modules.get(cls.__module__)
    package = str(cls.__module__).partition(".")[0]
    if package in sys.stdlib_module_names:
        # A user's own module may have the name of a standard one.
        is_standard = (getattr(module, "__file__", None) or sys.base_prefix).startswith(sys.base_prefix)
        return is_standard and getattr(module, cls.__name__, None) is cls
    # An extension's class has its state where no attribute shows it.
    is_extension = "__dict__" not in vars(cls) and "__slots__" not in vars(cls) and cls.__base__ is object
    return package in _FOREIGN_PACKAGES or package == "anyjit" or is_extension


def _is_foreign(function: types.FunctionType) -> bool:
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    package = getattr(module, "__name__", "").partition(".")[0]
    if package in sys.stdlib_module_names:
        # A user's own module may have the name of a standard one.
        return function.__code__.co_filename.startswith((sys.base_prefix, "<frozen"))
    return package in _FOREIGN_PACKAGES


def module_of_generator(thing: object) -> str | None:
    """Where this is a function of `random` or `np.random`, each of which is a hidden generator's method."""
    for module, generator in (("numpy.random.mtrand", "_rand"), ("random", "_inst")):
        if getattr(thing, "__self__", None) is getattr(sys.modules.get(module), generator, MISSING):
            return _PUBLIC_MODULES.get(module, module)
    return None


def default_of(cls: Any, field: str) -> object:
    """The default of a named tuple's or a dataclass's field."""
    if issubclass(cls, tuple):
        return cls._field_defaults.get(field, MISSING)
    about, missing = cls.__dataclass_fields__[field], sys.modules["dataclasses"].MISSING
    if about.default_factory is not missing:
        return Factory(about.default_factory)
    return MISSING if about.default is missing else about.default


@functools.lru_cache(256)
def _fields_of(cls: type) -> list[str] | None:
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        # A field that a subclass has hidden is reached only by its position.
        is_field = [type(getattr(cls, name, None)) is _FIELD for name in cls._fields]
        return [name if is_field[at] else f"<{name}>" for at, name in enumerate(cls._fields)]
    if hasattr(cls, "__dataclass_fields__"):
        import dataclasses

        return [field.name for field in dataclasses.fields(cls)]
    return None


def take_apart(value: Any) -> tuple[type | None, list[object]] | None:
    """A record's class and fields, or no class and a bound method's function and instance."""
    cls: Any = type(value)
    if (fields := _fields_of(cls)) is not None:
        parts = (
            list(tuple.__iter__(value)) if isinstance(value, tuple) else [getattr(value, f) for f in fields]
        )
        own = getattr(value, "__dict__", None)
        if own and (others := own.keys() - fields):
            parts += _module("anyjit._compiler._attributes").shadowing_parts(value, others)
        return cls, parts
    if isinstance(value, np.ndarray) or _may_hold_arrays(cls):
        # Taking it apart may read their elements.
        _core.withdraw_offer()
    if isinstance(value, np.ndarray | np.generic | np.dtype):
        return _module(_module_for(value)).take_apart(value)  # type: ignore[no-any-return]
    if is_c_function(value):
        from anyjit._compiler import _foreign

        return _foreign.take_apart(value)
    if cls.__name__ in _NUMPY_STAND_INS and str(cls.__module__).partition(".")[0] == "numpy":
        from anyjit import lib

        module = lib.module(f"stand_ins.{_NUMPY_STAND_INS[cls.__name__]}")
        return module.take_apart(value)  # type: ignore[no-any-return]
    if stand_ins := _scipy.stand_ins_for(cls):
        return _module(stand_ins).take_apart(value)  # type: ignore[no-any-return]
    if cls is functools.partial:
        from anyjit import lib

        return lib.module("stand_ins.functions").take_apart(value)  # type: ignore[no-any-return]
    if cls in (collections.Counter, collections.defaultdict, collections.deque):
        from anyjit import lib

        return lib.module("stand_ins.collections").take_apart(value)  # type: ignore[no-any-return]
    if isinstance(value, Unbound):
        return None, value.parts
    if isinstance(value, types.MethodType) and not module_of_generator(value):
        return None, [value.__func__, value.__self__]
    if isinstance(value, types.BuiltinMethodType) and isinstance(value.__self__, np.ufunc):
        return None, [getattr(np.ufunc, value.__name__), value.__self__]
    if isinstance(value, types.BuiltinMethodType) and isinstance(value.__self__, type):
        # Python makes such a method anew each time that it is read.
        method = vars(value.__self__).get(value.__name__)
        return (
            (None, [method, value.__self__]) if isinstance(method, types.ClassMethodDescriptorType) else None
        )
    return None


def _may_hold_arrays(cls: type) -> bool:
    return _NUMPY_STAND_INS.get(cls.__name__) in ("poly1d", "series") or bool(_scipy.stand_ins_for(cls))


def as_handle(value: object) -> tuple[type, list[object]] | None:
    """The stand-in for a logger, a stream or a progress bar, and its one part."""
    for kind, module, name in _HANDLED:
        if isinstance(value, getattr(sys.modules.get(module), name, ())):
            return _module(_HANDLES).take_apart(value, kind)  # type: ignore[no-any-return]
    return None


def _module_for(value: Any) -> str:
    """The one that knows the parts of an array, a scalar or a dtype which is not of plain numbers."""
    dtype = value if isinstance(value, np.dtype) else value.dtype
    if hasattr(value, "_mask"):
        return "anyjit.lib.stand_ins.arrays.masked"
    if dtype.names:
        return "anyjit._compiler._records"
    return f"anyjit.lib.stand_ins.arrays.{'text' if dtype.kind in 'US' else 'encoded'}"


def instance_of(cls: Any, parts: list[Any]) -> object:
    """The instance of a class that has these parts. It undoes `take_apart`."""
    if cls.__module__ == "anyjit._compiler._records":
        return sys.modules[cls.__module__].put_together(cls, parts)
    if cls.__module__ == "anyjit._compiler._foreign" and hasattr(cls, "in_python"):
        return cls(*parts).in_python()
    if cls.__module__.startswith("anyjit.lib.stand_ins."):
        return cls.in_python(*parts)
    if hasattr(cls, "__dataclass_fields__") and not issubclass(cls, BaseException):
        # Its fields already have their final values, so `__init__` must not run again.
        record = object.__new__(cls)
        for field, part in zip(_fields_of(cls) or [], parts):
            object.__setattr__(record, field, part)
        return record
    return tuple.__new__(cls, parts) if issubclass(cls, tuple) else cls(*parts)


def getter_of(member: object) -> object:
    """The function behind a property, or `None` for any other member of a class."""
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, functools.cached_property) else None


def plain_of(function: Any) -> Any:
    """A compiled function's plain one. A wrapper may have a copy of `py_func`, and is still itself."""
    return function.py_func if isinstance(function, _core.Dispatcher) else function  # type: ignore[attr-defined]


def is_computed(member: object) -> bool:
    """Whether Python code runs when an instance's attribute is read from this member of its class."""
    return isinstance(member, property) or isinstance(
        getattr(type(member), "__get__", None), types.FunctionType
    )


def is_c_function(value: object) -> bool:
    return "_ctypes" in sys.modules and isinstance(value, sys.modules["_ctypes"].CFuncPtr)
