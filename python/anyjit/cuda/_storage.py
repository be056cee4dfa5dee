"""The array inside a `DeviceNDArray`: a `DeviceArray`, or on the host a NumPy array that stands for one.

Here a `DeviceArray` may have any dtype. What compiled code cannot copy, such as a record, is moved as bytes.
"""

from typing import Any

import numpy as np

from anyjit import _device_arrays
from anyjit._compiler import _records
from anyjit._device_arrays import DeviceArray
from anyjit.cuda._runtime import current_device

Array = np.ndarray[Any, Any]
Stored = DeviceArray | Array


def layout_of(array: Stored) -> Array:
    """An array with the same shape, strides and dtype, whose elements must not be touched."""
    return array._shadow if isinstance(array, DeviceArray) else array


def view_of(array: Stored, layout: Array) -> Stored:
    """What a view of its layout stands for."""
    return array._view(layout) if isinstance(array, DeviceArray) else layout


def _has_numbers(array: Stored) -> bool:
    layout = layout_of(array)
    return layout.dtype.kind in "biufc" and layout.dtype.char not in "egG" and layout.flags.aligned


def _bytes_of(array: Stored) -> Stored:
    return view_of(array, layout_of(array)[..., None].view(np.uint8))


def allocate(shape: tuple[int, ...], dtype: np.dtype[Any], strides: tuple[int, ...]) -> Stored:
    if dtype.hasobject:
        raise TypeError(f"a device array cannot hold {dtype}")
    if len(strides) != len(shape) or min(strides, default=0) < 0:
        raise ValueError(f"a device array of shape {shape} cannot have the strides {strides}")
    last = sum((extent - 1) * stride for extent, stride in zip(shape, strides))
    size, device = 0 if 0 in shape else last + dtype.itemsize, current_device()
    memory: Stored = np.empty(size, np.uint8)
    if device.backend != "host":
        memory = _device_arrays.empty((size,), np.uint8, "C", device)
    return view_of(memory, np.ndarray(shape, dtype, layout_of(memory), strides=strides))


def upload(plain: Array) -> Stored:
    """A contiguous copy, in Fortran's order only if the array is."""
    plain = np.asarray(plain, plain.dtype.newbyteorder("="), order="F" if plain.flags.fnc else "C")
    made = allocate(plain.shape, plain.dtype, plain.strides)
    if isinstance(made, DeviceArray):
        made._storage.upload(0, plain.ravel("K").view(np.uint8))
    else:
        made[...] = plain
    return made


def download(array: Stored) -> Array:
    if not isinstance(array, DeviceArray):
        return array.copy("A")
    if _has_numbers(array) or layout_of(array).flags.forc:
        return array.to_host()
    return download(_bytes_of(array)).view(array.dtype)[..., 0]  # type: ignore[no-any-return]


def store(target: Stored, value: Any) -> None:
    """`target[...] = value`"""
    is_there = isinstance(value, DeviceArray)
    if isinstance(target, DeviceArray) and _has_numbers(target) and (not is_there or _has_numbers(value)):
        target[...] = value
        return
    plain = np.empty(target.shape, target.dtype)
    plain[...] = download(value) if is_there else value
    _bytes_of(target)[...] = _bytes_of(plain)


def for_kernel(array: Stored) -> object:
    """Records on a device are taken apart as the dispatcher does NumPy's."""
    if not isinstance(array, DeviceArray) or not array.dtype.names:
        return array
    _, (raw, layout) = _records.take_apart(array._shadow)
    return _records.Records(array._view(raw), layout)  # type: ignore[arg-type]
