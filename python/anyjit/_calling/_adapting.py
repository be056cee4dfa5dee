"""Calling with arguments that compiled code cannot take as they are.

Dask makes arrays that are not aligned from the bytes of a message, and code for Numba passes subclasses.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from anyjit import _core
from anyjit.types import Number


class _Twin:
    """An aligned copy of all the bytes that an array spans, so that it has the same strides."""

    def __init__(self, original: np.ndarray[Any, Any]) -> None:
        low, high = np.lib.array_utils.byte_bounds(original)
        self.original = original
        self._memory = np.empty(high - low, np.uint8)
        self.array = np.ndarray(
            original.shape, original.dtype, self._memory, original.ctypes.data - low, original.strides
        )
        self.array[...] = original
        self.array.flags.writeable = original.flags.writeable
        self._before = self.array.copy() if original.flags.writeable else None

    def store_back(self) -> None:
        """Stores only the elements that have changed, so that other threads' stores to the rest are kept."""
        if self._before is not None:
            raw = f"V{self.array.itemsize}"
            np.copyto(self.original, self.array, where=self.array.view(raw) != self._before.view(raw))

    def restored(self, result: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
        """For a view of the copy, the same view of the original."""
        if result is self.array:
            return self.original
        if not np.may_share_memory(result, self._memory):
            return result
        address = self.original.ctypes.data + result.ctypes.data - self.array.ctypes.data
        layout = {**result.__array_interface__, "data": (address, not result.flags.writeable)}
        return np.asarray(_Window(self.original, layout))


class _Window:
    def __init__(self, owner: object, layout: dict[str, Any]) -> None:
        self.owner, self.__array_interface__ = owner, layout


def call_adapted(
    function: Any,
    call: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any] | None,
    refusal: Exception,
) -> Any:
    """Gives `call` other arrays in place of those that `function` refused, if any will do."""
    kwargs = kwargs or {}
    if isinstance(refusal, OverflowError):
        return call(*_with_large_ints_as_floats(function, args, kwargs, refusal))
    arrays = {id(each): each for each in _arrays_in((*args, *kwargs.values()))}
    if function._options.widens and any(map(_is_subclass, arrays.values())):
        keywords = {name: _mapped(value, _without_class, {}) for name, value in kwargs.items()}
        return call(*_mapped(args, _without_class, {}), **keywords)
    unaligned = [each for each in arrays.values() if not each.flags.aligned]
    if not unaligned or not all(_can_be_copied(each, list(arrays.values())) for each in unaligned):
        raise refusal
    twins = {id(each): _Twin(each) for each in unaligned}

    def aligned(array: Any) -> Any:
        return twins[id(array)].array if id(array) in twins else array

    def restored(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            for twin in twins.values():
                value = twin.restored(value)
            return value
        return originals[id(value)][1] if id(value) in originals else _with_parts_changed(value, restored)

    originals: dict[int, tuple[object, object]] = {}
    try:
        keywords = {name: _mapped(value, aligned, originals) for name, value in kwargs.items()}
        return restored(call(*_mapped(args, aligned, originals), **keywords))
    finally:
        for twin in twins.values():
            twin.store_back()


def _with_large_ints_as_floats(
    function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], error: OverflowError
) -> list[Any]:
    """An `int` of any size will do where every signature has a float or a complex number."""
    values = list(function._bind(args, kwargs))
    large = [
        at for at, value in enumerate(values) if isinstance(value, int) and not -(2**63) <= value < 2**64
    ]
    declared = [signature.args[at] for signature in function._declared for at in large]
    if not declared or not all(isinstance(each, Number) and each.dtype.kind in "fc" for each in declared):
        raise error
    return [float(value) if at in large else value for at, value in enumerate(values)]


def _is_subclass(array: object) -> bool:
    """Numba takes any subclass as a plain array, but for a masked one."""
    return type(array) is not np.ndarray and not isinstance(array, np.ma.MaskedArray)


def _without_class(array: Any) -> Any:
    return np.asarray(array) if _is_subclass(array) else array


def _can_be_copied(array: np.ndarray[Any, Any], others: list[Any]) -> bool:
    if type(array) not in (np.ndarray, np.memmap):
        return False
    is_shared = any(other is not array and np.may_share_memory(other, array) for other in others)
    return not is_shared and all(stride % array.dtype.alignment == 0 for stride in array.strides)


def _arrays_in(arguments: tuple[object, ...]) -> list[np.ndarray[Any, Any]]:
    """The arrays at all levels of tuples, or none if those are too large to be passed at all."""
    parts = list(arguments)
    for part in parts:
        parts += part if isinstance(part, tuple) else ()
        if len(parts) > len(arguments) + _core.MAX_PARTS:
            return []
    return [part for part in parts if isinstance(part, np.ndarray)]


def _mapped(value: Any, change: Callable[[Any], Any], originals: dict[int, tuple[object, object]]) -> Any:
    """Changes the arrays in a value's tuples. `originals` gets each new tuple and the old, by the new id."""
    if not isinstance(value, tuple):
        return change(value) if isinstance(value, np.ndarray) else value
    changed = _with_parts_changed(value, lambda item: _mapped(item, change, originals))
    originals[id(changed)] = (changed, value)
    return changed


def _with_parts_changed(value: Any, change: Callable[[Any], Any]) -> Any:
    """A new tuple if an item of one changes. A list, a dict or a dataclass is changed in place."""
    if isinstance(value, tuple):
        items = [change(item) for item in value]
        return value if all(map(operator.is_, items, value)) else tuple.__new__(type(value), items)
    if isinstance(value, list | dict):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (changed := change(item)) is not item:
                value[key] = changed
    for name in getattr(type(value), "__dataclass_fields__", ()):
        if (changed := change(item := getattr(value, name, None))) is not item:
            object.__setattr__(value, name, changed)
    return value
