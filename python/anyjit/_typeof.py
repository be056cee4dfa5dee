"""The types of Python's values and of NumPy's dtypes."""

from typing import Any

import numpy as np

from anyjit import _core, _signatures, types
from anyjit._world import World
from anyjit.errors import TypingError


def typeof(value: object) -> types.Type:
    """The type that a value has as an argument."""
    if isinstance(value, str):
        return types.unicode_type
    if isinstance(value, dict) and value:
        return types.DictType(*map(typeof, next(iter(value.items()))))
    if isinstance(value, list | set) and value:
        return (types.List if isinstance(value, list) else types.Set)(typeof(next(iter(value))))
    world = World()
    (form,) = _core.forms_of(world, [value])
    if form[0] == "object" and world.identify(value)[2] == "instance":
        raise TypingError(f"compiled code has no type for a value of the class {type(value).__name__}")
    return _signatures.type_of(form, world.objects)


def from_dtype(dtype: Any) -> types.Type:
    """The type of one element of an array with this dtype."""
    array: Any = typeof(np.empty(0, dtype))
    element: types.Type = array.dtype
    return element


def as_dtype(element: Any) -> np.dtype[Any]:
    """The dtype of an array of this type."""
    if isinstance(element, np.dtype):
        return element
    if not isinstance(element, types.Number | types.DType):
        raise TypingError(f"{element} is not the type of an array's elements")
    return np.dtype(element.dtype)
