"""Pickling compiled functions: by name if another process can import them, or else with their source."""

from __future__ import annotations

import dis
import functools
import importlib
import importlib.util
import marshal
import operator
import pickle
import sys
import uuid
import weakref
from types import CellType, FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from anyjit._compiler import _source, _syntax
from anyjit._compiler._names import defaults_of, look_up
from anyjit._compiler._reads import History
from anyjit._compiler._world import World

if TYPE_CHECKING:
    from anyjit._calling._dispatcher import Dispatcher

# In the process that pickled it, a function comes back as itself if no change can tell it from a copy.
_originals: weakref.WeakValueDictionary[str, Dispatcher] = weakref.WeakValueDictionary()


@functools.lru_cache(128)
def _history_of(key: str) -> History:
    """A worker is sent the same function with each task, and must not compile it each time."""
    return History()


def is_importable(thing: Any) -> bool:
    name = getattr(thing, "__module__", None)
    by_value: set[str] = getattr(sys.modules.get("cloudpickle"), "list_registry_pickle_by_value", set)()
    if name in (None, "__main__", "__mp_main__") or any(f"{name}.".startswith(f"{own}.") for own in by_value):
        return False
    found: object = sys.modules.get(str(name))
    for part in thing.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is thing


def reduce_dispatcher(dispatcher: Dispatcher) -> str | tuple[Any, ...]:
    if is_importable(dispatcher):
        return dispatcher.__qualname__
    key = vars(dispatcher).setdefault("_pickle_key", uuid.uuid4().hex)
    function, packer = dispatcher.py_func, _Packer(dispatcher._world)
    shell = packer.shell(function, dispatcher._source)
    arguments = (key, shell, dispatcher._declared, dispatcher.targetoptions, type(dispatcher))
    reads = packer.reads(function, dispatcher)
    reads_only_modules = all(isinstance(look_up(function, name), ModuleType) for name in reads)
    is_stateless = reads_only_modules and not defaults_of(function)
    if (is_stateless or dispatcher._options.widens) and "_is_empty" not in vars(dispatcher):
        _originals[key] = dispatcher
    # What it reads comes as state, after the object exists, because that may include the function itself.
    return _make_dispatcher, arguments, (reads,), None, None, _fill_dispatcher


class _Recipe:
    """Unpickles as something else."""

    def __init__(self, *parts: object) -> None:
        self.parts = parts

    def __reduce__(self) -> tuple[Any, ...]:
        return self.parts


class _Packer:
    """Replaces the modules and undecorated helpers that a function reads with recipes for them."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._helpers: dict[FunctionType, _Recipe] = {}

    def shell(self, function: FunctionType, pinned: _source.Version | None = None) -> tuple[object, ...]:
        code = function.__code__
        return (
            importlib.util.MAGIC_NUMBER,
            marshal.dumps(code),
            _own_lines(_source.source_of(function, pinned), code.co_firstlineno),
            {name: getattr(function, name) for name in ("__module__", "__name__", "__qualname__", "__doc__")},
            self._pack(function.__defaults__, set()),
            self._pack(function.__kwdefaults__, set()),
        )

    def reads(self, function: FunctionType, owner: object) -> dict[str, object]:
        """Its globals and closure cells, as they are now unless Numba's rules have fixed them."""
        codes = list(_source.each_code(function.__code__))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} & function.__globals__.keys()
        attributes = {name for code in codes for name in code.co_names}
        values = {
            name: self._world.snapshot.get((id(owner), name), (None, look_up(function, name)))[1]
            for name in sorted(names | set(function.__code__.co_freevars))
        }
        return {
            name: self._pack(value, attributes)
            for name, value in values.items()
            if value is not World.MISSING
        }

    def _pack(self, value: Any, attributes: set[str]) -> object:
        if isinstance(value, ModuleType):
            return _Recipe(_import_all, (_submodules(value.__name__, attributes),))
        if type(value) in (tuple, list, dict):
            items = list(value.values() if type(value) is dict else value)
            packed = [self._pack(item, attributes) for item in items]
            # One that is sent as itself stays shared between the functions that read it.
            if all(map(operator.is_, packed, items)):
                return value
            return dict(zip(value, packed)) if type(value) is dict else type(value)(packed)
        if not isinstance(value, FunctionType) or is_importable(value):
            return value
        if value not in self._helpers:
            recipe = self._helpers[value] = _Recipe()
            state = (self.reads(value, value),)
            recipe.parts = (_make_function, self.shell(value), state, None, None, _fill_function)
        return self._helpers[value]


def _submodules(name: str, attributes: set[str]) -> list[str]:
    """The module, and those of its submodules that are loaded and may be meant by these attributes."""
    children = [child for part in sorted(attributes) if (child := f"{name}.{part}") in sys.modules]
    return [name, *(each for child in children for each in _submodules(child, attributes))]


def _own_lines(version: _source.Version, line: int) -> list[str]:
    """The top-level statement that holds this line, in its place, and nothing else of the file."""
    for statement in _syntax.parse(version.text).body:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
        if first <= line <= (statement.end_lineno or first):
            return ["\n"] * (first - 1) + version.lines[first - 1 : statement.end_lineno]
    return version.lines


def _import_all(names: list[str]) -> ModuleType:
    modules = [importlib.import_module(name) for name in names]
    return modules[0]


def _make_function(
    magic: bytes, marshalled: bytes, lines: list[str], names: dict[str, Any], defaults: Any, keywords: Any
) -> FunctionType:
    if magic != importlib.util.MAGIC_NUMBER:
        raise pickle.UnpicklingError(f"{names['__qualname__']} was pickled by another version of Python")
    code = marshal.loads(marshalled)
    cells = tuple(CellType() for _ in code.co_freevars)
    function = FunctionType(code, {"__name__": names["__module__"]}, None, defaults, cells)
    function.__kwdefaults__ = keywords
    for name, value in names.items():
        setattr(function, name, value)
    _source.carried[function] = _source.Version(code.co_filename, lines)
    return function


def _fill_function(function: FunctionType, state: tuple[dict[str, object]]) -> None:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    for name, value in state[0].items():
        if name in cells:
            cells[name].cell_contents = value
        else:
            function.__globals__[name] = value


def _make_dispatcher(
    key: str, shell: tuple[Any, ...], declared: Any, options: Any, cls: type[Dispatcher]
) -> Dispatcher:
    dispatcher = _originals.get(key)
    if dispatcher is None or vars(dispatcher).get("_pickle_key") != key:
        # Each copy has globals of its own, since tasks that were sent with different ones may run at once.
        dispatcher = cls(_make_function(*shell), declared, options)
        dispatcher._world.history = _history_of(key)
        vars(dispatcher).update(_pickle_key=key, _is_empty=True)
    return dispatcher


def _fill_dispatcher(dispatcher: Dispatcher, state: tuple[dict[str, object]]) -> None:
    if vars(dispatcher).get("_is_empty"):
        _fill_function(dispatcher.py_func, state)
        vars(dispatcher)["_is_empty"] = False
