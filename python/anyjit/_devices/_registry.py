"""The back ends that are installed, and their targets. Nothing imports this until one of them is needed."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
import warnings
from importlib import metadata
from types import FrameType

from anyjit._compiler import _source, _targets
from anyjit._compiler._tables import MethodTable
from anyjit._devices._interface import LANGUAGES, Backend, Target
from anyjit.errors import BackendWarning

GROUP = "anyjit.backends"
# These are in `pyproject.toml` too. Here they have an order, and need no metadata to be installed.
# Of the back ends that reach one GPU, a selector takes the first.
BUILT_IN = {name: f"anyjit.backends._{name}:backend" for name in ("cuda", "hip", "level_zero", "opencl")}

# Why each back end that is broken is.
failures: dict[str, str] = {}
_warned: set[str] = set()


def failure_of(name: str, error: BaseException) -> str:
    return f"the back end {name} cannot be used: {type(error).__name__}: {error}"


def warn_of_failures() -> None:
    for name, message in list(failures.items()):
        if name not in _warned:
            _warned.add(name)
            warnings.warn(message, BackendWarning, stacklevel=_users_level())


def _users_level() -> int:
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith(_source.PACKAGE):
        level, frame = level + 1, frame.f_back
    return level


@functools.cache
def entry_points() -> dict[str, metadata.EntryPoint]:
    """Ours come first, so that installing a package never changes which device a selector picks."""
    found = {name: metadata.EntryPoint(name, value, GROUP) for name, value in BUILT_IN.items()}
    for point in sorted(_declared(), key=lambda point: (point.name, point.value)):
        if (first := found.setdefault(point.name, point)).value != point.value:
            clash = ImportError(f"{first.value} already has the name {point.name}")
            failures[point.value] = failure_of(point.value, clash)
    return found


def _declared() -> list[metadata.EntryPoint]:
    """What `metadata.entry_points` gives, but one package's damaged list does not hide the others'."""
    by_package: dict[str, metadata.EntryPoints] = {}
    for package in metadata.distributions():
        with contextlib.suppress(OSError, TypeError, ValueError):
            if points := package.entry_points.select(group=GROUP):
                by_package.setdefault(package.name, points)
    return [point for points in by_package.values() for point in points]


def backends() -> dict[str, Backend]:
    """Those that load. Each of the others costs one warning."""
    loaded = _load_all()
    warn_of_failures()
    return loaded


@functools.cache
def _load_all() -> dict[str, Backend]:
    loaded: dict[str, Backend] = {}
    for name, point in entry_points().items():
        try:
            loaded[name] = _load(point, list(loaded.values()))
        except (Exception, SystemExit) as error:
            failures[name] = failure_of(name, error)
    return loaded


def _load(point: metadata.EntryPoint, earlier: list[Backend]) -> Backend:
    backend = point.load()
    if not isinstance(backend, Backend):
        raise TypeError(f"{point.value} is not an anyjit.backends.Backend")
    if backend.name != point.name:
        raise ValueError(f"its entry point must have its own name, which is {backend.name}")
    owners = {target.name: other.name for other in earlier for target in other.targets}
    for target in backend.targets:
        if target.name in owners:
            raise ValueError(f"the back end {owners[target.name]} already has a target named {target.name}")
        owners[target.name] = backend.name
    return backend


def target_named(name: object, overlay: MethodTable | None = None) -> _targets.Target | None:
    """What code is compiled for under a name such as "spirv" or "cuda:sm_90", if there is such a target."""
    if name == "host":
        return _targets.Target(overlay=overlay)
    if not isinstance(name, str):
        return None
    own_name, colon, architecture = name.partition(":")
    for backend in backends().values():
        for target in backend.targets:
            pattern = LANGUAGES[target.language].architectures
            if (
                target.name == own_name
                and bool(colon) == bool(pattern)
                and re.fullmatch(pattern, architecture)
            ):
                return _targets.Target(
                    name,
                    overlay,
                    language=target.language + colon + architecture,
                    table=backend.table,
                    float64=target.has_float64,
                    rounds_float32=target.rounds_float32,
                    subnormals32=target.has_subnormals32,
                    atomics64=target.has_atomics64,
                    large_groups=target.has_large_groups,
                    shuffles=target.has_shuffles,
                    is_gpu=target.is_gpu,
                )
    return None


def full_name(target: Target, architecture: str) -> str:
    return f"{target.name}:{architecture}" if LANGUAGES[target.language].architectures else target.name


def example_targets() -> list[str]:
    targets = [target for backend in backends().values() for target in backend.targets]
    return ["host", *(full_name(target, LANGUAGES[target.language].example) for target in targets)]


def expanded(name: str) -> list[str]:
    """A back end's name stands for all its targets, since its devices may want any of them."""
    if name == "host" or target_named(name) or name not in backends():
        return [name]
    return [target.name for target in backends()[name].targets]
