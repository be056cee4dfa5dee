"""Arrays that stay on a device between calls, and compute there."""

import warnings

from anyjit._device_arrays import _namespace
from anyjit._device_arrays._array import (
    DeviceArray,
    adopt,
    compiled_store,
    empty,
    from_dlpack,
    is_basic,
    to_device,
)

__all__ = ["DeviceArray", "adopt", "compiled_store", "empty", "from_dlpack", "is_basic", "to_device"]

DeviceArray._namespace = _namespace

# NumPy would swap views of rows, and so lose some. Its warning beforehand is the only way to stop it.
warnings.filterwarnings("error", "you are shuffling a 'DeviceArray' object")
