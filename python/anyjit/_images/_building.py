"""Building images."""

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from types import ModuleType

from anyjit import _core, _device_arrays, _store
from anyjit._calling import _refusals
from anyjit._calling._kernels import Kernel
from anyjit._compiler import _objects, _signatures
from anyjit._compiler._lock import compiling
from anyjit._compiler._tables import MethodTable
from anyjit._compiler._targets import Target
from anyjit._devices import _registry
from anyjit._images import _roots
from anyjit._images._discovery import Compiled, compiled_things
from anyjit._images._leaks import host_leaks
from anyjit._images._roots import Root
from anyjit.errors import ImageError, TypingError
from anyjit.types import Form

CPUS, DEFAULT_CPU, _ = _core.cpu_names()


def build_image(
    module: ModuleType,
    path: str | os.PathLike[str],
    targets: list[str],
    cpu: str,
    report: Callable[[str], None],
    overlays: Sequence[MethodTable] = (),
) -> None:
    """Compiles all that has a signature, for the host and these targets, with each overlay and with none."""
    names = dict.fromkeys(["host", *(name for target in targets for name in _registry.expanded(target))])
    known = list(map(_target_named, names))
    if cpu not in CPUS:
        raise ImageError(f"there is no CPU {cpu!r}; the choices are {', '.join(CPUS)}")
    for overlay in overlays:
        if not any(_applies(overlay, target, is_kernel=True) for target in known):
            raise ImageError(
                f"the overlay {overlay.name} applies to none of {', '.join(names)}; add a --target"
            )
    host_overlays: Sequence[MethodTable | None] = overlays or (None,)
    for each in host_overlays:
        if leaks := host_leaks(module, follow_imports=True, overlay=each):
            lines = ["device-only code would be compiled for the host:", *map(str, leaks)]
            raise ImageError("\n".join(lines))
    builder = _Builder(known, cpu, overlays, report)
    with compiling:
        builder.add_all(compiled_things(module))
    if not builder.image.functions():
        raise ImageError(f"{module.__name__} has nothing with a signature that can be compiled ahead of time")
    builder.image.write(os.fspath(path))


def _target_named(name: str) -> Target:
    if (target := _registry.target_named(name)) is None:
        examples = ", ".join(_registry.example_targets())
        raise ImageError(f"there is no target {name!r}; the targets are such as {examples}, and opencl")
    return target


def _applies(overlay: MethodTable, target: Target, is_kernel: bool) -> bool:
    target = target._replace(overlay=overlay)
    if is_kernel:
        target = target.for_kernel()
    return overlay in target.host_stack or (target.name != "host" and overlay in target.stack)


class _Builder:
    def __init__(
        self, targets: list[Target], cpu: str, overlays: Sequence[MethodTable], report: Callable[[str], None]
    ) -> None:
        self.image = _core.Image(_store.release(), None)
        self._targets, self._cpu, self._overlays, self._report = targets, cpu, overlays, report
        self._notes: set[str] = set()
        # The dtype and the rank of each `DeviceArray` that the functions so far take or give.
        self._residents: set[tuple[str, int]] = set()

    def add_all(self, things: list[Compiled]) -> None:
        work = []
        for thing in things:
            by_signature = _roots.roots_of(thing)
            if not by_signature:
                self._leave_out(thing, "it has no signature")
            for signature, roots in by_signature.items():
                if roots:
                    work += [(thing, signature, roots, target) for target in self._targets]
                else:
                    self._leave_out(thing, f"the code for {signature} depends on more than those types")
        for done, (thing, signature, roots, target) in enumerate(work, 1):
            self._report(f"[{done}/{len(work)}] {_objects.name_of(thing)} {signature} for {target.name}")
            self._add_signature(thing, roots, target)
        self._add_device_array_stores()

    def _leave_out(self, thing: Compiled, reason: str) -> None:
        note = f"left out: {_objects.name_of(thing)} (line {thing.py_func.__code__.co_firstlineno}): {reason}"
        if note not in self._notes:
            self._notes.add(note)
            self._report(note)

    def _add_signature(self, thing: Compiled, roots: list[Root], target: Target) -> None:
        is_kernel = isinstance(thing, Kernel)
        overlays = [overlay for overlay in self._overlays if _applies(overlay, target, is_kernel)]
        # A kernel may be for devices alone, and any code may need its overlay.
        may_be_absent = is_kernel and target.name == "host" and len(self._targets) > 1
        for overlay in [*overlays, None]:
            is_optional = may_be_absent or (overlay is None and bool(overlays))
            add = functools.partial(self._add_root, thing, target._replace(overlay=overlay), is_optional)
            try:
                _roots.follow(roots, add)
            except _roots.Unbounded as error:
                self._leave_out(thing, f"some of its steps, since {error}")

    def _add_root(self, thing: Compiled, target: Target, is_optional: bool, root: Root) -> Form | None:
        if root.is_host_only and target != Target():
            return None
        try:
            result = self._add(root, target)
            arrays = _roots.arrays_in(("tuple", root.forms))
            if arrays and target.name != "host":
                self._add(root, target.for_residents())
                self._residents |= arrays | _roots.arrays_in(result)
        except TypingError as refusal:
            if root.is_required and not is_optional:
                _refusals.finish(refusal)
                raise
            given = [repr(_signatures.type_of(form, root.function._world.objects)) for form in root.forms]
            cause = refusal.refusals[0].cause if refusal.refusals else refusal
            self._leave_out(thing, f"a call with ({', '.join(given)}) for {target.name}, since {cause}")
            return None
        return result

    def _add(self, root: Root, target: Target) -> Form:
        function, toolchain = root.function, _store.toolchain_for(root.function._world, self._cpu)

        def add(overlapping: bool) -> tuple[list[bool], Form]:
            return self.image.add(function._job(root.forms, target, overlapping), toolchain, self._cpu)

        written, result = function._planned(lambda: add(False))
        if len(written) > 1 and any(written):
            add(True)
        return result  # type: ignore[no-any-return]

    def _add_device_array_stores(self) -> None:
        """A `DeviceArray`'s slices are copied and assigned to by a compiled function of our own."""
        slices = {(dtype, rank) for dtype, highest in self._residents for rank in range(highest + 1)}
        for (dtype, rank), target in itertools.product(sorted(slices), self._targets[1:]):
            for source_rank in {0, rank}:
                forms = (("array", dtype, each, "C", True) for each in (rank, source_rank))
                root = Root(_device_arrays.compiled_store(), tuple(map(_signatures.as_strided, forms)))
                self._add(root, target.for_residents())
