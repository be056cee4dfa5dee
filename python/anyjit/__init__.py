"""A JIT compiler for Python and NumPy: one function, on every core or on a GPU."""

import importlib
from typing import TYPE_CHECKING

from anyjit import _core, config, overlays, types
from anyjit._calling import _other_packages
from anyjit._calling._dispatcher import Dispatcher, njit
from anyjit._calling._jit import disable_jit, jit
from anyjit._calling._threads import get_num_threads, get_thread_id, prange, set_num_threads
from anyjit._devices import Device, DeviceContext, device_context, devices
from anyjit._store import _pickled_names, load_image
from anyjit.errors import *  # noqa: F403
from anyjit.errors import __all__ as _errors
from anyjit.types import *  # noqa: F403
from anyjit.types import __all__ as _types

if TYPE_CHECKING:
    from anyjit import backends, extending, gpu
    from anyjit._calling._cfunc import cfunc
    from anyjit._calling._generators import literal_unroll
    from anyjit._calling._kernels import Kernel, kernel
    from anyjit._calling._object_mode import objmode
    from anyjit._calling._typeof import from_dtype, typeof
    from anyjit._compiler._foreign import carray, farray
    from anyjit._device_arrays import DeviceArray, from_dlpack, to_device
    from anyjit._ufuncs._guvectorize import guvectorize
    from anyjit._ufuncs._stencil import stencil
    from anyjit._ufuncs._vectorize import vectorize
    from anyjit.compat import as_numba
    from anyjit.compat.everyday import literally, parallel_chunksize, pndindex, threading_layer
    from anyjit.experimental import jitclass

__version__ = _core.VERSION

_pickled_names.install()
_other_packages.install()

# Where each name is that is imported at its first use, which keeps `import anyjit` quick.
_LAZY = {
    "DeviceArray": "_device_arrays",
    "Kernel": "_calling._kernels",
    "as_numba": "compat",
    "carray": "_compiler._foreign",
    "farray": "_compiler._foreign",
    "cfunc": "_calling._cfunc",
    "from_dlpack": "_device_arrays",
    "kernel": "_calling._kernels",
    "to_device": "_device_arrays",
    "from_dtype": "_calling._typeof",
    "guvectorize": "_ufuncs._guvectorize",
    "jitclass": "experimental",
    "literal_unroll": "_calling._generators",
    "literally": "compat.everyday",
    "objmode": "_calling._object_mode",
    "parallel_chunksize": "compat.everyday",
    "pndindex": "compat.everyday",
    "stencil": "_ufuncs._stencil",
    "threading_layer": "compat.everyday",
    "typeof": "_calling._typeof",
    "vectorize": "_ufuncs._vectorize",
}

__all__ = [
    "Device",
    "DeviceArray",
    "DeviceContext",
    "Dispatcher",
    "Kernel",
    "as_numba",
    "backends",
    "carray",
    "cfunc",
    "config",
    "device_context",
    "devices",
    "disable_jit",
    "extending",
    "farray",
    "from_dlpack",
    "from_dtype",
    "get_num_threads",
    "get_thread_id",
    "gpu",
    "guvectorize",
    "jit",
    "jitclass",
    "kernel",
    "literal_unroll",
    "literally",
    "load_image",
    "njit",
    "objmode",
    "overlays",
    "parallel_chunksize",
    "pndindex",
    "prange",
    "set_num_threads",
    "stencil",
    "threading_layer",
    "to_device",
    "typeof",
    "types",
    "vectorize",
]
__all__ += _errors
__all__ += _types


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _LAZY:
            globals()[name] = getattr(importlib.import_module(f"anyjit.{_LAZY[name]}"), name)
            return globals()[name]
        if name in ("backends", "cuda", "experimental", "extending", "gpu", "testing", "typed"):
            return importlib.import_module(f"anyjit.{name}")
        if name in ("core", "np"):
            return importlib.import_module("anyjit.compat.layout").module(f"numba.{name}")
        raise AttributeError(f"module 'anyjit' has no attribute {name!r}")
