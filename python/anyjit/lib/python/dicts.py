"""The methods of dicts."""

from anyjit._calling._generators import Deferred
from anyjit.lib import primitives as p
from anyjit.lib.python.containers import keys_of, pairs_of, store_item, values_of
from anyjit.lib.table import override


@override(dict)
def make_dict(source=(), /, **named):
    pairs = _pairs(source)
    made, is_filled = p.new_dict(pairs)
    update(made, () if is_filled else pairs, **named)
    return made


def _pairs(source):
    if p.special_method(source, "keys") is not None:
        keys = list(source.keys())
        return p.sequence(len(keys), lambda at: (keys[at], source[keys[at]]))
    return pairs_of(source) if isinstance(source, dict) else source


override(dict.copy)(make_dict)


@override(vars(dict)["fromkeys"])
def from_keys(cls, keys, value=None, /):
    return {key: value for key in keys}  # noqa: C420


@override(dict.update)
def update(table, source=(), /, **named):
    table = p.boxed(table)
    for key, value in _pairs(source):
        store_item(table, key, value)
    for name in named:
        store_item(table, name, named[name])


@override(dict.keys)
def keys(table, /):
    return Deferred(keys_of, (table,))


@override(dict.values)
def values(table, /):
    return Deferred(values_of, (table,))


@override(dict.items)
def items(table, /):
    return Deferred(pairs_of, (table,))


@override(dict.get)
def get(table, key, default=None, /):
    if not p.is_container(table):
        return table[key] if key in table else default
    at = p.find(table, key)
    return p.item_at(table, at)[1] if at >= 0 else default


@override(dict.setdefault)
def set_default(table, key, default=None, /):
    if key not in p.boxed(table):
        store_item(table, key, default)
    return table[key]


@override(dict.pop)
def pop(table, key, default=..., /):
    if p.is_record_dict(table):
        if default is not ... and key not in table:
            return default
        value = table[key]
        del table[key]
        return value
    at = p.find(p.boxed(table), key)
    if at < 0:
        if default is ...:
            raise KeyError(key)
        return default
    value = p.item_at(table, at)[1]
    p.method(table, "discard", at)
    return value


def pop_last(table, message):
    if len(p.boxed(table)) == 0:
        raise KeyError(message)
    at = p.method(table, "last_position")
    item = p.item_at(table, at)
    p.method(table, "discard", at)
    return item


@override(dict.popitem)
def pop_item(table, /):
    return pop_last(table, "popitem(): dictionary is empty")
