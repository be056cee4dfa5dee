"""NumPy's functions, when Python calls them with `DeviceArray`s.

Those that make views make them on the device. The others get read-only copies, so that a store to an
argument, or through a view of one, raises and is not lost.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from anyjit._core import ResidentArray

if TYPE_CHECKING:
    from anyjit._device_arrays import DeviceArray

# Each only works out new strides for its first argument, and never reads or copies an element.
_VIEWS = {
    np.expand_dims,
    np.fliplr,
    np.flipud,
    np.matrix_transpose,
    np.moveaxis,
    np.real,
    np.rollaxis,
    np.squeeze,
    np.swapaxes,
    np.transpose,
}
_QUESTIONS = {np.ndim, np.shape, np.size, np.result_type, np.may_share_memory, np.shares_memory}


def call(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    first = args[0] if args else None
    if _is_on_device(first):
        if function in _VIEWS or (function is np.flip and first.ndim > 0):
            return first._view(function(first._shadow, *args[1:], **kwargs))
        if function is np.ravel:
            return first.ravel(*args[1:], **kwargs)
        if function is np.reshape:
            return _reshape(*args, **kwargs)
    on_host = _shadow_of if function in _QUESTIONS else _read_only_copy_of
    keywords = {name: _replaced(value, on_host) for name, value in kwargs.items()}
    # Without the dispatch, since it would come back here for any that were not replaced.
    return getattr(function, "_implementation", function)(*_replaced(args, on_host), **keywords)


def _is_on_device(value: object) -> TypeGuard[DeviceArray]:
    return isinstance(value, ResidentArray)


def _reshape(array: DeviceArray, shape: Any, order: Any = "C", *, copy: bool | None = None) -> DeviceArray:
    return array.reshape(shape, order=order, copy=copy)


def _shadow_of(array: DeviceArray) -> Any:
    return array._shadow


def _read_only_copy_of(array: DeviceArray) -> Any:
    copy = array.to_host()
    copy.flags.writeable = False
    return copy


def _replaced(value: Any, on_host: Callable[[DeviceArray], Any]) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_replaced(item, on_host) for item in value)
    return on_host(value) if _is_on_device(value) else value
