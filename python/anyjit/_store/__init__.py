"""Where programs come from: a loaded image, the cache, or the compiler."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from anyjit import _core, _system, config
from anyjit._compiler import _reports, _source
from anyjit.errors import ImageError, ImageWarning, TypingError

if TYPE_CHECKING:
    from anyjit._compiler._toolchain import Toolchain
    from anyjit._compiler._world import World

_DEFAULT_CACHE_MB = 512

_images: list[_core.Image] = []


@functools.cache
def release() -> bytes:
    """A hash of the compiler, its library, the platform and Python's version. No other's code is ever run."""
    library = os.path.join(_source.PACKAGE, "lib")
    llvm = os.path.join(_source.PACKAGE, "_compiler", "_llvm.py")
    return _core.release_digest([*sorted(_modules_in(library)), llvm])


def _modules_in(folder: str) -> Iterator[str]:
    for entry in os.scandir(folder):
        if entry.name.endswith(".py"):
            yield entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _modules_in(entry.path)


def cache_folder() -> str:
    if chosen := os.environ.get("ANYJIT_CACHE_DIR"):
        return chosen
    return os.path.join(config.CACHE_DIR or _system.user_cache_folder(), "anyjit")


def cache() -> _core.Cache:
    megabytes = os.environ.get("ANYJIT_CACHE_MB", "")
    limit = min(int(megabytes), 1 << 40) if megabytes.isdecimal() else _DEFAULT_CACHE_MB
    return _core.Cache(cache_folder(), limit << 20, release())


def load_image(path: str | os.PathLike[str]) -> list[str]:
    """Makes calls use the code in an image that `anyjit build` wrote. Gives the names of its functions."""
    image = _core.Image(release(), os.fspath(path))
    _images.insert(0, image)
    return [name for name in dict.fromkeys(image.functions()) if not name.startswith("anyjit.")]


def has_llvm() -> bool:
    try:
        import llvmlite  # noqa: F401
    except ImportError:
        return False
    return True


def toolchain_for(world: World, cpu: str = "native") -> Toolchain:
    if not has_llvm():
        raise ImageError("compiling needs llvmlite, which is not installed")
    from anyjit._compiler._toolchain import Toolchain

    return Toolchain(world, cpu)


def obtain(function: object, job: _core.Job, uses_cache: bool, world: World) -> _core.Program:
    """The job's program, from the first of the three that has it."""
    stale = None
    for image in _images:
        program, unfit = job.find_in_image(image)
        if program is not None:
            return program
        stale = stale or unfit
    name = world.identify(function).name
    if stale is not None and not world.planner.is_outdated:
        # The entry may fit once objects and globals are passed as the code needs, which this finds out.
        with contextlib.suppress(TypingError):
            job.remarks()
    if stale is not None and not world.planner.is_outdated:
        message = f"the image's entry for {name} does not fit {stale}"
        if not has_llvm():
            raise ImageError(f"{message}, and llvmlite is not installed; build the image again")
        _reports.warn(ImageWarning, f"{message}, so it is compiled anew", [(function, 0)])
    store = cache() if uses_cache else None
    if store is not None and (program := job.find_in_cache(store)) is not None:
        return program
    if not has_llvm():
        raise ImageError(
            f"no loaded image has {name} for these arguments and this device, and llvmlite is not installed"
        )
    return job.compile(toolchain_for(world), store)
