"""`DeviceArray`, and the ways to get one.

Each has a *shadow*: a NumPy array of the same shape and strides over host memory that is hardly ever touched.
It does the arithmetic of slicing, and gives compiled host code somewhere to bring the elements that it uses.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from anyjit import _core, _devices
from anyjit._calling._dispatcher import njit
from anyjit._device_arrays import _functions
from anyjit._device_arrays._applying import apply, never
from anyjit._devices import Device, _interchange

Array = np.ndarray[Any, Any]


def _method(name: str) -> Callable[..., Any]:
    """NumPy's method of this name, run on the device."""
    plain = getattr(np.ndarray, name)

    def method(self: DeviceArray, *args: Any, **kwargs: Any) -> Any:
        return apply(self, plain, (self, *args), kwargs)

    method.__name__, method.__doc__ = name, plain.__doc__
    return method


class DeviceArray(_core.ResidentArray, NDArrayOperatorsMixin):
    """An array on a device. As an argument it decides the device, and array results then stay there too."""

    device: Device
    # What keeps another library's memory alive.
    _owner: object
    # It makes arrays, so the package sets it once both are there.
    _namespace: ClassVar[ModuleType]

    def __new__(cls, *_: object) -> Self:
        raise TypeError("a DeviceArray comes from to_device, from_dlpack or a compiled function")

    @classmethod
    def _of(cls, shadow: Array, storage: _core.Storage, device: Device, owner: object = None) -> Self:
        array = super().__new__(cls, shadow, storage)
        array.device, array._owner = device, owner
        return array

    def _view(self, shadow: Array) -> Self:
        return self._of(shadow, self._storage, self.device, self._owner)

    shape = property(lambda self: self._shadow.shape)
    dtype = property(lambda self: self._shadow.dtype)
    strides = property(lambda self: self._shadow.strides)
    ndim = property(lambda self: self._shadow.ndim)
    size = property(lambda self: self._shadow.size)
    itemsize = property(lambda self: self._shadow.itemsize)
    nbytes = property(lambda self: self._shadow.nbytes)
    T = property(lambda self: self._view(self._shadow.T))
    mT = property(lambda self: self._view(self._shadow.mT))
    real = property(lambda self: self._view(self._shadow.real))
    imag = property(lambda self: self._view(self._shadow.imag) if self.dtype.kind == "c" else np.imag(self))

    @property
    def _offset(self) -> int:
        """Of its first element in the storage, in bytes."""
        return int(self._shadow.ctypes.data - self._storage.start) if self.size else 0

    def __repr__(self) -> str:
        return f"<DeviceArray of {self.dtype}, shape {self.shape}, on {self.device}>"

    def __len__(self) -> int:
        return len(self._shadow)

    def __iter__(self) -> Iterator[Any]:
        return (self[at] for at in range(len(self)))

    def _if_one_element(self) -> Array:
        """A copy, or else an array for which NumPy raises its own error."""
        return self.to_host() if self.size == 1 else self._shadow

    def __bool__(self) -> bool:
        return bool(self._if_one_element())

    def __int__(self) -> int:
        return int(self._if_one_element())

    def __index__(self) -> int:
        return operator.index(self.to_host() if self.ndim == 0 else self._shadow)

    def __float__(self) -> float:
        return float(self._if_one_element())

    def __complex__(self) -> complex:
        return complex(self._if_one_element())

    def __reduce__(self) -> str:
        raise TypeError("a DeviceArray cannot be pickled or copied so; use its to_host() or copy()")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a DeviceArray cannot be seen from the host without a copy")
        return np.asarray(self.to_host(), dtype)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        if not all(issubclass(each, DeviceArray | np.ndarray) for each in types):
            return NotImplemented
        return _functions.call(self, function, args, kwargs)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        args = tuple(to_device(arg) if hasattr(arg, "__cuda_array_interface__") else arg for arg in args)
        for arg in (*args, *kwargs.get("out", ())):
            # A container such as xarray's knows what to do with us.
            if hasattr(arg, "__array_ufunc__") and not isinstance(arg, DeviceArray | np.ndarray):
                return NotImplemented
        result = _functions.call_ufunc(self, ufunc, method, args, kwargs)
        # What comes from an array with no axes stays on the device, as the array API has it.
        return to_device(result, self.device) if self.ndim == 0 and isinstance(result, np.generic) else result

    def __pow__(self, exponent: Any) -> Any:
        # NumPy's arrays square and take roots here, which differs from `np.power` for booleans and at -inf.
        if type(exponent) is int and exponent == 2:
            return np.square(self)
        if type(exponent) is float and exponent == 0.5 and self.dtype.kind in "fc":
            return np.sqrt(self)
        return super().__pow__(exponent)

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        self._shadow.__array_namespace__(api_version=api_version)
        return self._namespace

    def to_device(self, device: str | Device, *, stream: None = None) -> DeviceArray:
        return to_device(self, device)

    all = _method("all")
    any = _method("any")
    argmax = _method("argmax")
    argmin = _method("argmin")
    argpartition = _method("argpartition")
    argsort = _method("argsort")
    astype = _method("astype")
    choose = _method("choose")
    clip = _method("clip")
    compress = _method("compress")
    conj = _method("conj")
    conjugate = _method("conjugate")
    cumprod = _method("cumprod")
    cumsum = _method("cumsum")
    diagonal = _method("diagonal")
    dot = _method("dot")
    fill = _method("fill")
    flatten = _method("flatten")
    max = _method("max")
    mean = _method("mean")
    min = _method("min")
    nonzero = _method("nonzero")
    partition = _method("partition")
    prod = _method("prod")
    put = _method("put")
    repeat = _method("repeat")
    round = _method("round")
    searchsorted = _method("searchsorted")
    sort = _method("sort")
    std = _method("std")
    sum = _method("sum")
    take = _method("take")
    trace = _method("trace")
    var = _method("var")

    def squeeze(self, axis: Any = None) -> Self:
        return self._view(self._shadow.squeeze(axis))

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        return self._view(self._shadow.swapaxes(axis1, axis2))

    def transpose(self, *axes: Any) -> Self:
        return self._view(self._shadow.transpose(*axes))

    def view(self, dtype: Any = None) -> Self:
        return self._view(self._shadow.view(self.dtype if dtype is None else _number_dtype(dtype)))

    def item(self, *index: Any) -> Any:
        if not index:
            return self._if_one_element().item()
        at = index[0] if len(index) == 1 else index
        return self[
            at if isinstance(at, tuple) else np.unravel_index(range(self.size)[at], self.shape)
        ].item()

    def tolist(self) -> Any:
        return self.to_host().tolist()

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    def __getitem__(self, index: Any) -> Any:
        """A view for slices, a NumPy scalar for one element, and else a new array."""
        parts = index if isinstance(index, tuple) else (index,)
        if not all(map(is_basic, parts)):
            return apply(self, _fetch, (self, _as_arrays(parts)), {}, never)
        view = self._sliced(parts)
        return view.to_host()[()] if view.ndim == 0 and ... not in parts else view

    def __setitem__(self, index: Any, value: Any) -> None:
        parts = index if isinstance(index, tuple) else (index,)
        if not isinstance(value, DeviceArray):
            value = self._converted(value, self._picks_one(parts))
        if not all(map(is_basic, parts)):
            apply(self, _store_at, (self, _as_arrays(parts), value), {}, never)
        elif not self._is_same_view(target := self._sliced(parts), value):
            compiled_store()(target, value)

    def _picks_one(self, parts: tuple[Any, ...]) -> bool:
        return len(parts) == self.ndim and all(isinstance(part, int | np.integer) for part in parts)

    def _converted(self, value: Any, is_for_one: bool) -> Array:
        """NumPy is stricter about what it stores to one element."""
        if not is_for_one:
            return np.asarray(value, self.dtype)
        cell = np.empty(1, self.dtype)
        cell[0] = value
        return cell.reshape(())

    def _sliced(self, parts: tuple[Any, ...]) -> Self:
        return self._view(self._shadow[parts if ... in parts else (*parts, ...)])

    @staticmethod
    def _is_same_view(target: DeviceArray, value: Any) -> bool:
        """`a[1:] += b` ends by storing a view to itself."""
        return (
            isinstance(value, DeviceArray)
            and target._shadow.flags.writeable
            and value._shadow.__array_interface__ == target._shadow.__array_interface__
        )

    def reshape(self, *shape: Any, order: Any = "C", copy: bool | None = None) -> Self:
        """A view wherever NumPy would give one, and otherwise a copy on the device."""
        if order == "A":
            order = "F" if self._shadow.flags.fnc else "C"
        if not copy and (view := _reshaped_view(self._shadow, shape, order)) is not None:
            return self._view(view)
        if copy is False:
            raise ValueError("this DeviceArray cannot be given that shape without a copy")
        whole = self.T.copy().T if order == "F" else self.copy()
        return whole._view(whole._shadow.reshape(*shape, order=order))

    def ravel(self, order: Any = "C") -> Self:
        """A view if its elements are contiguous in that order, and otherwise a copy on the device."""
        flags = self._shadow.flags
        if order == "K":
            # A broadcast axis keeps its place.
            moving = [axis for axis, stride in enumerate(self.strides) if stride]
            ordered = iter(sorted(moving, key=lambda axis: -abs(self.strides[axis])))
            axes = [next(ordered) if axis in moving else axis for axis in range(self.ndim)]
            return self._view(self._shadow.transpose(axes)).ravel()
        is_fortran = order == "F" or (order == "A" and flags.fnc)
        is_contiguous = flags.f_contiguous if is_fortran else flags.c_contiguous
        return self.reshape(-1, order=order, copy=not is_contiguous)

    def copy(self) -> Self:
        """A C-contiguous copy on the same device."""
        made = self._of(*_blank(self.shape, self.dtype, "C", self.device), self.device)
        made[...] = self
        return made

    def to_host(self) -> Array:
        """A NumPy copy. Only its own elements travel."""
        flags = self._shadow.flags
        if not (flags.c_contiguous or flags.f_contiguous):
            return self.copy().to_host()
        result: Array = np.empty_like(self._shadow)
        self._storage.download(self._offset, _bytes_of(result))
        return result

    def _read_only_twin(self) -> Array:
        """A NumPy copy with the same strides, which compiled code and NumPy take as they would this."""
        low, high = np.lib.array_utils.byte_bounds(self._shadow) if self.size else (self._storage.start,) * 2
        memory = np.empty(high - low, np.uint8)
        self._storage.download(low - self._storage.start, memory)
        twin = np.ndarray(
            self.shape, self.dtype, memory, self._offset + self._storage.start - low, self.strides
        )
        twin.flags.writeable = False
        return twin

    def __dlpack_device__(self) -> tuple[int, int]:
        return _interchange.dlpack_device(self.device)

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if tuple(dl_device) != (_interchange.CPU, 0) or copy is False:
                raise BufferError(f"this array is on {self.device}, and can go only to the host, by a copy")
            return _interchange.host_capsule(self.to_host(), max_version, is_copy=True)
        array = self.copy() if copy else self
        if stream not in (-1, _interchange.LEGACY_STREAM):
            self.device.synchronize()
        return _interchange.to_capsule(array, max_version, is_copy=bool(copy))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.device.backend != "cuda":
            raise AttributeError("only an array on a CUDA device has __cuda_array_interface__")
        return {
            "shape": self.shape,
            "typestr": self.dtype.str,
            "data": (_interchange.lend(self), not self._shadow.flags.writeable),
            "strides": None if self._shadow.flags.c_contiguous else self.strides,
            "stream": _interchange.LEGACY_STREAM,
            "version": 3,
        }


