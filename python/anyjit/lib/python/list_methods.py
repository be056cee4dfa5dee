"""The methods of lists that are containers."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import append_all, new_list, position_in
from anyjit.lib.python.lists import is_descending
from anyjit.lib.table import override


@override(list.append)
def append(items, item, /):
    p.insert_at(p.boxed(items), len(items), item)


@override(list.extend)
def extend(items, more, /):
    append_all(p.boxed(items), more)


@override(list.insert)
def insert(items, index, item, /):
    at = p.index(index)
    p.insert_at(p.boxed(items), max(at + len(items), 0) if at < 0 else min(at, len(items)), item)


@override(list.pop)
def pop(items, index=-1, /):
    items = p.boxed(items)
    if len(items) == 0:
        raise IndexError("pop from empty list")
    at = position_in(items, index, "pop index out of range")
    item = p.item_at(items, at)
    p.method(items, "remove", at, at + 1)
    return item


@override(list.remove)
def remove(items, wanted, /):
    items = p.boxed(items)
    for at in range(len(items)):
        if p.is_same_item(p.item_at(items, at), wanted):
            p.method(items, "remove", at, at + 1)
            return
    raise ValueError("list.remove(x): x not in list")


@override(list.clear, dict.clear, set.clear)
def clear(items, /):
    p.method(p.boxed(items), "clear")


@override(list.count, tuple.count)
def count(items, wanted, /):
    total = 0
    for item in items:
        total += 1 if p.is_same_item(item, wanted) else 0
    return total


@override(list.reverse)
def reverse(items, /):
    items = p.boxed(items)
    for low in range(len(items) // 2):
        high, item = len(items) - 1 - low, p.item_at(items, low)
        p.store_at(items, low, p.item_at(items, high))
        p.store_at(items, high, item)


def _stable_order(keys, descending):
    """The positions of the keys once sorted, by merging runs that double in length."""
    count = len(keys)
    order, merged, width = np.arange(count), np.empty(count, np.int64), 1
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for at in range(start, stop):
                takes_right = left == middle
                if left < middle and right < stop:
                    a, b = p.read(order, (left,)), p.read(order, (right,))
                    a, b = p.select(descending, a, b), p.select(descending, b, a)
                    takes_right = bool(p.item_at(keys, a) < p.item_at(keys, b))
                p.write(merged, (at,), p.read(order, (p.select(takes_right, right, left),)))
                left, right = left + (not takes_right), right + takes_right
        order, merged, width = merged, order, 2 * width
    return order


@override(list.sort)
def sort(items, /, *, key=None, reverse=False):
    items = p.boxed(items)
    before = new_list(items)
    keys = before if key is None else new_list(map(key, before))
    if len(items) != len(before):
        raise ValueError("list modified during sort")
    for at, source in enumerate(_stable_order(keys, is_descending(reverse))):
        p.store_at(items, at, p.item_at(before, source))
