"""The methods of dicts."""

from anyjit._calling._generators import Deferred
from anyjit.lib import primitives as p
from anyjit.lib.python.containers import keys_of, pairs_of, values_of
from anyjit.lib.table import override


@override(dict)
def make_dict(source=(), /, **named):
    made = p.new_container("dict")
    update(made, source, **named)
    return made


override(dict.copy)(make_dict)


@override(dict.update)
def update(table, source=(), /, **named):
    table = p.boxed(table)
    for key, value in pairs_of(source) if isinstance(source, dict) else source:
        p.put(table, (key, value))
    for name in named:
        p.put(table, (name, named[name]))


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
        p.put(table, (key, default))
    return table[key]


@override(dict.pop)
def pop(table, key, default=..., /):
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