def _store(target: Any, value: Any) -> None:
    target[...] = value


def _fetch(array: Any, index: Any) -> Any:
    return array[index]


def _store_at(array: Any, index: Any, value: Any) -> None:
    array[index] = value


@functools.cache
def compiled_store() -> Any:
    """What copies and assigns to slices, which an image must hold too."""
    return njit(_store, parallel=True)


def is_basic(part: Any) -> bool:
    is_number = isinstance(part, int | np.integer) and not isinstance(part, bool)
    return is_number or part is None or part is ... or isinstance(part, slice)


def _as_arrays(parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """A subscript with an array for each sequence."""

    def as_array(part: Any) -> Any:
        if not isinstance(part, list | tuple | range):
            return part
        return np.asarray(part) if len(part) else np.zeros(0, np.intp)

    return tuple(map(as_array, parts))


def _number_dtype(dtype: Any) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(dtype)
    if found.kind not in "biufc":
        raise TypeError("a device takes plain arrays of numbers")
    return found


def _reshaped_view(shadow: Array, shape: tuple[Any, ...], order: Any) -> Array | None:
    # NumPy 2.0 has no such option, and so touches the whole shadow before we learn that it copied.
    options: dict[str, Any] = {"copy": False} if np.lib.NumpyVersion(np.__version__) >= "2.1.0" else {}
    try:
        view = shadow.reshape(*shape, order=order, **options)
    except ValueError:
        return None
    return view if view.ctypes.data == shadow.ctypes.data else None


def _bytes_of(contiguous: Array) -> Array:
    return contiguous.ravel("K").view(np.uint8)


def _blank(shape: tuple[int, ...], dtype: Any, order: Any, device: Device) -> tuple[Array, _core.Storage]:
    memory = _interchange.untouched_memory(max(int(np.prod(shape)) * dtype.itemsize, 16))
    storage = _core.Storage(device._require_driver(), memory.ctypes.data, memory.size, None)
    return np.ndarray(shape, dtype, memory, order=order), storage


def empty(shape: tuple[int, ...], dtype: Any, order: Any, device: Device) -> DeviceArray:
    return DeviceArray._of(*_blank(shape, _number_dtype(dtype), order, device), device)


def to_device(array: Any, selector: str | Device | None = None) -> DeviceArray:
    """A copy of an array on a device: the selector's, or else the current context's, or else the first one.

    An array that is already there, such as CuPy's or PyTorch's, is not copied.
    """
    wanted = None if selector is None else _devices.select(selector)
    if not isinstance(array, DeviceArray) and hasattr(array, "__cuda_array_interface__"):
        array = adopt(array)
    if isinstance(array, DeviceArray) and wanted in (None, array.device):
        return array
    context = _devices.current()
    device = wanted or (context.device if context else _devices.select(_devices.ANY_DEVICE))
    if isinstance(array, np.ma.MaskedArray) or (array := np.asarray(array)).dtype.kind not in "biufc":
        raise TypeError("a device takes plain arrays of numbers")
    order: Any = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
    array = np.asarray(array, array.dtype.newbyteorder("="), order=order)
    made = empty(array.shape, array.dtype, order, device)
    made._storage.upload(0, _bytes_of(array))
    return made


def from_dlpack(array: Any) -> DeviceArray:
    """Another library's array as a `DeviceArray`. One on a CUDA device is not copied."""
    if isinstance(array, DeviceArray):
        return array
    kind, _ = array.__dlpack_device__()
    if kind in (_interchange.CPU, _interchange.CUDA_PINNED):
        return to_device(np.from_dlpack(array))
    return _borrow(_interchange.from_capsule_of(array))


def adopt(array: Any) -> DeviceArray:
    """An object with `__cuda_array_interface__`, as a `DeviceArray` over the same memory."""
    about = array.__cuda_array_interface__
    made = _borrow(_interchange.from_interface_of(array, about))
    if not _interchange.order_default_stream_after(array, about):
        made.device._require_driver().wait(for_others=True)
    return made


def _borrow(foreign: _interchange.ForeignArray) -> DeviceArray:
    if 0 in foreign.shape:
        return to_device(np.empty(foreign.shape, foreign.dtype), "cuda")
    return DeviceArray._of(*_interchange.shadow_of(foreign), foreign.owner)
