"""`heapq`."""

import heapq

from anyjit.lib import primitives as p
from anyjit.lib.operands import counted
from anyjit.lib.python.containers import append_all, new_list
from anyjit.lib.python.list_methods import append, pop
from anyjit.lib.table import override


def _heap(heap):
    if not isinstance(heap, list):
        p.refuse(f"a heap must be a list, not {p.describe(heap)}", "make one with list(...)")
    return p.boxed(heap)


def _rise(heap, top, at, item):
    """Stores an item at a position, or as far above it as it belongs."""
    while at > top:
        parent = p.item_at(heap, (at - 1) >> 1)
        if not item < parent:
            break
        p.store_at(heap, at, parent)
        at = (at - 1) >> 1
    p.store_at(heap, at, item)


def _sink(heap, top, item):
    """Replaces the item at the top of a subtree. The gap goes down to a leaf first, as in CPython."""
    at, count = top, len(heap)
    while 2 * at + 1 < count:
        child = 2 * at + 1
        if child + 1 < count and not p.item_at(heap, child) < p.item_at(heap, child + 1):
            child += 1
        p.store_at(heap, at, p.item_at(heap, child))
        at = child
    _rise(heap, top, at, item)


@override(heapq.heappush)
def push(heap, item, /):
    append(_heap(heap), item)
    _rise(heap, 0, len(heap) - 1, p.item_at(heap, len(heap) - 1))


@override(heapq.heapreplace)
def replace_least(heap, item, /):
    if len(_heap(heap)) == 0:
        raise IndexError("index out of range")
    least = p.item_at(heap, 0)
    _sink(heap, 0, item)
    return least


@override(heapq.heappop)
def pop_least(heap, /):
    if len(_heap(heap)) == 0:
        raise IndexError("index out of range")
    last = pop(heap)
    return replace_least(heap, last) if len(heap) else last


@override(heapq.heappushpop)
def push_and_pop(heap, item, /):
    return replace_least(heap, item) if len(_heap(heap)) and p.item_at(heap, 0) < item else item


@override(heapq.heapify)
def make_heap(heap, /):
    for top in range(len(_heap(heap)) // 2 - 1, -1, -1):
        _sink(heap, top, p.item_at(heap, top))


def _first(n, iterable, key, reverse):
    # With nothing to find, Python asks for no item and calls no key.
    items = new_list()
    if n > 0:
        append_all(items, iterable)
    return sorted(items, key=key, reverse=reverse)[: max(counted(n), 0)]


@override(heapq.nsmallest)
def smallest(n, iterable, key=None):
    return _first(n, iterable, key, False)


@override(heapq.nlargest)
def largest(n, iterable, key=None):
    return _first(n, iterable, key, True)
