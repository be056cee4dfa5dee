"""Lists, dicts and sets that live in the runtime's memory, and so can be shared, nested and changed.

The compiler calls these by name, for the syntax of subscripts and operators. The methods are in
`list_methods.py`, `dicts.py` and `sets.py`. A dict's item is a key and a value, and a set's a tuple of a key.
"""

from anyjit._calling._generators import Deferred
from anyjit.lib import primitives as p
from anyjit.lib.python import record_dicts

# More would not fit in any memory, and their count might wrap.
MOST_ITEMS = 1 << 58


def new_list(items=()):
    made = p.new_container("list")
    append_all(made, items)
    return made


def append_all(items, more):
    if p.is_container(more) and isinstance(more, list):
        # They may be one list.
        _insert_all(items, len(items), len(more), lambda at: p.item_at(more, at))
    elif isinstance(more, range):
        _insert_all(items, len(items), len(more), lambda at: more.start + at * more.step)
    else:
        for item in more:
            p.insert_at(items, len(items), item)


def _insert_all(items, start, count, item):
    """Inserts `item(0)`, `item(1)` and so on, which must not fail. All the room is made first, at one go."""
    if count > 0:
        p.insert_at(items, start, item(0), count)
        for at in range(1, count):
            p.store_at(items, start + at, item(at))


def box(plain):
    """A container with the items of a plain list or dict."""
    return dict(plain) if isinstance(plain, dict) else new_list(plain)


def collect(target, *item):
    """Adds one of a comprehension's items."""
    if isinstance(target, list):
        p.insert_at(target, len(target), item[0])
    elif isinstance(target, dict) and len(item) == 1:
        key, value = item[0]
        p.put(target, (key, value))
    else:
        p.put(target, item)


def fill_cell(cell, items):
    """Binds a variable that an inner function assigns to, or with no item unbinds it."""
    if items and len(cell):
        p.store_at(cell, 0, items[0])
    elif items:
        p.insert_at(cell, 0, items[0])
    else:
        p.method(cell, "clear")


def read_cell(cell, name):
    if len(cell) == 0:
        raise UnboundLocalError(f"cannot access variable '{name}' where it is not associated with a value")
    return p.item_at(cell, 0)


def position_in(items, index, message):
    index, count = p.index(index), len(items)
    if (index < -count) | (index >= count):
        raise IndexError(message)
    return p.select(index < 0, index + count, index)


def chosen_by(items, index):
    """The range of the positions that a slice picks."""
    return chosen_among(len(items), index)


def chosen_among(count, index):
    step = 1 if index.step is None else p.index(index.step)
    if step == 0:
        raise ValueError("slice step cannot be zero")
    low = p.select(step < 0, -1, 0)

    def bound(given, default):
        if given is None:
            return default
        return min(max(p.index(given) + p.select(given < 0, count, 0), low), count + low)

    first, last = p.select(step < 0, count - 1, 0), p.select(step < 0, -1, count)
    return range(bound(index.start, first), bound(index.stop, last), step)


def sliced(items, index):
    return [items[at] for at in chosen_by(items, index)]


def found(table, key):
    """The position of a key that must be there."""
    at = p.find(table, key)
    if at < 0:
        raise KeyError(key)
    return at


def _require(items, classes, action):
    if not isinstance(items, classes):
        p.refuse(f"{p.describe(items)} does not support {action}", "use a list or a dict")


def item_of(items, index):
    _require(items, (list, dict), "subscripts")
    if p.is_record_dict(items):
        return record_dicts.item_of(items, index)
    if not p.is_container(items):
        for key in items:
            if key == index:
                return items[key]
        raise KeyError(index)
    if isinstance(items, dict):
        return p.item_at(items, found(items, index))[1]
    if not isinstance(index, slice):
        return p.item_at(items, position_in(items, index, "list index out of range"))
    made = new_list()
    for at in chosen_by(items, index):
        p.insert_at(made, len(made), p.item_at(items, at))
    return made


