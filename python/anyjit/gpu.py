"""What a `@kernel` function can ask and do. None of it runs in Python.

A dimension is a constant: 0, 1 or 2. The atomics take an array of 32-bit or 64-bit integers or floats, and an
index for each of its axes. They give the element's old value.

A subgroup is 32 neighbouring work-items, its *lanes*, on every device. Its operations are among those
lanes that reach them together.
"""

from typing import Any

import numpy as _np

from anyjit.lib import primitives as _p
from anyjit.lib.api import kernels as _lib
from anyjit.lib.api import subgroups as _subgroups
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
def fence() -> None:
    """No other work-item sees this one's later loads and stores before its earlier ones."""
    _p.fence()


@_device_function
def local_array(shape: Any, dtype: Any) -> Any:
    """An array that the group shares, whose shape is known at the launch. It is not initialised."""
    return _lib.local_array(shape, dtype)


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


@_device_function
def subgroup_id() -> Any:
    """The subgroup's place in its group."""
    return _subgroups.place_in_group() // _subgroups.SIZE


@_device_function
def subgroup_local_id() -> Any:
    """The work-item's lane."""
    return _subgroups.own_lane()


@_device_function
def subgroup_size() -> Any:
    """32, or fewer in the last subgroup of a group."""
    return _subgroups.lane_count()


@_device_function
def subgroup_barrier() -> None:
    """Waits for the lanes that come here, and makes what they have stored visible to each other."""
    _p.collective("barrier")


@_device_function
def subgroup_shuffle(value: Any, lane: Any) -> Any:
    """The value of that lane, or this one's own if the subgroup has no such lane."""
    return _subgroups.shuffle(value, lane)


@_device_function
def subgroup_shuffle_up(value: Any, distance: Any) -> Any:
    """The value of the lane that is so far before this one."""
    return _subgroups.shuffle(value, _subgroups.own_lane() - _p.index(distance))


@_device_function
def subgroup_shuffle_down(value: Any, distance: Any) -> Any:
    """The value of the lane that is so far after this one."""
    return _subgroups.shuffle(value, _subgroups.own_lane() + _p.index(distance))


@_device_function
def subgroup_shuffle_xor(value: Any, mask: Any) -> Any:
    """The value of the lane whose number differs from this one's in these bits."""
    return _subgroups.shuffle(value, _subgroups.own_lane() ^ _p.index(mask))


@_device_function
def subgroup_ballot(condition: Any) -> Any:
    """A `uint32` with a bit for each lane in which the condition holds."""
    return _subgroups.ballot(condition)


@_device_function
def subgroup_any(condition: Any) -> Any:
    return bool(_subgroups.ballot(condition))


@_device_function
def subgroup_all(condition: Any) -> Any:
    return not _subgroups.ballot(not condition)


@_device_function
def subgroup_sum(value: Any) -> Any:
    """In the value's own type, which wraps if it is an integer. Booleans are counted."""
    return _subgroups.reduce(int(value) if isinstance(value, bool | _np.bool_) else value, _np.add)


@_device_function
def subgroup_min(value: Any) -> Any:
    return _subgroups.reduce(value, _np.minimum)


@_device_function
def subgroup_max(value: Any) -> Any:
    return _subgroups.reduce(value, _np.maximum)
