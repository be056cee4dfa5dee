"""What a piece of Python can look at, as far as the values that it names tell.

Numbers, text and the functions of the modules below reach only what they are given. Anything else may run the
user's code, which can reach any object. Such a value is *opaque*.
"""

from __future__ import annotations

import ast
import builtins
import functools
import gc
import inspect
import io
import sys
import types
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from anyjit._compiler import _names
from anyjit._compiler._objects import MISSING

# A variable's name, and the attributes that are then read.
Path = tuple[str, ...]

_PACKAGES = frozenset(
    """
    _bisect _heapq _io _operator _struct bisect builtins cmath collections datetime decimal fractions heapq io
    itertools json logging math numpy operator pathlib pprint random re scipy statistics string textwrap time
    tqdm
    """.split()
)
_REFLECTIVE = ("__import__", "breakpoint", "eval", "exec", "globals", "input", "locals", "super", "vars")
_SCALARS = frozenset([type(None), bool, int, float, complex, str, bytes, range, type(iter(range(0)))])
# The classes whose instances hold nothing but numbers and text.
_PLAIN = frozenset(
    """
    datetime.date datetime.datetime datetime.timedelta decimal.Decimal fractions.Fraction pathlib.PosixPath
    random.Random re.Pattern numpy.random._generator.Generator numpy.random.mtrand.RandomState
    ipykernel.iostream.OutStream logging.Formatter logging.NullHandler
    """.split()
)
_MUTABLE = (list, dict, set)
_ITERATORS: tuple[type, ...] = (type(iter([])), type(iter(())), type(iter(np.empty(0))), enumerate, zip)
_HOLDERS = (*_MUTABLE, tuple, frozenset, slice, *_ITERATORS)
_STREAMS = (io.BufferedRandom, io.BufferedWriter, io.BytesIO, io.FileIO, io.StringIO, io.TextIOWrapper)
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType, type(np.sum), type)
_METHODS = (types.MethodType, types.BuiltinMethodType)
_LAYOUT = ("len()", "dtype", "itemsize", "nbytes", "ndim", "shape", "size", "strides")
_HEAP_TYPE = 1 << 9
# It is quicker to take more values than this for opaque.
_MAX_VALUES = 4000


class Opaque:
    """Stands for a value that only the user's code can give."""


def paths_in(nodes: Iterable[ast.AST]) -> Iterator[Path]:
    """The longest ones that are read. An attribute such as `__class__` leads anywhere, and gives `()`."""
    for node in nodes:
        match node:
            case ast.Call(ast.Name("len"), [ast.Name(name)], []):
                yield from [("len",), (name, "len()")]
                continue
        if path := path_of(node):
            is_assigned = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
            if not is_assigned:
                yield () if any(name.startswith("__") for name in path[1:]) else path
            continue
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            yield (node.target.id,)
        if isinstance(node, ast.Import | ast.ImportFrom | ast.ClassDef) or (
            isinstance(node, ast.Attribute) and node.attr.startswith("__")
        ):
            yield ()
        yield from paths_in(ast.iter_child_nodes(node))


def path_of(node: ast.AST) -> Path | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (start := path_of(node.value)):
        return (*start, node.attr)
    return None


def follow(value: object, names: Path, owners: list[object]) -> tuple[object, Path]:
    """Reads attributes for as long as that runs no code. Gives the value, and the names that are left.

    It adds to `owners` the user's objects and modules that it goes through.
    """
    for at, name in enumerate(names):
        if type(value) is np.ndarray and name in _LAYOUT:
            return None, ()
        found = _stored_attribute(value, name)
        if found is MISSING:
            return value, names[at:]
        if not (type(value) is types.ModuleType and _names.is_fixed(value, "")):
            owners.append(value)
        value = found
    return value, ()


def _stored_attribute(value: Any, name: str) -> object:
    cls = type(value)
    if cls is types.ModuleType:
        return vars(value).get(name, MISSING)
    if _is_known(cls) or isinstance(value, type):
        return MISSING
    hooks = (cls.__getattribute__, cls.__setattr__)
    if not all(isinstance(hook, types.WrapperDescriptorType) for hook in hooks):
        return MISSING
    member = inspect.getattr_static(cls, name, None)
    if isinstance(member, types.MemberDescriptorType | types.FunctionType) or not hasattr(member, "__get__"):
        is_stored = inspect.getattr_static(value, name, MISSING) is not MISSING
        return getattr(value, name, MISSING) if is_stored and not hasattr(cls, "__getattr__") else MISSING
    return MISSING


