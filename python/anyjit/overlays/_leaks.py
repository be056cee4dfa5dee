"""Finds device-only symbols that host code reaches, without running compiled code or loading LLVM."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from anyjit import _core
from anyjit._compiler import _objects, _reports, _signatures, _source, _targets
from anyjit._compiler._reports import Trace
from anyjit.errors import TypingError
from anyjit.overlays._externs import Extern
from anyjit.overlays._tables import HOST_STACK

if TYPE_CHECKING:
    from anyjit._dispatcher import Dispatcher


class _Fields(NamedTuple):
    function: str
    symbol: str
    path: tuple[str, ...]


class Leak(_Fields):
    """A function whose host code reaches a device-only symbol, and the names on the way down to it."""

    lines: tuple[str, ...] = ()

    def __str__(self) -> str:
        steps = "".join(f"\n  {line}" for line in "\n".join(self.lines).splitlines())
        return f"{self.function} reaches {self.symbol} on the host: {' -> '.join(self.path)}{steps}"


def host_leaks(module: ModuleType | str, follow_imports: bool = False, generic: bool = False) -> list[Leak]:
    """A leak for each function that an image would compile and that reaches a device-only symbol.

    It stays inside the module's package unless `follow_imports` is set. With `generic`, functions that
    have no signature are followed too, by the names that they mention.
    """
    from anyjit._compiler._lock import compiling

    module = importlib.import_module(module) if isinstance(module, str) else module
    package = None if follow_imports else _package_of(module.__name__)
    leaks = []
    for function in compiled_functions(module):
        with compiling:
            found = _by_type(function) if function._declared else _by_name(function, set()) if generic else ()
            for symbol, trace in found:
                if all(package in (None, _package_of(step.__module__)) for step, _ in trace):
                    leaks.append(_leak(function, symbol, trace))
                    break
    return leaks


def _package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _leak(function: Dispatcher, symbol: str, trace: Trace) -> Leak:
    # An inner function or a comprehension is a step of its own, under the name of the function around it.
    steps = [step for at, (step, _) in enumerate(trace) if at == 0 or step is not trace[at - 1][0]]
    leak = Leak(_objects.name_of(function), symbol, (*map(_objects.name_of, reversed(steps)), symbol))
    leak.lines = tuple(_reports.located(f"in {step[0].__qualname__}", [step]) for step in reversed(trace))
    return leak


def compiled_functions(module: ModuleType) -> list[Dispatcher]:
    """The `njit` functions that are defined in a module and its submodules, and in their classes."""
    found: dict[int, Any] = {}

    def search(namespace: object) -> None:
        for name, value in list(vars(namespace).items()):
            value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
            if isinstance(value, _core.Dispatcher | type) and id(value) not in found:
                owner = value.__module__ or ""
                # What another package's factory has made has no other home than this.
                is_own = f"{owner}.".startswith(f"{module.__name__}.") or "<locals>" in value.__qualname__  # type: ignore[union-attr]
                if is_own and not name.startswith("__"):
                    found[id(value)] = value
                    if isinstance(value, type):
                        search(value)

    for each in _modules(module):
        search(each)
    return [value for value in found.values() if not isinstance(value, type)]


def _modules(module: ModuleType) -> Iterator[ModuleType]:
    import pkgutil

    yield module
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if found.name != "__main__":
            yield from _modules(importlib.import_module(f"{module.__name__}.{found.name}"))


def _by_type(function: Dispatcher) -> Iterator[tuple[str, Trace]]:
    """Specialises each signature as a build would. What cannot be specialised is followed by name."""
    frozen = dict(function._world.snapshot)
    try:
        for signature in function._declared:
            for forms in _signatures.variants(signature):
                yield from function._job(forms, _targets.HOST).leaks()
    except TypingError:
        yield from _by_name(function, set())
    finally:
        # A check is no compile, so it must not fix the values of globals.
        function._world.snapshot = frozen


def _by_name(function: Any, seen: set[int]) -> Iterator[tuple[str, Trace]]:
    seen.add(id(function))
    for value, line in _mentions(getattr(function, "py_func", function)):
        overrides = [
            entry for table in HOST_STACK for entry in table.overrides_of(value) if not entry.is_library
        ]
        is_replaced = any(not entry.coverage.is_narrowed and not entry.generated for entry in overrides)
        for callee in [*(entry.implementation for entry in overrides), *[value] * (not is_replaced)]:
            if isinstance(callee, Extern) and callee.device_only:
                yield callee.symbol, [(function, line)]
            elif (
                id(callee) not in seen and _objects.kind_of(callee, _objects.name_of(callee))[0] == "function"
            ):
                for symbol, trace in _by_name(callee, seen):
                    yield symbol, [*trace, (function, line)]


def _mentions(function: FunctionType) -> Iterator[tuple[object, int]]:
    """The values of the dotted names and the defaults that a function mentions, each with its line."""
    import dis

    from anyjit._compiler._world import look_up

    yield from (
        (value, 0) for value in [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    )
    for code in _source.each_code(function.__code__):
        value: object = None
        for instruction in dis.get_instructions(code):
            name = instruction.argval
            if instruction.opname == "LOAD_GLOBAL" or (
                instruction.opname == "LOAD_DEREF" and name in function.__code__.co_freevars
            ):
                value = look_up(function, name)
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and value is not None:
                value = getattr(value, name, None)
            elif instruction.opname != "EXTENDED_ARG":
                value = None
            line = (instruction.positions and instruction.positions.lineno) or code.co_firstlineno
            items = (
                value
                if isinstance(value, tuple | list)
                else value.values()
                if isinstance(value, dict)
                else [value]
            )
            yield from (
                (getattr(item, "__func__", item), line - function.__code__.co_firstlineno)
                for item in items
                if callable(item)
            )
