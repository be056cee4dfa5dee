"""The types of Python's values and of NumPy's dtypes."""

from typing import Any

import numpy as np

from anyjit import _core, typed, types
from anyjit._compiler import _signatures
from anyjit._compiler._world import World
from anyjit.errors import TypingError


def typeof(value: object) -> types.Type:
    """The type that a value has as an argument."""
    if isinstance(value, str):
        return types.unicode_type
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        record = types.Record(value.dtype)
        return record[(slice(None),) * value.ndim] if isinstance(value, np.ndarray) else record
    world = World()
    (form,) = _core.forms_of(world, [value])
    if form[0] == "object" and world.identify(value).kind == "instance":
        raise TypingError(f"compiled code has no type for a value of the class {type(value).__name__}")
    found = _signatures.type_of(form, world.objects)
    if isinstance(found, types.List) and isinstance(value, typed.List):
        return types.ListType(found.dtype)
    # A form that numbers an object means nothing outside this world.
    if form[0] in ("object", "instance", "method"):
        found.form = types.OPEN
    return found


def from_dtype(dtype: Any) -> types.Type:
    """The type of one element of an array with this dtype."""
    if np.dtype(dtype).names:
        return types.Record(np.dtype(dtype))
    array: Any = typeof(np.empty(0, dtype))
    element: types.Type = array.dtype
    return element


def as_dtype(element: Any) -> np.dtype[Any]:
    """The dtype of an array of this type."""
    if isinstance(element, np.dtype):
        return element
    if not isinstance(element, types.Number | types.DType | types.Record):
        raise TypingError(f"{element} is not the type of an array's elements")
    return np.dtype(element.dtype)
