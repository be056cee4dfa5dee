"""Building images."""

import itertools
import os
from collections.abc import Callable
from types import ModuleType

from anyjit import _core, _store
from anyjit._compiler import _signatures
from anyjit._compiler._lock import compiling
from anyjit._compiler._targets import EXAMPLES, Target, is_name
from anyjit.errors import ImageError
from anyjit.overlays._leaks import compiled_functions, host_leaks

DEFAULT_CPU = "x86-64-v3"
CPUS = ("x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "native")
# A back end's name stands for all the languages that its drivers may want.
_GROUPS = {"opencl": ["spirv", "opencl-c"]}


def build_image(
    module: ModuleType,
    path: str | os.PathLike[str],
    targets: list[str],
    cpu: str,
    report: Callable[[str], None],
) -> None:
    """Compiles each function that has a signature, for the host and for these targets."""
    targets = list(
        dict.fromkeys(["host", *(name for target in targets for name in _GROUPS.get(target, [target]))])
    )
    if unknown := [target for target in targets if not is_name(target)]:
        raise ImageError(
            f"there is no target {min(unknown)!r}; the targets are such as {', '.join([*EXAMPLES, *_GROUPS])}"
        )
    if cpu not in CPUS:
        raise ImageError(f"there is no CPU {cpu!r}; the choices are {', '.join(CPUS)}")
    if leaks := host_leaks(module, follow_imports=True):
        raise ImageError("\n".join(["device-only code would be compiled for the host:", *map(str, leaks)]))
    functions = [function for function in compiled_functions(module) if function._declared]
    if not functions:
        raise ImageError(f"{module.__name__} has no njit function with a signature")
    work = [
        (function, each, target)
        for function in functions
        for each in function._declared
        for target in targets
    ]
    image = _core.Image(_store.release(), None)
    for done, (function, signature, target) in enumerate(work, 1):
        report(f"[{done}/{len(work)}] {function.__module__}.{function.__qualname__} {signature} for {target}")
        with compiling:
            toolchain = _store.toolchain_for(function._world, cpu)
            kinds = [Target(target)] + [Target(target).for_residents()] * (target != "host")
            for forms, kind in itertools.product(_signatures.variants(signature), kinds):
                written = image.add(function._job(forms, kind), toolchain, cpu)
                if len(written) > 1 and any(written):
                    image.add(function._job(forms, kind, overlapping=True), toolchain, cpu)
    image.write(os.fspath(path))
