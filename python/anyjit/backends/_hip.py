"""AMD's GPUs, through HIP's runtime."""

import os
import sys

from anyjit import overlays
from anyjit.backends import Backend, Target, hip_drivers

_NAMES = ("libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5")
# AMD's driver puts these in the system's own folder.
_NAMES_ON_WINDOWS = ("amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll")
# What the kernel's driver for AMD's GPUs makes, on Linux and under WSL.
_DEVICE_FILES = ("/dev/kfd", "/dev/dxg")


def libraries() -> list[str]:
    if (chosen := os.environ.get("ANYJIT_HIP_LIBRARY")) is not None:
        return [chosen] if chosen else []
    if sys.platform == "win32":
        return list(_NAMES_ON_WINDOWS)
    # The runtime brings a whole LLVM with it, so it is not loaded where it could find nothing.
    if not any(map(os.path.exists, _DEVICE_FILES)):
        return []
    rocm = os.path.join(os.environ.get("ROCM_PATH", "/opt/rocm"), "lib")
    return [*_NAMES, *(os.path.join(rocm, name) for name in _NAMES)]


backend = Backend(
    interface=1,
    name="hip",
    table=overlays.amdgpu,
    targets=[Target("amdgpu", "amdgpu", is_gpu=True)],
    find_drivers=lambda: hip_drivers(libraries()),
    advice="For an AMD GPU, install ROCm's HIP runtime (libamdhip64), and give a container /dev/kfd.",
)
