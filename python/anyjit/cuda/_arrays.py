"""Numba's device arrays, and the functions that make them."""

from __future__ import annotations

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from anyjit import _device_arrays, types
from anyjit._calling._typeof import from_dtype
from anyjit._compiler import _records
from anyjit._device_arrays import DeviceArray
from anyjit.cuda import _storage
from anyjit.cuda._storage import Array, Stored


class DeviceNDArray:
    """`array` is a `DeviceArray`, or where the kernels run on the host, a NumPy array that stands for one."""

    def __init__(self, shape: Any, strides: Any, dtype: Any, stream: object = 0) -> None:
        """An array that is not initialised."""
        self.array = _storage.allocate(_as_tuple(shape), np.dtype(dtype), _as_tuple(strides))
        self.stream = stream

    @staticmethod
    def _of(array: Stored, stream: object = 0) -> DeviceNDArray:
        made = object.__new__(DeviceRecord if array.ndim == 0 and array.dtype.names else DeviceNDArray)
        made.array, made.stream = array, stream
        return made

    shape = property(lambda self: self.array.shape)
    strides = property(lambda self: self.array.strides)
    dtype = property(lambda self: self.array.dtype)
    ndim = property(lambda self: self.array.ndim)
    size = property(lambda self: self.array.size)
    nbytes = alloc_size = property(lambda self: self.array.nbytes)
    flags = property(
        lambda self: {name: self._layout.flags[name] for name in ("C_CONTIGUOUS", "F_CONTIGUOUS")}
    )
    T = property(lambda self: self.transpose())
    __cuda_array_interface__ = property(lambda self: self.array.__cuda_array_interface__)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.dtype}, shape {self.shape}>"

    def __len__(self) -> int:
        return len(self.array)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a device array cannot be seen from the host without a copy")
        return np.asarray(self.copy_to_host(), dtype)

    def __getitem__(self, index: Any) -> Any:
        view = self._view_at(index)
        if view is None:
            return self._of(self.array[_unwrapped(index)], self.stream)
        is_one_number = view.ndim == 0 and not view.dtype.names and index is not ...
        return _storage.download(view)[()] if is_one_number else self._of(view, self.stream)

    def __setitem__(self, index: Any, value: Any) -> None:
        view = self._view_at(index)
        if view is None:
            self.array[_unwrapped(index)] = _unwrapped(value)
        else:
            _storage.store(view, _unwrapped(value))

    def getitem(self, index: Any, stream: object = 0) -> Any:
        return self[index]

    def setitem(self, index: Any, value: Any, stream: object = 0) -> None:
        self[index] = value

    def _view_at(self, index: Any) -> Stored | None:
        """What a field's name, or numbers and slices, pick. Other indices give no view."""
        if isinstance(index, str):
            return _storage.view_of(self.array, self._layout[index])
        parts = index if isinstance(index, tuple) else (index,)
        if not all(map(_device_arrays.is_basic, parts)):
            return None
        return _storage.view_of(self.array, self._layout[parts if ... in parts else (*parts, ...)])

    @property
    def _layout(self) -> Array:
        return _storage.layout_of(self.array)

    @property
    def _numba_type_(self) -> types.Type:
        layout = "C" if self.is_c_contiguous() else "F" if self.is_f_contiguous() else "A"
        return types.Array(from_dtype(self.dtype), self.ndim, layout)

    def is_c_contiguous(self) -> bool:
        return self._layout.flags.c_contiguous

    def is_f_contiguous(self) -> bool:
        return self._layout.flags.f_contiguous

    def copy_to_host(self, ary: Any = None, stream: object = 0) -> Any:
        copy = _storage.download(self.array)
        if ary is None:
            return copy
        _check_alike(self, ary)
        target = _records.view_of_record(ary) if isinstance(ary, np.void) else ary
        target[...] = copy.reshape(ary.shape)
        return ary

    def copy_to_device(self, ary: Any, stream: object = 0) -> None:
        source = ary.array if isinstance(ary, DeviceNDArray) else np.asarray(ary)
        _check_alike(self, source)
        _storage.store(self.array, source.reshape(self.shape))

    def reshape(self, *shape: Any, order: Any = "C") -> DeviceNDArray:
        return self._of(self.array.reshape(*shape, order=order), self.stream)

    def ravel(self, order: Any = "C", stream: object = 0) -> DeviceNDArray:
        return self._of(self.array.ravel(order), self.stream)

    def transpose(self, axes: Any = None) -> DeviceNDArray:
        return self._of(self.array.transpose(axes), self.stream)

    def squeeze(self, axis: Any = None, stream: object = 0) -> DeviceNDArray:
        return self._of(self.array.squeeze(axis), self.stream)

    def view(self, dtype: Any) -> DeviceNDArray:
        return self._of(_storage.view_of(self.array, self._layout.view(dtype)), self.stream)

    def split(self, section: int, stream: object = 0) -> Iterator[DeviceNDArray]:
        """Views of a vector, with this many elements in each but the last."""
        return (self[start : start + section] for start in range(0, len(self), section))

    def bind(self, stream: object = 0) -> DeviceNDArray:
        return self._of(self.array, stream)