def reached_from(values: Iterable[object]) -> list[Any] | None:
    """The arrays, lists, dicts and sets that code with only these values can reach, unless one is opaque."""
    found, pending, seen = list[Any](), list(values), dict[int, object]()
    while pending:
        value = pending.pop()
        if type(value) in _SCALARS or id(value) in seen:
            continue
        seen[id(value)] = value
        parts = _parts_of(value)
        if parts is None or len(seen) + len(parts) > _MAX_VALUES:
            return None
        pending += parts
        if type(value) in (np.ndarray, *_MUTABLE):
            found.append(value)
    return found


def _is_known(thing: Any) -> bool:
    """Whether a class or a function is from one of the packages whose code looks only at its arguments."""
    if isinstance(thing, types.FunctionType):
        module = None if thing.__closure__ else thing.__globals__.get("__name__")
    else:
        module = getattr(thing, "__module__", None)
    # A class that `exec` or `type` has made may claim any module.
    is_made = isinstance(thing, type) and thing.__flags__ & _HEAP_TYPE
    if is_made and getattr(sys.modules.get(module), thing.__name__, None) is not thing:  # type: ignore[arg-type]
        return False
    return _is_known_package(str(module).partition(".")[0])


@functools.cache
def _is_known_package(name: str) -> bool:
    if name not in _PACKAGES or name not in sys.modules:
        return False
    return name in ("scipy", "tqdm") or _names.is_fixed(sys.modules[name], "")


def _parts_of(value: Any) -> list[Any] | None:
    """What else using a value may use. An opaque one gives `None`."""
    cls = type(value)
    if cls in _HOLDERS:
        return None if cls in (list, tuple) and len(value) > _MAX_VALUES else gc.get_referents(value)
    if cls is np.ndarray or isinstance(value, np.dtype):
        return None if getattr(value, "dtype", value).hasobject else []
    if isinstance(value, np.generic):
        return [] if _is_known(cls) and cls is not np.void and cls is not np.record else None
    if f"{cls.__module__}.{cls.__qualname__}" in _PLAIN:
        return []
    if isinstance(value, _STREAMS):
        return _parts_of_stream(value)
    if isinstance(value, np.ufunc):
        return [] if any("O" not in loop for loop in value.types) else None
    owner = getattr(value, "__self__", None) if isinstance(value, _METHODS) else None
    if owner is not None and not isinstance(owner, types.ModuleType):
        return [owner, value.__func__] if cls is types.MethodType else [owner]
    if isinstance(value, _FUNCTIONS) or cls.__name__ == "cython_function_or_method":
        return _parts_of_function(value)
    if not _is_known(cls):
        return None
    if cls.__module__ == "logging":
        return _parts_of_logging(value)
    if isinstance(value, getattr(sys.modules.get("tqdm.std"), "tqdm", ())):
        stream = getattr(value, "fp", None)
        return [getattr(value, "iterable", None), getattr(stream, "_wrapped", stream)]
    return None


def _parts_of_stream(stream: Any) -> list[Any] | None:
    if not isinstance(stream.write, types.BuiltinMethodType):
        return None
    return [getattr(stream, "buffer", None), getattr(stream, "raw", None)]


def _parts_of_function(function: Any) -> list[Any] | None:
    if function is print:
        return [sys.stdout]
    if function is warnings.warn:
        is_usual = warnings.showwarning is getattr(warnings, "_showwarning_orig", None)
        return [sys.stderr] if is_usual else None
    if not _is_known(function) or any(function is getattr(builtins, name) for name in _REFLECTIVE):
        return None
    if function.__module__ == "logging":
        return [sys.modules["logging"].root] if function.__qualname__ == function.__name__ else []
    return [sys.stderr] if function.__module__.startswith("tqdm") else []


def _parts_of_logging(value: Any) -> list[Any] | None:
    logging = sys.modules["logging"]
    if isinstance(value, logging.Logger):
        parent = value.parent if value.propagate else None
        is_usual = logging.getLogRecordFactory() is logging.LogRecord
        return [*value.handlers, *value.filters, parent, logging.lastResort] if is_usual else None
    if isinstance(value, logging.StreamHandler):
        return [value.stream, value.formatter, *value.filters]
    return [value.logger, value.extra] if isinstance(value, logging.LoggerAdapter) else None
