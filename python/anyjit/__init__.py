"""A JIT compiler for Python and NumPy: one function, on every core or on a GPU."""

from anyjit import overlays, types
from anyjit._devices import Device, DeviceContext, device_context, devices
from anyjit._dispatcher import Dispatcher, jit, njit
from anyjit._store import load_image
from anyjit._threads import get_num_threads, prange, set_num_threads
from anyjit.errors import *  # noqa: F403
from anyjit.errors import __all__ as _errors
from anyjit.types import *  # noqa: F403
from anyjit.types import __all__ as _types

__version__ = "0.1.0"

__all__ = [
    "Device",
    "DeviceContext",
    "Dispatcher",
    "device_context",
    "devices",
    "get_num_threads",
    "jit",
    "load_image",
    "njit",
    "overlays",
    "prange",
    "set_num_threads",
    "types",
]
__all__ += _errors
__all__ += _types
