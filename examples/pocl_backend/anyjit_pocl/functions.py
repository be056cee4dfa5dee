"""What calls mean on PoCL's devices. Any that is not here means what it does on OpenCL's."""

import numpy as np
from anyjit.overlays import MethodTable, extern, opencl

table = MethodTable("pocl", parent=opencl)

# OpenCL's built-ins go by their mangled names.
_popcount = extern("_Z8popcountj", "uint32(uint32)")
_rotate = extern("_Z6rotatejj", "uint32(uint32, uint32)")


@table.device_override(np.bitwise_count)
def bitwise_count(x: np.uint32) -> np.uint8:
    """The annotation leaves the other dtypes to anyjit's own code."""
    return np.uint8(_popcount(x))


@table.device_function
def rotate_left(x: np.uint32, bits: int) -> np.uint32:
    """Rotates 32 bits. It exists only on this back end's devices."""
    return _rotate(x, np.uint32(bits & 31))
