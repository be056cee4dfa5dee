"""The test drivers in `drivers`, which are compiled against their vendors' own headers."""

import ctypes
import json
import os
import shutil
import subprocess
import types
from pathlib import Path

from anyjit.backends import _opencl
from hardware import require
from systems import only_on_linux

SOURCES = Path(__file__).parent / "drivers"


def _compile(name, folder, headers, *libraries):
    only_on_linux("the test driver")
    compiler = require(shutil.which("cc"), "a C compiler")
    for header, package in headers.items():
        require(Path("/usr/include", header).exists(), f"{header}, from {package},")
    library = folder / f"lib{name}.so"
    options = ["-shared", "-fPIC", "-Wall", "-Werror", "-Wl,--no-undefined", "-o", library]
    subprocess.run([compiler, *options, SOURCES / f"{name}.c", *libraries], check=True)
    return library


def build_level_zero(folder):
    only_on_linux("the test driver")
    intels = [path for path in _opencl.libraries() if path.endswith("libintelocl.so")]
    runtime = Path(require(intels, "Intel's OpenCL runtime")[0])
    headers = {"level_zero/ze_api.h": "libze-dev", "CL/cl_ext.h": "opencl-c-headers"}
    return _compile("level_zero", folder, headers, runtime, f"-Wl,-rpath,{runtime.parent}")


def build_hip(folder):
    # Later releases have moved the second header, and renamed the layout of properties that anyjit reads.
    headers = {"hip/hip_runtime_api.h": "libamdhip64-dev", "amd_comgr.h": "ROCm 5's libamd-comgr-dev"}
    return _compile("hip", folder, headers, "-lamd_comgr")


def hip_launches():
    """Those that the HIP test driver has had since this was last asked."""
    take = ctypes.CDLL(os.environ["ANYJIT_HIP_LIBRARY"]).hip_test_launches
    take.restype = ctypes.c_char_p
    return [types.SimpleNamespace(**json.loads(line)) for line in take().splitlines()]
