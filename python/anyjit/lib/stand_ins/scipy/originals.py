"""Gives back the very object that was passed in. Its arrays come back as themselves, and so identify it."""

import weakref

import numpy as np

_PASSED = weakref.WeakValueDictionary()


def _key(cls, parts):
    return cls, *(id(part) for part in parts if isinstance(part, np.ndarray))


def remembered(value, cls, parts):
    """What `take_apart` returns for an object."""
    _PASSED[_key(cls, parts)] = value
    return cls, parts


def original(cls, parts, take_apart):
    """The object that has these parts, or `None`. An id may have been used again, so that is checked."""
    key = _key(cls, parts)
    value = _PASSED.get(key)
    return value if value is not None and _key(*take_apart(value)) == key else None
