"""`List` and `Dict`: a list and a dict whose items have one type, which may be declared.

In Python they are a `list` and a `dict`. A compiled call copies one in, and back out if it was changed.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Self, SupportsIndex

import numpy as np

from anyjit import types
from anyjit.types import Form

__all__ = ["Dict", "List"]


def _form_of(declared: Any) -> Form:
    if isinstance(declared, types.Type):
        return declared.item_form
    if isinstance(declared, np.dtype) or declared in (bool, int, float, complex, *np.sctypeDict.values()):
        return types.Number(np.dtype(declared).name).item_form
    raise TypeError(f"{declared!r} is not a type; use one such as anyjit.float64")


def _converted(value: Any, form: Form | None) -> Any:
    """A number as the declared type holds it. Anything else is checked by the call that it is passed to."""
    if form is not None and form[0] == "tuple" and type(value) is tuple and len(value) == len(form[1]):
        return tuple(map(_converted, value, form[1]))
    if form is None or form[0] != "number":
        return value
    if not isinstance(value, int | float | complex | np.number | np.bool_):
        raise TypeError(f"a container of {form[1]} cannot hold this {type(value).__name__}")
    number = np.dtype(str(form[1])).type(value)
    return number.item() if form[2] else number


def _sought(value: Any, form: Form | None) -> Any:
    """What to look for: a float rounded as it was when it was stored. No other conversion could find more."""
    if form is not None and form[0] == "tuple" and type(value) is tuple and len(value) == len(form[1]):
        return tuple(map(_sought, value, form[1]))
    if form is None or form[0] != "number" or not isinstance(value, int | float | complex | np.number):
        return value
    kind = np.dtype(str(form[1])).kind
    return _converted(value, form) if kind == "c" or (kind == "f" and not np.iscomplexobj(value)) else value


class List(list[Any]):
    """A list that compiled code always takes as a container, whatever its length."""

    _item_form: Form | None = None

    @staticmethod
    def empty_list(item_type: Any, allocated: int = 0) -> List:
        """An empty list whose items are converted to this type."""
        made = List()
        made._item_form = _form_of(item_type)
        return made

    def append(self, item: Any) -> None:
        super().append(_converted(item, self._item_form))

    def insert(self, index: SupportsIndex, item: Any) -> None:
        super().insert(index, _converted(item, self._item_form))

    def extend(self, items: Iterable[Any]) -> None:
        super().extend([_converted(item, self._item_form) for item in items])

    def __iadd__(self, items: Iterable[Any]) -> Self:  # type: ignore[misc]
        self.extend(items)
        return self

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            super().__setitem__(index, [_converted(item, self._item_form) for item in value])
        else:
            super().__setitem__(index, _converted(value, self._item_form))

    def __contains__(self, item: object) -> bool:
        return super().__contains__(_sought(item, self._item_form))

    def count(self, item: Any) -> int:
        return super().count(_sought(item, self._item_form))

    def index(self, item: Any, *bounds: Any) -> int:
        return super().index(_sought(item, self._item_form), *bounds)

    def remove(self, item: Any) -> None:
        super().remove(_sought(item, self._item_form))

    def copy(self) -> List:
        made = List(self)
        made._item_form = self._item_form
        return made


class Dict(dict[Any, Any]):
    """A dict that compiled code always takes as a container, whatever its keys."""

    _item_form: Form | None = None

    @staticmethod
    def empty(key_type: Any, value_type: Any, n_keys: int = 0) -> Dict:
        """An empty dict whose keys and values are converted to these types."""
        made = Dict()
        made._item_form = ("tuple", (_form_of(key_type), _form_of(value_type)))
        return made

    def __setitem__(self, key: Any, value: Any) -> None:
        forms = self._item_form[1] if self._item_form else (None, None)
        super().__setitem__(_converted(key, forms[0]), _converted(value, forms[1]))

    def _key(self, key: Any) -> Any:
        return _sought(key, self._item_form[1][0]) if self._item_form else key

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._key(key))

    def __delitem__(self, key: Any) -> None:
        super().__delitem__(self._key(key))

    def __contains__(self, key: object) -> bool:
        return super().__contains__(self._key(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(self._key(key), default)

    def pop(self, key: Any, *default: Any) -> Any:
        return super().pop(self._key(key), *default)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[_converted(key, self._item_form[1][0]) if self._item_form else key]

    def update(self, *sources: Any, **named: Any) -> None:
        for key, value in dict(*sources, **named).items():
            self[key] = value

    def __ior__(self, source: Any) -> Self:  # type: ignore[misc]
        self.update(source)
        return self

    def copy(self) -> Dict:
        made = Dict(self)
        made._item_form = self._item_form
        return made
