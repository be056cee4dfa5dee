"""The interface through which a package adds a back end: a name for selectors, a table, targets and drivers.

The package names a `Backend` in the entry point group `anyjit.backends`. Importing it must start no driver.
The modules beside this one are the built-in back ends, which use only public names.
"""

import os
from collections.abc import Sequence

from anyjit import _core
from anyjit._devices import _registry
from anyjit._devices._interface import (
    INTERFACE_VERSION,
    Backend,
    Description,
    Driver,
    Groups,
    NativeDriver,
    Target,
)

__all__ = [
    "INTERFACE_VERSION",
    "Backend",
    "Description",
    "Driver",
    "Groups",
    "NativeDriver",
    "Target",
    "cuda_drivers",
    "hip_drivers",
    "installed",
    "level_zero_drivers",
    "opencl_drivers",
]

_Libraries = Sequence[str | os.PathLike[str]]


def installed() -> dict[str, Backend]:
    """The back ends that load, by name, in the order that selectors try them. It starts no driver."""
    return dict(_registry.backends())


def cuda_drivers() -> list[NativeDriver]:
    """anyjit's own driver for each device of NVIDIA's `libcuda`."""
    return _core.find_cuda()


def hip_drivers(libraries: _Libraries) -> list[NativeDriver]:
    """anyjit's own driver for each device of the first of these HIP runtimes that opens."""
    return _core.find_hip(libraries)


def level_zero_drivers(libraries: _Libraries) -> list[NativeDriver]:
    """anyjit's own driver for each GPU of the first of these Level Zero loaders that opens."""
    return _core.find_level_zero(libraries)


def opencl_drivers(libraries: _Libraries, as_gpus: bool = False) -> list[NativeDriver]:
    """anyjit's own driver for each device of these OpenCL libraries. `as_gpus` calls each a GPU."""
    return _core.find_opencl(libraries, as_gpus)
