"""`tuple(array)`, where the length is known only at run time."""

import dataclasses
from typing import Any

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override


@dataclasses.dataclass(eq=False)
class ArrayTuple(StandIn):
    """Its items are those of a copy of a vector, or are views of an array's rows."""

    _items: Any

    _stands_for = tuple

    def __len__(self):
        return len(self._items)

    def __iter__(self):
        return p.iterable(self._items)

    def __getitem__(self, at):
        if isinstance(at, slice):
            return ArrayTuple(self._items[at])
        if not -len(self._items) <= p.index(at) < len(self._items):
            raise IndexError("tuple index out of range")
        return self._items[at]

    def __contains__(self, item):
        return item in list(self._items)

    def __eq__(self, other):
        if isinstance(other, (np.ndarray, np.generic)):
            return self.__array__() == other
        return isinstance(other, tuple) and list(self._items) == list(other)

    def __ne__(self, other):
        return self.__array__() != other if isinstance(other, (np.ndarray, np.generic)) else not self == other

    def __array__(self):
        if len(self._items) == 0:
            raise ValueError("compiled code cannot make an array of an empty tuple whose length varies")
        return self._items.copy()

    def _fixed(self, count):
        """The plain tuple, for a use that shows how long it should be."""
        if len(self._items) != count:
            raise ValueError(f"compiled code needs this tuple to have {count} items")
        return tuple([self._items[at] for at in tuple(range(count))])

    in_python = tuple


@override(tuple)
def tuple_of_array(items: np.ndarray, /):
    if items.ndim == 0 or p.is_constant(len(items)):
        return p.make_tuple(items)
    return ArrayTuple(items.copy() if items.ndim == 1 else items)


@override(tuple)
def same_tuple(items: ArrayTuple, /):
    return items


@override(isinstance)
def is_instance(value: ArrayTuple, classes, /):
    return isinstance((), classes)
