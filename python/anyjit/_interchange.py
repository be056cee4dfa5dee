"""Sharing device memory with other libraries, by DLPack and by `__cuda_array_interface__`.

NumPy makes and takes the DLPack capsules, with their deleters, for arrays whose address is really a device's.
Such an array is never read. Only the capsule's device is changed, on the way.
"""

from __future__ import annotations

import ctypes
import weakref
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from anyjit import _core, _devices
from anyjit.errors import DeviceError

if TYPE_CHECKING:
    from anyjit._device_arrays import Array, DeviceArray

# DLPack's kinds of device.
CPU, CUDA, OPENCL, CUDA_MANAGED = 1, 2, 4, 13
# Both protocols' number for CUDA's default stream.
LEGACY_STREAM = 1

# Views of one allocation share one shadow, so that their overlap is seen. Each lasts as long as its storage.
_storages: weakref.WeakValueDictionary[tuple[int, int], _core.Storage] = weakref.WeakValueDictionary()
_shadows: weakref.WeakKeyDictionary[_core.Storage, Array] = weakref.WeakKeyDictionary()

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank_dtype_shape_and_strides", ctypes.c_uint64 * 3),
        ("byte_offset", ctypes.c_uint64),
    )


def pointer_in(capsule: object) -> int:
    return int(_pointer_of(capsule, _name_of(capsule)))


def _tensor_in(capsule: object) -> _Tensor:
    # A versioned one has its version, context, deleter and flags first.
    header = 32 if _name_of(capsule) == b"dltensor_versioned" else 0
    return _Tensor.from_address(pointer_in(capsule) + header)


def dlpack_device(device: _devices.Device) -> tuple[int, int]:
    return (CUDA if device.backend == "cuda" else OPENCL), device._ordinal


def to_capsule(array: DeviceArray, max_version: Any) -> object:
    holder = SimpleNamespace(__array_interface__=array._shadow.__array_interface__, array=array)
    options = {} if max_version is None else {"max_version": max_version}
    capsule = np.asarray(holder).__dlpack__(**options)
    tensor, handle = _tensor_in(capsule), array._storage.handle
    tensor.device[:] = dlpack_device(array.device)
    is_pointer = array.device.backend == "cuda"
    tensor.data, tensor.byte_offset = (handle + array._offset, 0) if is_pointer else (handle, array._offset)
    return capsule


def from_capsule_of(array: Any) -> DeviceArray:
    if array.__dlpack_device__()[0] not in (CUDA, CUDA_MANAGED):
        raise BufferError("only CUDA memory can be shared; copy this array through the host")
    capsule = array.__dlpack__(stream=LEGACY_STREAM)
    _tensor_in(capsule).device[:] = CPU, 0
    source = SimpleNamespace(__dlpack__=lambda **_: capsule, __dlpack_device__=lambda: (CPU, 0))
    owner = np.from_dlpack(source)
    return _borrow(owner.ctypes.data, owner.shape, owner.strides, owner.dtype, True, owner)


def adopt(array: Any) -> DeviceArray:
    """An object with `__cuda_array_interface__`, as a `DeviceArray` over the same memory."""
    about = array.__cuda_array_interface__
    if about.get("mask") is not None:
        raise TypeError("a masked array cannot be passed to a device")
    pointer, is_read_only = about["data"]
    made = _borrow(
        pointer,
        tuple(about["shape"]),
        about.get("strides"),
        np.dtype(about["typestr"]),
        not is_read_only,
        array,
    )
    if about.get("stream") not in (None, LEGACY_STREAM):
        made.device._require_driver().wait(for_others=True)
    return made


def _borrow(
    pointer: int, shape: tuple[int, ...], strides: Any, dtype: Any, is_writable: bool, owner: object
) -> DeviceArray:
    from anyjit._device_arrays import DeviceArray, to_device, untouched_memory

    if 0 in shape:
        return to_device(np.empty(shape, dtype), "cuda")
    for device in _devices.devices():
        if device.backend == "cuda" and (found := device._require_driver().allocation_at(pointer)):
            break
    else:
        raise DeviceError("the array's memory is on no CUDA device that anyjit has found")
    start, size = found
    if (storage := _storages.get(found)) is None:
        memory = untouched_memory(size)
        storage = _storages[found] = _core.Storage(device._require_driver(), memory.ctypes.data, size, start)
        _shadows[storage] = memory
    try:
        shadow = np.ndarray(shape, dtype, _shadows[storage], pointer - start, strides)
    except (TypeError, ValueError):
        raise DeviceError("the array does not lie within one allocation on the device") from None
    shadow.flags.writeable = is_writable
    return DeviceArray._of(shadow, storage, device, owner)
