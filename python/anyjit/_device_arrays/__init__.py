"""Arrays that stay on a device between calls, and compute there."""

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
