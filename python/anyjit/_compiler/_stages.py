"""Shows a function's code at each stage."""

from typing import Any

from anyjit._compiler._targets import EXAMPLES, Target, is_name
from anyjit._devices import current_overlay
from anyjit._dispatcher import Dispatcher
from anyjit._store import toolchain_for
from anyjit.types import Form

_STAGES = ("ir", "llvm", "asm", "binary")


def code_of(function: Dispatcher, forms: tuple[Form, ...], target: str, stage: str) -> Any:
    if not is_name(target) or stage not in _STAGES:
        raise ValueError(
            f"the targets are such as {', '.join(EXAMPLES)}, and the stages are {', '.join(_STAGES)}"
        )
    passes, host, kernels = function._job(forms, Target(target, (), current_overlay())).stages()
    kernels = [text.replace("anyjit_kernel(", f"anyjit_kernel_{at}(") for at, text in enumerate(kernels)]
    if stage == "ir":
        return passes[-1][1]
    if target == "opencl-c":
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
    return toolchain.device_code(target, kernels, stage)
