"""Intel's GPUs, through Level Zero. Their SPIR-V has OpenCL's built-ins, so they share its table."""

import os
import sys

from anyjit import overlays
from anyjit.backends import Backend, Target, level_zero_drivers

_LOADER = "ze_loader.dll" if sys.platform == "win32" else "libze_loader.so.1"


def libraries() -> list[str]:
    chosen = os.environ.get("ANYJIT_LEVEL_ZERO_LIBRARY", _LOADER)
    return [chosen] if chosen else []


backend = Backend(
    interface=1,
    name="level_zero",
    table=overlays.opencl,
    targets=[Target("level_zero", "spirv", has_shuffles=True, is_gpu=True)],
    find_drivers=lambda: level_zero_drivers(libraries()),
    advice="For an Intel GPU, install Level Zero's loader (libze_loader) and Intel's compute runtime.",
)
