"""An example of a whole back end: PoCL's devices through PyOpenCL, under the selector "pocl".

anyjit imports this module whenever it looks for devices, so PyOpenCL is imported only later.
"""

from anyjit.backends import Backend, Driver, Target

from anyjit_pocl.functions import rotate_left, table

__all__ = ["backend", "rotate_left", "table"]


def find_drivers() -> list[Driver]:
    from anyjit_pocl.driver import PoclDriver, pocl_devices

    return [PoclDriver(device) for device in pocl_devices()]


backend = Backend(
    interface=1,
    name="pocl",
    table=table,
    targets=[Target("pocl", "opencl-c")],
    find_drivers=find_drivers,
    advice="For the pocl back end, install PoCL (Debian's pocl-opencl-icd).",
)
