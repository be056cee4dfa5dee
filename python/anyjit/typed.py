"""`List` and `Dict`: a list and a dict whose items have one type, which may be declared.

In Python they are a `list` and a `dict`. A compiled call copies one in, and back out if it was changed.
"""

from __future__ import annotations

from typing import Any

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
    if form is None or form[0] != "number":
        return value
    if not isinstance(value, int | float | complex | np.number | np.bool_):
        raise TypeError(f"a container of {form[1]} cannot hold this {type(value).__name__}")
    number = np.dtype(str(form[1])).type(value)
    return number.item() if form[2] else number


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

    def copy(self) -> Dict:
        made = Dict(self)
        made._item_form = self._item_form
        return made
