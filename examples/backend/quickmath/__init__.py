"""An example back end: OpenCL's fast, approximate maths, as a table to lay over any OpenCL device.

It uses nothing but `anyjit.overlays`.
"""

import numpy as np
from anyjit import njit, prange
from anyjit.overlays import MethodTable, extern, opencl, option, register_option

table = MethodTable("quickmath", parent=opencl)

# `parallel={"quickmath_steps": n}` asks for n steps of Newton's method after the approximation.
register_option("quickmath_steps", 0)

_native_rsqrt = extern("_Z12native_rsqrtf", "float32(float32)")


@table.device_function
def rsqrt(x):
    """About `1 / sqrt(x)`, for a positive `x`."""
    x = np.float32(x)
    estimate = _native_rsqrt(x)
    for _ in range(option("quickmath_steps")):
        estimate *= 1.5 - 0.5 * x * estimate * estimate
    return estimate


@table.device_override(np.sqrt, consistent=False)
def sqrt(x: np.float32):
    return x * rsqrt(x) if x > 0 else x


@njit("void(float32[:, ::1])", parallel={"quickmath_steps": 1})
def normalise(vectors):
    """Scales each row to length 1. It runs only under `device_context(..., overlay=quickmath.table)`."""
    for i in prange(vectors.shape[0]):
        vectors[i] *= rsqrt((vectors[i] ** 2).sum())
