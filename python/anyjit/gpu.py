"""What a `@kernel` function can ask and do. None of it runs in Python.

A dimension is a constant: 0, 1 or 2. The atomics take an array of 32-bit or 64-bit integers or floats, and an
index for each of its axes. They give the element's old value.
"""

from typing import Any

from anyjit.lib import primitives as _p
from anyjit.lib.api import kernels as _lib
from anyjit.overlays import device_function as _device_function


@_device_function
def global_id(dimension: Any = 0) -> Any:
    """The work-item's place in the launch."""
    return _p.work_item("global_id", dimension)


@_device_function
def local_id(dimension: Any = 0) -> Any:
    """The work-item's place in its group."""
    return _p.work_item("local_id", dimension)


@_device_function
def group_id(dimension: Any = 0) -> Any:
    """The group's place in the launch."""
    return _p.work_item("group_id", dimension)


@_device_function
def global_size(dimension: Any = 0) -> Any:
    return _p.work_item("global_size", dimension)


@_device_function
def local_size(dimension: Any = 0) -> Any:
    return _p.work_item("local_size", dimension)


@_device_function
def barrier() -> None:
    """Waits for every work-item of the group, and makes what they have stored visible to each other."""
    _p.barrier()


@_device_function
def local_array(shape: Any, dtype: Any) -> Any:
    """An array of a constant shape that the group shares. It is not initialised."""
    return _lib.shaped(_p.local_array, shape, dtype)


@_device_function
def private_array(shape: Any, dtype: Any) -> Any:
    """An array of a constant shape that is the work-item's own. It is not initialised."""
    return _lib.shaped(_p.private_array, shape, dtype)


@_device_function
def atomic_add(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("add", array, index, value)


@_device_function
def atomic_sub(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("add", array, index, -_p.stored(value, array.dtype))


@_device_function
def atomic_min(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("min", array, index, value)


@_device_function
def atomic_max(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("max", array, index, value)


@_device_function
def atomic_and(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("and", array, index, value)


@_device_function
def atomic_or(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("or", array, index, value)


@_device_function
def atomic_xor(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("xor", array, index, value)


@_device_function
def atomic_exchange(array: Any, index: Any, value: Any) -> Any:
    return _lib.atomic("exchange", array, index, value)


@_device_function
def atomic_compare_exchange(array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Stores the value if the element has the bits of `expected`."""
    return _lib.atomic("compare_exchange", array, index, expected, value)
