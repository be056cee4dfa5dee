"""`List` and `Dict`: a list and a dict whose items have one type, which may be declared.

One of numbers keeps its items where compiled code can use them, so it is passed by reference. That needs
more than a `list` or a `dict` has, so an instance only says that it is one, and has all its methods.
"""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from typing import Any, Self, SupportsIndex

import numpy as np

from anyjit import _core, types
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

    def __new__(cls, items: Iterable[Any] = (), /) -> Any:
        if isinstance(items, np.ndarray):
            items = np.atleast_1d(items)
        return _List(list(items)) if cls is List else super().__new__(cls)

    @staticmethod
    def empty_list(item_type: Any, allocated: int = 0) -> List:
        """An empty list whose items are converted to this type."""
        made: List = List()
        made._item_form = _form_of(item_type)
        return made


class Dict(dict[Any, Any]):
    """A dict that compiled code always takes as a container, whatever its keys."""

    _item_form: Form | None = None

    def __new__(cls, /, *sources: Any, **named: Any) -> Any:
        return _Dict(dict(*sources, **named)) if cls is Dict else super().__new__(cls)

    @staticmethod
    def empty(key_type: Any, value_type: Any, n_keys: int = 0) -> Dict:
        """An empty dict whose keys and values are converted to these types."""
        made: Dict = Dict()
        made._item_form = ("tuple", (_form_of(key_type), _form_of(value_type)))
        return made


def _plain(value: Any) -> Any:
    return value._read() if isinstance(value, _Typed) else value


def _reading(function: Callable[..., Any]) -> Any:
    """A method that calls a function on plain objects."""
    return lambda self, *args: function(self._read(), *map(_plain, args))


def _reflected(function: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: function(other, self._read())


def _changing(name: str) -> Any:
    return lambda self, *args, **named: getattr(self._own(), name)(*args, **named)


class _Typed(_core.ByReference):
    _item_form: Form | None = None
    __hash__ = None  # type: ignore[assignment]
    __eq__, __ne__ = _reading(operator.eq), _reading(operator.ne)
    __repr__ = reprlib.recursive_repr()(_reading(repr))
    clear = _changing("clear")

    def copy(self) -> Self:
        made = type(self)(self._read().copy())
        made._item_form = self._item_form
        return made


class _List(_Typed):
    __class__ = List  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = map(_reading, (operator.lt, operator.le, operator.gt, operator.ge))
    __add__, __radd__ = _reading(operator.add), _reflected(operator.add)
    __mul__ = __rmul__ = _reading(operator.mul)
    reverse, sort = _changing("reverse"), _changing("sort")

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return List, (), vars(self) or None, iter(self._read())

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice) and self._get(0):
            return [self[at] for at in range(*index.indices(len(self)))]
        found = self._get(index)
        return found[0] if found else self._own()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            self._own()[index] = [_converted(item, self._item_form) for item in value]
        elif not self._set(operator.index(index), value := _converted(value, self._item_form)):
            self._own()[index] = value

    def __delitem__(self, index: Any) -> None:
        if not self._remove(index):
            del self._own()[index]

    def append(self, item: Any) -> None:
        if not self._set(None, item := _converted(item, self._item_form)):
            self._own().append(item)

    def pop(self, index: SupportsIndex = -1) -> Any:
        found = self._get(index)
        return found[0] if found and self._remove(index) else self._own().pop(index)

    def insert(self, index: SupportsIndex, item: Any) -> None:
        self._own().insert(index, _converted(item, self._item_form))

    def extend(self, items: Iterable[Any]) -> None:
        more = [_converted(item, self._item_form) for item in _plain(items)]
        stored = 0
        while stored < len(more) and self._set(None, more[stored]):
            stored += 1
        if stored < len(more):
            self._own().extend(more[stored:])

    def __iadd__(self, items: Iterable[Any]) -> Self:  # type: ignore[misc]
        self.extend(items)
        return self

    def __imul__(self, count: SupportsIndex) -> Self:  # type: ignore[misc]
        self._own().__imul__(count)
        return self

    def __contains__(self, item: object) -> bool:
        return _sought(item, self._item_form) in self._read()

    def count(self, item: Any) -> Any:
        return self._read().count(_sought(item, self._item_form))

    def index(self, item: Any, *bounds: Any) -> Any:
        return self._read().index(_sought(item, self._item_form), *bounds)

    def remove(self, item: Any) -> None:
        self._own().remove(_sought(item, self._item_form))


class _Dict(_Typed):
    __class__ = Dict  # type: ignore[assignment]
    __or__, __ror__ = _reading(operator.or_), _reflected(operator.or_)
    popitem = _changing("popitem")

    def keys(self) -> KeysView[Any]:
        return KeysView(self)

    def values(self) -> ValuesView[Any]:
        return ValuesView(self)

    def items(self) -> ItemsView[Any, Any]:
        return ItemsView(self)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return Dict, (), vars(self) or None, None, iter(self._read().items())

    def _keys(self, keys: list[Any]) -> Iterator[Any]:
        """Unlike a dict's own iterator, it lets the items move to where compiled code has them."""
        for key in keys:
            yield key
            if len(self) != len(keys):
                raise RuntimeError("dictionary changed size during iteration")

    def __iter__(self) -> Iterator[Any]:
        return self._keys(list(self._read()))

    def __reversed__(self) -> Iterator[Any]:
        return self._keys(list(reversed(self._read())))

    def _key(self, key: Any) -> Any:
        return _sought(key, self._item_form[1][0]) if self._item_form else key

    def _find(self, key: Any) -> tuple[Any, ...]:
        """A key's value in a tuple, or an empty one."""
        found = self._get(key := self._key(key))
        if found is not None:
            return found
        plain = self._own()
        return (plain[key],) if key in plain else ()

    def __getitem__(self, key: Any) -> Any:
        if found := self._find(key):
            return found[0]
        raise KeyError(self._key(key))

    def __contains__(self, key: object) -> bool:
        return bool(self._find(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return (*self._find(key), default)[0]

    def __setitem__(self, key: Any, value: Any) -> None:
        forms = self._item_form[1] if self._item_form else (None, None)
        key, value = _converted(key, forms[0]), _converted(value, forms[1])
        if not self._set(key, value):
            self._own()[key] = value

    def __delitem__(self, key: Any) -> None:
        if not self._remove(key := self._key(key)):
            del self._own()[key]

    def pop(self, key: Any, *default: Any) -> Any:
        found = self._get(key := self._key(key))
        if found == () and default:
            return default[0]
        return found[0] if found and self._remove(key) else self._own().pop(key, *default)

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


# Messages name the class that the user knows.
_List.__name__, _Dict.__name__ = "List", "Dict"