class DeviceRecord(DeviceNDArray):
    """One record, whose fields are indexed by name."""

    def __init__(self, dtype: Any, stream: object = 0) -> None:
        super().__init__((), (), dtype, stream)

    @property
    def _numba_type_(self) -> types.Type:
        return from_dtype(self.dtype)


def _as_tuple(numbers: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, numbers if np.ndim(numbers) else (numbers,)))


def _unwrapped(value: Any, take: Callable[[Stored], object] = lambda array: array) -> Any:
    """A value with the array inside in place of each `DeviceNDArray`, in tuples too."""
    if isinstance(value, tuple):
        items = (_unwrapped(item, take) for item in value)
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    return take(value.array) if isinstance(value, DeviceNDArray) else value


def as_argument(value: Any) -> Any:
    return _unwrapped(value, _storage.for_kernel)


def _check_alike(one: Any, other: Any) -> None:
    if one.dtype != other.dtype:
        raise TypeError(f"incompatible dtype: {one.dtype} vs. {other.dtype}")
    if [n for n in one.shape if n != 1] != [n for n in other.shape if n != 1]:
        raise ValueError(f"incompatible shape: {one.shape} vs. {other.shape}")


def to_device(
    obj: Any, stream: object = 0, copy: bool = True, to: DeviceNDArray | None = None
) -> DeviceNDArray:
    if to is not None:
        if copy:
            to.copy_to_device(obj)
        return to
    if isinstance(obj, DeviceNDArray):
        return obj
    if is_cuda_array(obj) or isinstance(obj, DeviceArray):
        return as_cuda_array(obj)
    if isinstance(obj, np.ma.MaskedArray):
        raise TypeError("a device takes no masked array")
    return DeviceNDArray._of(_storage.upload(np.asarray(obj)), stream)


def auto_device(obj: Any, stream: object = 0, copy: bool = True) -> tuple[DeviceNDArray, bool]:
    """The device array, and whether it is a new one."""
    return to_device(obj, stream, copy), not (is_cuda_array(obj) or isinstance(obj, DeviceArray))


def device_array(
    shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C", stream: object = 0
) -> DeviceNDArray:
    """An array that is not initialised."""
    plain = np.empty(shape, dtype, order)
    array = _storage.allocate(
        plain.shape, plain.dtype, plain.strides if strides is None else _as_tuple(strides)
    )
    return DeviceNDArray._of(array, stream)


def device_array_like(ary: Any, stream: object = 0) -> DeviceNDArray:
    return device_array(ary.shape, ary.dtype, order=_order_of(ary), stream=stream)


def _order_of(ary: Any) -> Any:
    """Fortran's for an array whose strides rise, as a strided view's of such an array do."""
    strides = [abs(stride) for extent, stride in zip(ary.shape, ary.strides) if extent > 1]
    return "F" if len(strides) > 1 and all(0 < a < b for a, b in itertools.pairwise(strides)) else "C"


def is_cuda_array(obj: object) -> bool:
    return isinstance(obj, DeviceNDArray) or hasattr(obj, "__cuda_array_interface__")


def as_cuda_array(obj: Any, sync: bool = True) -> DeviceNDArray:
    """A view of another library's array, or of a `DeviceArray`."""
    if not (is_cuda_array(obj) or isinstance(obj, DeviceArray)):
        raise TypeError("*obj* doesn't implement the cuda array interface.")
    return obj if isinstance(obj, DeviceNDArray) else DeviceNDArray._of(_device_arrays.to_device(obj))


def pinned_array(shape: Any, dtype: Any = np.float64, strides: Any = None, order: Any = "C") -> Array:
    """A plain array, since the driver decides for itself how to copy."""
    return np.ndarray(shape, dtype, strides=strides, order=order)


def pinned_array_like(ary: Any) -> Array:
    return np.empty(ary.shape, ary.dtype, _order_of(ary))


def pinned(*arrays: Array) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext()


def array_core(ary: Any) -> Any:
    """The array without the axes that it is broadcast along."""
    if not ary.strides or not ary.size:
        return ary
    return ary[tuple(slice(None) if stride else 0 for stride in ary.strides)]


def is_contiguous(ary: Any) -> bool:
    """Whether it is in C's order with no gaps, but for the axes that it is broadcast along."""
    return bool(array_core(ary).flags["C_CONTIGUOUS"])
