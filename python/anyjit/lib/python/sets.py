"""The methods of sets, which keep their items in the order in which they were added."""

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import found
from anyjit.lib.python.dicts import pop_last
from anyjit.lib.table import override


@override(set, set.copy)
def make_set(items=(), /):
    made = p.new_container("set")
    update(made, items)
    return made


def _as_set(items):
    return items if isinstance(items, set) else set(items)


def _is_larger_set(other, members):
    return isinstance(other, set) and len(other) > len(members)


def _common(members, other):
    """The members that `other` has too. Of two sets, only the smaller is gone through."""
    made = p.new_container("set")
    if _is_larger_set(other, members):
        for item in members:
            if item in other:
                add(made, item)
        return made
    for item in other:
        at = p.find(members, item)
        if at >= 0:
            p.put(made, p.item_at(members, at))
    return made


@override(set.add)
def add(members, item, /):
    p.put(members, (item,))


@override(set.update)
def update(members, /, *others):
    for other in others:
        for item in other:
            p.put(members, (item,))


@override(set.discard)
def discard(members, item, /):
    at = p.find(members, item)
    if at >= 0:
        p.method(members, "discard", at)


@override(set.remove)
def remove(members, item, /):
    p.method(members, "discard", found(members, item))


@override(set.pop)
def pop(members, /):
    return pop_last(members, "pop from an empty set")[0]


@override(set.difference_update)
def remove_all(members, /, *others):
    for other in others:
        # It may be the set itself.
        for item in _common(members, other):
            discard(members, item)


@override(set.intersection_update)
def keep_only(members, /, *others):
    for other in others:
        remove_all(members, difference(members, other))


@override(set.symmetric_difference_update)
def toggle(members, other, /):
    for item in set(other):
        if item in members:
            discard(members, item)
        else:
            add(members, item)


@override(set.union)
def union(members, /, *others):
    made = set(members)
    update(made, *others)
    return made


@override(set.intersection)
def intersection(members, /, *others):
    if not others:
        return set(members)
    for other in others:
        members = _common(members, other)
    return members


@override(set.difference)
def difference(members, /, *others):
    others = [_as_set(other) for other in others]
    return {item for item in members if not any([item in other for other in others])}  # noqa: C419


@override(set.symmetric_difference)
def in_only_one(members, other, /):
    made = set(members)
    toggle(made, other)
    return made


def _are_all(items, members, expected):
    for item in items:
        if (item in members) != expected:
            return False
    return True


@override(set.issubset)
def is_subset(members, other, /):
    return _are_all(members, _as_set(other), True)


@override(set.issuperset)
def is_superset(members, other, /):
    return _are_all(other, members, True)


@override(set.isdisjoint)
def is_disjoint(members, other, /):
    if _is_larger_set(other, members):
        return _are_all(members, other, False)
    return _are_all(other, members, False)
