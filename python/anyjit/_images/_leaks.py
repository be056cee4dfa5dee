"""Finds device-only symbols that host code reaches, without running compiled code or loading LLVM."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from anyjit._compiler import _objects, _reports
from anyjit._compiler._externs import Extern
from anyjit._compiler._reports import Trace
from anyjit._compiler._tables import MethodTable, SelfDefined, host, stack_of
from anyjit.errors import TypingError

if TYPE_CHECKING:
    from anyjit._images._discovery import Compiled
    from anyjit._images._roots import Root
    from anyjit.types import Form

# A symbol, and the calls that lead to it.
Found = tuple[str, Trace]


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


def host_leaks(
    module: ModuleType | str,
    follow_imports: bool = False,
    generic: bool = False,
    overlay: MethodTable | None = None,
) -> list[Leak]:
    """A leak for each function that an image would compile and that reaches a device-only symbol.

    It stays inside the module's package unless `follow_imports` is set. With `generic`, functions that
    have no signature are followed too, by the names that they mention. An `overlay` is laid over the host.
    """
    from anyjit._calling._kernels import Kernel
    from anyjit._compiler._lock import compiling
    from anyjit._images._discovery import compiled_things

    if not isinstance(overlay, MethodTable | None):
        raise TypeError(f"an overlay is a MethodTable, not {overlay!r}")
    module = importlib.import_module(module) if isinstance(module, str) else module
    package = None if follow_imports else _package_of(module.__name__)
    leaks = []
    for thing in compiled_things(module):
        # A kernel is device code, even where the host stands in for a device.
        if isinstance(thing, Kernel):
            continue
        with compiling:
            for symbol, trace in _reached(thing, generic, overlay):
                others = [step for step, _ in trace if _objects.plain_of(step) is not thing.py_func]
                if all(package in (None, _package_of(step.__module__)) for step in others):
                    leaks.append(_leak(thing, symbol, trace))
                    break
    return leaks


def leaking_overrides(package: str) -> list[Leak]:
    """Those of a package's overrides in the host's tables, which spoil any program that reaches them."""
    stack, leaks = stack_of(host), []
    entries = [entry for table in stack for each in list(table._entries.values()) for entry in each]
    for entry in entries:
        function = entry.implementation
        if entry.is_library or not _is_compiled_from_source(function):
            continue
        if _package_of(function.__module__) == package and (
            found := next(_by_name(function, stack, set()), None)
        ):
            leaks.append(_leak(function, *found))
    return leaks


def _package_of(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _leak(thing: Compiled, symbol: str, trace: Trace) -> Leak:
    # An inner function or a comprehension is a step of its own, under the name of the function around it.
    steps = [step for at, (step, _) in enumerate(trace) if at == 0 or step is not trace[at - 1][0]]
    name, path = _objects.name_of(thing), [*map(_objects.name_of, reversed(steps)), symbol]
    # A generator that it returns is not called from it.
    leak = Leak(name, symbol, tuple(path if path[0] == name else [name, *path]))
    leak.lines = tuple(_reports.located(f"in {step[0].__qualname__}", [step]) for step in reversed(trace))
    return leak


def _reached(thing: Compiled, generic: bool, overlay: MethodTable | None) -> list[Found]:
    """Specialises each signature as a build would. What cannot be specialised is followed by name."""
    from anyjit._compiler import _targets
    from anyjit._images import _roots

    found: list[Found] = []

    def specialise(root: Root) -> Form | None:
        try:
            with root.function._world.only_looking():
                function, target = root.function, _targets.Target(overlay=overlay)
                leaks, result = function._planned(lambda: function._job(root.forms, target).leaks())
        except TypingError:
            if root.is_required:
                raise
            return None
        found.extend(leaks)
        return result  # type: ignore[no-any-return]

    signatures = list(_roots.roots_of(thing).values())
    is_done = all(signatures) if signatures else not generic
    for roots in signatures:
        try:
            _roots.follow(roots, specialise)
        except (TypingError, _roots.Unbounded):
            is_done = False
    if not is_done:
        found += _by_name(getattr(thing, "_kernel", thing), stack_of(host, overlay), set())
    return found


def _by_name(function: Any, stack: tuple[MethodTable, ...], seen: set[int]) -> Iterator[Found]:
    from anyjit._images._mentions import mentions

    seen.add(id(function))
    for value, line in mentions(_objects.plain_of(function)):
        for callee in _meanings(value, stack):
            if isinstance(callee, Extern) and callee.device_only:
                yield callee.symbol, [(function, line)]
            elif id(callee) not in seen and _is_compiled_from_source(callee):
                for symbol, trace in _by_name(callee, stack, seen):
                    yield symbol, [*trace, (function, line)]


def _meanings(value: Any, stack: tuple[MethodTable, ...]) -> list[object]:
    """What a call of a value may run on the host."""
    found = []
    for table in stack:
        for entry in table.overrides_of(value):
            if not entry.is_library:
                # An entry that `extending.overload` made keeps the user's function in `choose`.
                found.append(getattr(entry.implementation, "choose", entry.implementation))
                if not (entry.coverage.is_narrowed or entry.generated or entry.receiver is not None):
                    return found
    return [*found, value._kernel if isinstance(value, SelfDefined) else value]  # type: ignore[attr-defined]


def _is_compiled_from_source(callee: object) -> bool:
    return _objects.kind_of(callee, _objects.name_of(callee))[0] == "function"
