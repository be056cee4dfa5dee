"""Making Python's objects from the values that compiled code returns, raises or prints."""

import functools
import importlib
from types import SimpleNamespace
from typing import Any

from anyjit._compiler._objects import instance_of
from anyjit._compiler._reports import Chain

# Quicker than an `import` statement, for the modules that most programs never need.
_module = functools.cache(importlib.import_module)


def _listed(count: int, storage: Any, types: Any) -> list[object]:
    """A vector's items, from its columns and from whether each number in an item is Python's."""
    if isinstance(types, tuple):
        return list(zip(*(_listed(count, *pair) for pair in zip(storage, types))))
    if isinstance(types, list):
        tags, *views = storage
        members = [_listed(count, views[view], is_python) for is_python, view in types]
        return [members[tag][at] for at, tag in enumerate(tags[:count].tolist())]
    return list(storage[:count].tolist() if types else storage[:count])


def make_container(kind: str, detail: Any, items: list[Any]) -> object:
    """The detail is a generator's function, state and count of states, or else its items' declared form."""
    if kind == "generator":
        return _module("anyjit._calling._generators").suspended(*detail, items)
    if kind == "set":
        return {key for (key,) in items}
    if not detail:
        return items if kind == "list" else dict(items)
    made = getattr(_module("anyjit.typed"), kind.title())(items)
    made._item_form = detail[0]
    return made


def empty_container(kind: str, cls: Any) -> object:
    """One whose items come later, since they may lead back to it. An object's handle comes with its class."""
    if kind == "generator":
        return _module("anyjit._calling._generators").suspended(None, 0, 0, [])
    if cls is not None:
        made = (SimpleNamespace if issubclass(cls, SimpleNamespace) else object).__new__(cls)
        if hasattr(cls, "_struct_fields"):
            # A field that is there already is stored past the property that has its name.
            vars(made).update(dict.fromkeys(cls._struct_fields))
        return made
    return [] if kind == "list" else set() if kind == "set" else {}


def fill_container(empty: Any, items: list[Any]) -> None:
    if isinstance(empty, list):
        empty.extend(items)
    else:
        empty.update([key for (key,) in items] if isinstance(empty, set) else items)


def put_together(kind: str, detail: Any, items: list[Any]) -> object:
    """The object for a group of values that compiled code has returned, raised or printed."""
    match kind:
        case "instance" if items and type(items[-1]) is Chain:
            return items[-1].link(detail(*items[:-1]))
        case "instance":
            return instance_of(detail, items)
        case "dict":
            return dict(zip(detail, items))
        case "flat list":
            return _listed(*items)
        case "empty":
            return _module("numpy").empty(0, detail)
        case "numpy text":
            return getattr(_module("numpy"), f"{type(items[0]).__name__}_")(items[0])
        case "slice":
            return slice(*items)
        case "range":
            return range(*items)
        case "field" if isinstance(items[0], tuple) and items[1] == "shape":
            # NumPy's messages show shapes with no spaces.
            return str(tuple(map(int, items[0]))).replace(" ", "")
        case "field" if detail == "-":
            # It was formatted only to see whether that fails.
            return ""
        case "field":
            return format(
                {"r": repr, "s": str, "a": ascii}[detail](items[0]) if detail else items[0], items[1]
            )
    return "".join(map(str, items))
