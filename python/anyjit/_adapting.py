"""Calling with arguments that compiled code cannot take as they are.

Dask makes arrays that are not aligned from the bytes of a message, and code for Numba passes subclasses.
"""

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

    def store_back(self) -> None:
        if self.original.flags.writeable and self.array.tobytes() != self.original.tobytes():
            self.original[...] = self.array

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
        keywords = {name: _mapped(value, _without_class) for name, value in kwargs.items()}
        return call(*_mapped(args, _without_class), **keywords)
    unaligned = [each for each in arrays.values() if not each.flags.aligned]
    if not unaligned or not all(_can_be_copied(each, list(arrays.values())) for each in unaligned):
        raise refusal
    twins = {id(each): _Twin(each) for each in unaligned}

    def aligned(array: Any) -> Any:
        return twins[id(array)].array if id(array) in twins else array

    def restored(array: Any) -> Any:
        for twin in twins.values():
            array = twin.restored(array)
        return array

    try:
        keywords = {name: _mapped(value, aligned) for name, value in kwargs.items()}
        return _mapped(call(*_mapped(args, aligned), **keywords), restored)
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


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(_mapped(item, change) for item in value)
    return change(value) if isinstance(value, np.ndarray) else value