def store_item(items, index, value):
    _require(items, (list, dict), "item assignment")
    items = p.boxed(items)
    if p.is_record_dict(items):
        p.store_field(items, index, value)
    elif isinstance(items, dict):
        p.put(items, (index, value))
    elif isinstance(index, slice):
        _store_slice(items, index, new_list(value))
    else:
        p.store_at(items, position_in(items, index, "list assignment index out of range"), value)


def _store_slice(items, index, values):
    places = chosen_by(items, index)
    if places.step == 1:
        start, replaced = places.start, min(len(places), len(values))
        for at in range(replaced):
            p.store_at(items, start + at, p.item_at(values, at))
        p.method(items, "remove", start + replaced, start + len(places))
        _insert_all(
            items, start + replaced, len(values) - replaced, lambda at: p.item_at(values, replaced + at)
        )
        return
    if len(values) != len(places):
        raise ValueError(
            f"attempt to assign sequence of size {len(values)} to extended slice of size {len(places)}"
        )
    for at in range(len(places)):
        p.store_at(items, places.start + at * places.step, p.item_at(values, at))


def delete_item(items, index):
    _require(items, (list, dict), "item deletion")
    items = p.boxed(items)
    if p.is_record_dict(items):
        record_dicts.item_of(items, index)
        p.delete_field(items, index)
    elif isinstance(items, dict):
        p.method(items, "discard", found(items, index))
    elif isinstance(index, slice):
        _delete_slice(items, chosen_by(items, index))
    else:
        at = position_in(items, index, "list assignment index out of range")
        p.method(items, "remove", at, at + 1)


def _delete_slice(items, places):
    count = len(places)
    if count == 0:
        return
    lowest = min(places.start, places.start + (count - 1) * places.step)
    if abs(places.step) == 1 or count == 1:
        p.method(items, "remove", lowest, lowest + count)
        return
    kept, end = lowest, lowest + (count - 1) * abs(places.step) + 1
    for at in range(lowest, end):
        if at not in places:
            p.store_at(items, kept, p.item_at(items, at))
            kept += 1
    p.method(items, "remove", kept, end)


def _has_pair(table, pair):
    if not isinstance(pair, tuple) or len(pair) != 2:
        return False
    at = p.find(table, pair[0])
    return at >= 0 and p.is_same_item(p.item_at(table, at)[1], pair[1])


def contains(items, wanted):
    if p.is_record_dict(items) and p.is_literal(wanted):
        return p.field_tag(items, wanted) != 0
    if isinstance(items, Deferred) and items.function is pairs_of and p.is_container(items.args[0]):
        return _has_pair(items.args[0], wanted)
    if isinstance(items, Deferred) and items.function is keys_of:
        return wanted in items.args[0]
    if p.is_container(items) and isinstance(items, (dict, set)):
        return p.find(items, wanted) >= 0
    for item in items:
        if p.is_same_item(item, wanted):
            return True
    return False


def _entries(table, part):
    """A sequence of `part(item)` for the items of a dict or a set, which must keep its keys meanwhile."""
    state, count = p.state_of(table), len(table)

    def check():
        if p.state_of(table) != state:
            if isinstance(table, set):
                raise RuntimeError("Set changed size during iteration")
            if len(table) == count:
                raise RuntimeError("dictionary keys changed during iteration")
            raise RuntimeError("dictionary changed size during iteration")

    def item(at):
        check()
        return part(p.item_at(table, p.method(table, "position", at)))

    def step(at):
        check()
        return (part(p.item_at(table, p.method(table, "position", at))),) if at < count else None

    return p.sequence(count, item, step)


def keys_of(table):
    return _entries(table, lambda item: item[0]) if p.is_container(table) else p.iterable(p.keys(table))


def values_of(table):
    if p.is_container(table):
        return _entries(table, lambda item: item[1])
    return _for_each_key(table, lambda key: table[key])


def pairs_of(table):
    if p.is_container(table):
        return _entries(table, lambda item: item)
    return _for_each_key(table, lambda key: (key, table[key]))


def _for_each_key(table, part):
    keys = p.keys(table)
    if isinstance(keys, tuple):
        return tuple([part(key) for key in keys])
    return p.sequence(len(keys), lambda at: part(keys[at]))


