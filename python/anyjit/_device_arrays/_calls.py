"""Python's part in a call that has `DeviceArray`s: its context, its captured arrays and its results."""

from collections.abc import Callable
from typing import Any

import numpy as np

from anyjit import _core, _devices
from anyjit._device_arrays import DeviceArray, to_device
from anyjit.errors import DeviceError, refusal


def context_for(arrays: list[DeviceArray]) -> _devices.DeviceContext:
    """What a call with these arguments runs under."""
    device = arrays[0].device
    if other := next((array.device for array in arrays if array.device is not device), None):
        raise DeviceError(f"the arguments are on two devices, {device} and {other}; move one with to_device")
    context = _devices.current()
    return (context if context and context.device is device else device._own_context)._for_residents


def as_captured(array: DeviceArray, is_written: bool, arguments: list[tuple[DeviceArray, bool]]) -> Any:
    """What to pass for a global array, given the call's `DeviceArray` arguments and which it writes.

    A global does not decide the device. It is used in place if the arguments are there too, and else copied.
    """
    if any(written and np.may_share_memory(each._shadow, array._shadow) for each, written in arguments):
        raise refusal(
            "the function stores to an argument that overlaps a global DeviceArray that it reads",
            "pass both as arguments",
        )
    if is_written:
        raise refusal("the function may store to a global DeviceArray", "pass it as an argument")
    if not arguments or arguments[0][0].device is not array.device:
        return array._read_only_twin()
    return array


def wrap(result: Any, arguments: list[DeviceArray], made: list[_core.Storage], passed: list[object]) -> Any:
    """A call's result, with a `DeviceArray` in place of each view of a shadow."""
    # The caller's own objects stay as they are, and an object that is in two places is still one.
    done: dict[int, tuple[Any, Any]] = {id(each): (each, each) for each in passed}

    def once(item: Any) -> Any:
        if id(item) not in done:
            is_array = isinstance(item, np.ndarray)
            done[id(item)] = item, _on_device(item, arguments, made) if is_array else _with_parts(item, once)
        return done[id(item)][1]

    return _on_device(result, arguments, made) if isinstance(result, np.ndarray) else once(result)


def _with_parts(result: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(result, tuple | list):
        items = [change(item) for item in result]
        return result._make(items) if hasattr(result, "_make") else type(result)(items)
    if isinstance(result, dict):
        return {key: change(item) for key, item in result.items()}
    if hasattr(type(result), "__dataclass_fields__") and not isinstance(result, type):
        for name in result.__dataclass_fields__:
            object.__setattr__(result, name, change(getattr(result, name)))
    return result


def _on_device(result: Any, arguments: list[DeviceArray], made: list[_core.Storage]) -> DeviceArray:
    device = arguments[0].device

    def holds(storage: _core.Storage) -> bool:
        return bool(result.size > 0 and 0 <= result.ctypes.data - storage.start < storage.bytes)

    for argument in sorted(arguments, key=lambda argument: argument._shadow is not result):
        if argument._shadow is result or holds(argument._storage):
            return argument if argument._shadow is result else argument._view(result)
    storage = next(filter(holds, made), None)
    return DeviceArray._of(result, storage, device) if storage else to_device(result, device)
