"""Any vendor's OpenCL, through SPIR-V where a driver takes it, and otherwise through OpenCL C."""

import os
import sys

from anyjit import overlays
from anyjit.backends import Backend, Target, opencl_drivers

_LOADERS = {
    "linux": "libOpenCL.so.1",
    "darwin": "/System/Library/Frameworks/OpenCL.framework/OpenCL",
    "win32": "OpenCL.dll",
}

# pip puts Intel's runtime under the environment's root, where no loader looks.
if sys.platform == "win32":
    _UP_TO_ROOT, _INTELS_RUNTIME = r"..\..", r"Library\bin\intelocl64.dll"
else:
    _UP_TO_ROOT, _INTELS_RUNTIME = "../../..", "lib/libintelocl.so"


def libraries() -> list[str]:
    if (listed := os.environ.get("ANYJIT_OPENCL_LIBRARIES")) is not None:
        return list(filter(None, listed.split(os.pathsep)))
    roots = [
        sys.prefix,
        *(os.path.join(entry, _UP_TO_ROOT) for entry in sys.path if entry.endswith("-packages")),
    ]
    bundled = [path for root in roots if os.path.exists(path := os.path.join(root, _INTELS_RUNTIME))]
    return [*bundled[:1], _LOADERS[sys.platform]]


backend = Backend(
    interface=1,
    name="opencl",
    table=overlays.opencl,
    targets=[Target("spirv", "spirv", has_shuffles=True), Target("opencl-c", "opencl-c")],
    find_drivers=lambda: opencl_drivers(libraries()),
    advice="Any GPU can use its vendor's OpenCL driver. "
    "For OpenCL on an x86-64 CPU, `pip install intel-opencl-rt intel-cmplr-lib-rt`.",
)
