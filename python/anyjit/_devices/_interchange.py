"""Sharing device memory with other libraries, by DLPack and by `__cuda_array_interface__`.

NumPy makes and takes the DLPack capsules, with their deleters, for arrays whose address is really a device's.
Such an array is never read. Only the capsule's device is changed, on the way.
"""

from __future__ import annotations

import ctypes
import weakref
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from anyjit import _core, _devices, _system
from anyjit.errors import DeviceError

if TYPE_CHECKING:
    from anyjit._device_arrays._array import Array, DeviceArray

# DLPack's kinds of device.
CPU, CUDA, CUDA_PINNED, OPENCL, EXTENSION, CUDA_MANAGED = 1, 2, 3, 4, 12, 13
# The flags of a versioned capsule.
_READ_ONLY, _IS_COPIED = 1, 2
# Both protocols' number for CUDA's default stream.
LEGACY_STREAM = 1

# The CUDA memory that has been lent or borrowed, by its address. All arrays over one allocation share one
# shadow, so that their overlap is seen.
_storages: weakref.WeakValueDictionary[int, _core.Storage] = weakref.WeakValueDictionary()
# What keeps each one's shadow alive.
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


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version_context_and_deleter", ctypes.c_uint64 * 3),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


def pointer_in(capsule: object) -> int:
    return int(_pointer_of(capsule, _name_of(capsule)))


def _versioned_in(capsule: object) -> _VersionedTensor | None:
    is_versioned = _name_of(capsule) == b"dltensor_versioned"
    return _VersionedTensor.from_address(pointer_in(capsule)) if is_versioned else None


def _tensor_in(capsule: object) -> _Tensor:
    versioned = _versioned_in(capsule)
    return versioned.tensor if versioned else _Tensor.from_address(pointer_in(capsule))


def dlpack_device(device: _devices.Device) -> tuple[int, int]:
    return {"cuda": CUDA, "opencl": OPENCL}.get(device.backend, EXTENSION), device.ordinal


def lend(array: DeviceArray) -> int:
    """The address of a CUDA array's first element, for another library."""
    if array._storage not in _shadows:
        _shadows[array._storage] = array._shadow
        _storages[array._storage.handle] = array._storage
    return array._storage.handle + array._offset if array.size else 0


def host_capsule(array: Array, max_version: Any, is_copy: bool) -> object:
    options = {} if max_version is None else {"max_version": max_version}
    capsule = array.__dlpack__(**options)
    if is_copy and (versioned := _versioned_in(capsule)):
        versioned.flags |= _IS_COPIED
    return capsule


def to_capsule(array: DeviceArray, max_version: Any, is_copy: bool) -> object:
    if dlpack_device(array.device)[0] == EXTENSION:
        raise BufferError(f"the memory of {array.device} cannot be shared; ask for the CPU, which copies")
    holder = SimpleNamespace(__array_interface__=array._shadow.__array_interface__, array=array)
    capsule = host_capsule(np.asarray(holder), max_version, is_copy)
    tensor = _tensor_in(capsule)
    tensor.device[:] = dlpack_device(array.device)
    if array.device.backend == "cuda":
        tensor.data, tensor.byte_offset = lend(array), 0
    else:
        tensor.data, tensor.byte_offset = array._storage.handle, array._offset
    return capsule


class _AsHostArray:
    """Shows NumPy a CUDA array's capsule as the host's, and notes whether the array may be written."""

    def __init__(self, array: Any) -> None:
        self.array, self.is_writable = array, False

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0

    def __dlpack__(self, *, max_version: Any = None, **_: object) -> Any:
        # After a `TypeError`, NumPy asks again with no version, as the protocol says.
        options = {} if max_version is None else {"max_version": max_version}
        capsule = self.array.__dlpack__(stream=LEGACY_STREAM, **options)
        _tensor_in(capsule).device[:] = CPU, 0
        if versioned := _versioned_in(capsule):
            self.is_writable = not versioned.flags & _READ_ONLY
        elif about := getattr(self.array, "__cuda_array_interface__", None):
            # An older capsule does not say, and JAX's arrays must never change.
            self.is_writable = not about["data"][1]
        return capsule


class ForeignArray(NamedTuple):
    """Another library's array in CUDA memory, and the object that keeps that memory alive."""

    pointer: int
    shape: tuple[int, ...]
    strides: Any
    dtype: np.dtype[Any]
    is_writable: bool
    owner: object


def from_capsule_of(array: Any) -> ForeignArray:
    if array.__dlpack_device__()[0] not in (CUDA, CUDA_MANAGED):
        raise BufferError("only CUDA memory can be shared; copy this array through the host")
    source = _AsHostArray(array)
    owner = np.from_dlpack(source)
    return ForeignArray(owner.ctypes.data, owner.shape, owner.strides, owner.dtype, source.is_writable, owner)


def from_interface_of(array: Any, about: dict[str, Any]) -> ForeignArray:
    if about.get("mask") is not None:
        raise TypeError("a masked array cannot be passed to a device")
    pointer, is_read_only = about["data"]
    shape, dtype = tuple(about["shape"]), np.dtype(about["typestr"])
    return ForeignArray(pointer, shape, about.get("strides"), dtype, not is_read_only, array)


def order_default_stream_after(array: Any, about: dict[str, Any]) -> bool:
    """Whether the default stream waits for the work on an array, given its `__cuda_array_interface__`."""
    if about.get("version", 0) >= 3:
        return about.get("stream") in (None, LEGACY_STREAM)
    if not hasattr(array, "__dlpack__"):
        return False
    # Older versions name no stream. This has the producer order ours after its own.
    array.__dlpack__(stream=LEGACY_STREAM)
    return True


def shadow_of(foreign: ForeignArray) -> tuple[Array, _core.Storage, _devices.Device]:
    device, storage = _storage_at(foreign.pointer)
    layout = {
        "version": 3,
        "shape": foreign.shape,
        "strides": foreign.strides and tuple(foreign.strides),
        "typestr": foreign.dtype.str,
        "data": (storage.start + foreign.pointer - storage.handle, not foreign.is_writable),
    }
    shadow = np.asarray(SimpleNamespace(__array_interface__=layout, memory=_shadows[storage]))
    low, high = np.lib.array_utils.byte_bounds(shadow)
    if low < storage.start or high > storage.start + storage.bytes:
        raise DeviceError("the array does not lie within one allocation on the device")
    storage.mark_lent()
    return shadow, storage, device


def untouched_memory(size: int) -> Array:
    if size < 1 << 20:
        return np.empty(size, np.uint8)
    # A device may have more memory than the host would promise.
    return np.frombuffer(_system.map_unreserved(size), np.uint8)


def _storage_at(pointer: int) -> tuple[_devices.Device, _core.Storage]:
    for device in _devices.started_devices("cuda"):
        if device.backend == "cuda" and (found := device._require_driver().allocation_at(pointer)):
            break
    else:
        raise DeviceError("the array's memory is on no CUDA device that anyjit has found")
    start, size = found
    if (storage := _storages.get(start)) is None:
        memory = untouched_memory(size)
        storage = _core.Storage(device._require_driver(), memory.ctypes.data, size, start)
        _shadows[storage] = memory
        # Another thread may have got here too.
        storage = _storages.setdefault(start, storage)
    return device, storage
