"""`copy`, and the functions of `dataclasses`."""

import copy
import dataclasses

from anyjit.lib import primitives as p
from anyjit.lib.addresses import address_of
from anyjit.lib.operands import is_array, is_number
from anyjit.lib.table import at_compile_time, override


def _is_immutable(x):
    if type(x) is tuple:
        return all([_is_immutable(item) for item in x])  # noqa: C419
    return x is None or is_number(x) or isinstance(x, (str, bytes, range)) or p.is_atomic(x)


@at_compile_time
def _fields_of(cls):
    return tuple(field.name for field in dataclasses.fields(cls)) if dataclasses.is_dataclass(cls) else None


@at_compile_time
def _changeable_fields(cls):
    if (
        not dataclasses.is_dataclass(cls)
        or cls.__dataclass_params__.frozen
        or cls.__module__.startswith("anyjit.")
    ):
        return ()
    return tuple(field.name for field in dataclasses.fields(cls))


def _refuse(x):
    p.refuse(f"compiled code cannot copy {p.describe(x)}", "give its class a `__copy__`, or build the copy")


@override(copy.copy)
def shallow_copy(x):
    if x is None:
        return None
    if p.is_variant(x):
        return p.with_member(x, shallow_copy)
    if _is_immutable(x) or isinstance(x, tuple):
        return x
    if p.has_fields(x):
        return (
            p.copy_fields(x, lambda field: field) if p.special_method(x, "__copy__") is None else x.__copy__()
        )
    if is_array(x):
        return x.copy("K")
    if not hasattr(x, "copy"):
        _refuse(x)
    return x.copy()


def _meet(identity, seen):
    """Python copies once what is held twice.

    Compiled code has no table that could hold any copy, and so raises.
    """
    if identity in seen:
        raise ValueError("compiled code cannot make a deep copy of something that is held twice")
    seen.add(identity)


def _deep(x, seen):
    if x is None:
        return None
    if p.is_variant(x):
        return p.with_member(x, lambda member: _deep(member, seen))
    if _is_immutable(x):
        return x
    if type(x) is tuple:
        return tuple([_deep(item, seen) for item in x])
    if is_array(x):
        if x.size:
            _meet((int(address_of(x)), x.ndim, x.size), seen)
        return x.copy("K")
    if type(x) in (list, dict, set):
        x = p.boxed(x)
    elif not p.has_fields(x) or p.special_method(x, "__deepcopy__") is not None:
        _refuse(x)
    if p.identity_of(x) is not None:
        _meet((p.identity_of(x), -1, 0), seen)
    if not p.has_fields(x):
        return _deep_items(x, seen)
    made = p.copy_fields(x, lambda field: _deep(field, seen))
    # A dataclass's instances have an identity only once something assigns to one.
    for name in _changeable_fields(type(x))[:1]:
        object.__setattr__(made, name, getattr(made, name))
    return made


def _deep_items(x, seen):
    made = p.empty_like(x)
    for item in x:
        if isinstance(x, dict):
            made[_deep(item, seen)] = _deep(x[item], seen)
        elif isinstance(x, set):
            made.add(_deep(item, seen))
        else:
            made.append(_deep(item, seen))
    return made


@override(copy.deepcopy)
def deep_copy(x):
    return x.copy("K") if is_array(x) else _deep(x, p.new_container("set"))


def _checked_fields(record):
    names = _fields_of(type(record))
    if names is None:
        raise TypeError("the function should be called on dataclass instances")
    return names


@override(dataclasses.replace)
def replace(record, /, **changes):
    names = _checked_fields(record)
    for name in changes:
        if name not in names:
            p.refuse(f"{p.describe(record)} has no field `{name}`", "check its name")
    return type(record)(*[changes[name] if name in changes else getattr(record, name) for name in names])


def _converted(x, convert):
    """A copy in which each dataclass, at any depth, has been given to `convert`."""
    if x is None:
        return None
    if p.is_variant(x):
        return p.with_member(x, lambda member: _converted(member, convert))
    if p.has_fields(x) and _fields_of(type(x)) is not None:
        return convert(x)
    if isinstance(x, tuple):
        items = [_converted(item, convert) for item in x]
        return tuple(items) if type(x) is tuple else type(x)(*items)
    if type(x) is list:
        return [_converted(item, convert) for item in x]
    if type(x) is dict and p.is_record_dict(x):
        return p.copy_fields(x, lambda field: _converted(field, convert))
    if type(x) is dict:
        return {_converted(key, convert): _converted(x[key], convert) for key in x}
    return deep_copy(x)


@override(dataclasses.astuple)
def as_tuple(record):
    return tuple([_converted(getattr(record, name), as_tuple) for name in _checked_fields(record)])


@override(dataclasses.asdict)
def as_dict(record):
    return {name: _converted(getattr(record, name), as_dict) for name in _checked_fields(record)}
