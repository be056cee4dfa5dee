"""Method tables, which give calls their meaning on each device, and the checks that go with them."""

from anyjit._compiler._externs import extern
from anyjit._compiler._options import option, register_option
from anyjit._compiler._tables import (
    MethodTable,
    amdgpu,
    base,
    cuda,
    device_function,
    device_override,
    gpu,
    host,
    host_kernel,
    opencl,
)
from anyjit._images._leaks import Leak, host_leaks
from anyjit.errors import DeviceOnlyError
from anyjit.overlays._checks import Shadowed, audit, check_consistent

__all__ = [
    "DeviceOnlyError",
    "Leak",
    "MethodTable",
    "Shadowed",
    "amdgpu",
    "audit",
    "base",
    "check_consistent",
    "cuda",
    "device_function",
    "device_override",
    "extern",
    "gpu",
    "host",
    "host_kernel",
    "host_leaks",
    "opencl",
    "option",
    "register_option",
]