def watched(items):
    """What a generator keeps of a dict, a view or a set that it loops over, to see if its size changes."""
    return items if isinstance(items, list) else Deferred(_unless_resized, (items, len(items)))


def _unless_resized(items, count):
    if len(items) != count:
        if isinstance(items, set):
            raise RuntimeError("Set changed size during iteration")
        raise RuntimeError("dictionary changed size during iteration")
    return p.iterable(items)


def items_of(items):
    """What a loop over a container goes through. One over a list sees the items that are added meanwhile."""
    if isinstance(items, (dict, set)):
        return keys_of(items)
    if not isinstance(items, list):
        return p.sequence(None, None, lambda _: p.advance(items))
    count = len(items)

    def step(at):
        if p.follows_numba() and len(items) != count and p.state_of(items) < 0:
            raise RuntimeError("list was mutated during iteration")
        return (p.item_at(items, at),) if at < len(items) else None

    return p.sequence(count, lambda at: items[at], step)


def _refuse_operands(symbol, a, b):
    p.refuse(
        f"`{symbol}` is not supported between {p.describe(a)} and {p.describe(b)}", "convert one of them"
    )


def _are(cls, a, b):
    return isinstance(a, cls) and isinstance(b, cls)


def _append_copies(items, pattern, count):
    width = len(pattern)
    if count > MOST_ITEMS // max(width, 1):
        raise MemoryError
    _insert_all(items, len(items), max(count, 0) * width, lambda at: p.item_at(pattern, at % max(width, 1)))


def repeated(items, count):
    made = new_list()
    _append_copies(made, items if p.is_container(items) else new_list(items), p.index(count))
    return made


def operate(symbol, a, b):
    if symbol == "*" and (isinstance(a, list) or isinstance(b, list)):
        return repeated(a, b) if isinstance(a, list) else repeated(b, a)
    if symbol == "&" and _are(set, a, b):
        return a.intersection(b)
    made = new_list(a) if isinstance(a, list) else dict(a) if isinstance(a, dict) else set(a)
    if type(a) is not type(b):
        _refuse_operands(symbol, a, b)
    update(symbol, made, b)
    return made


def update(symbol, a, b):
    a = p.boxed(a)
    if isinstance(a, list) and symbol == "+":
        a.extend(b)
    elif isinstance(a, list) and symbol == "*":
        if p.index(b) > 0:
            _append_copies(a, a, p.index(b) - 1)
        else:
            a.clear()
    elif symbol == "|" and (isinstance(a, dict) or _are(set, a, b)):
        a.update(b)
    elif _are(set, a, b) and symbol == "&":
        a.intersection_update(b)
    elif _are(set, a, b) and symbol == "-":
        a.difference_update(b)
    elif _are(set, a, b) and symbol == "^":
        a.symmetric_difference_update(b)
    else:
        _refuse_operands(symbol, a, b)


def _holds(symbol, a, b):
    if symbol == "==":
        return a == b
    return a < b if symbol == "<" else a <= b if symbol == "<=" else a > b if symbol == ">" else a >= b


def compare(symbol, a, b):
    if _are(list, a, b):
        if symbol == "==" and len(a) != len(b):
            return False
        for at in range(min(len(a), len(b))):
            if not p.is_same_item(a[at], b[at]):
                return symbol != "==" and bool(_holds(symbol, a[at], b[at]))
        return _holds(symbol, len(a), len(b))
    if _are(range, a, b) and symbol == "==":
        count = len(a)
        return count == len(b) and (count == 0 or (a.start == b.start and (count == 1 or a.step == b.step)))
    if _are(set, a, b):
        return _holds(symbol, len(a), len(b)) and (b.issubset(a) if symbol in (">", ">=") else a.issubset(b))
    if symbol != "==" or isinstance(a, Deferred) or isinstance(b, Deferred):
        _refuse_operands(symbol, a, b)
    if not _are(dict, a, b) or len(a) != len(b):
        return False
    for key in a:
        if key not in b or not p.is_same_item(a[key], b[key]):
            return False
    return True
