"""Shows a function's code at each stage."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from anyjit._devices import _registry, current_overlay
from anyjit._store import toolchain_for
from anyjit.types import Form

if TYPE_CHECKING:
    from anyjit._calling._dispatcher import Dispatcher

_STAGES = ("ir", "llvm", "asm", "binary")


def _after_passes(passes: list[tuple[str, str]], stage: str) -> str:
    """The IR after each run of one pass, or of all. A compile starts again if a region has to move."""
    start = max(at for at, (name, _) in enumerate(passes) if name == "specialise")
    shown = [f"; after {name}\n{text}" for name, text in passes[start:] if stage in (name, "passes")]
    if not shown:
        names = ", ".join(dict.fromkeys(name for name, _ in passes))
        raise ValueError(f"the stages are {', '.join(_STAGES)}, passes, and the name of a pass: {names}")
    return "\n".join(shown)


def code_of(
    function: Dispatcher, forms: tuple[Form, ...], target: str, stage: str, row_lengths: tuple[int, ...] = ()
) -> Any:
    compiled_for = _registry.target_named(target, current_overlay())
    if compiled_for is None:
        raise ValueError(f"the targets are such as {', '.join(_registry.example_targets())}")
    passes, host, kernels = function._job(forms, compiled_for._replace(row_lengths=row_lengths)).stages()
    if stage not in _STAGES:
        return _after_passes(passes, stage)
    kernels = [text.replace("anyjit_kernel(", f"anyjit_kernel_{at}(") for at, text in enumerate(kernels)]
    if stage == "ir":
        return passes[-1][1]
    if compiled_for.language == "opencl-c":
        if stage == "llvm":
            raise ValueError("OpenCL C does not go through LLVM")
        return "\n".join(kernels).encode() if stage == "binary" else "\n".join(kernels)
    toolchain = toolchain_for(function._world)
    if target == "host":
        if stage == "binary":
            # One object has all the functions, though a call would not optimise the cold ones.
            return toolchain.host_code([text for text in host if text], True, stage)
        parts = zip(host, (True, False))
        return "\n".join(toolchain.host_code([text], is_hot, stage) for text, is_hot in parts if text)
    return toolchain.device_code(compiled_for.language, kernels, stage)
