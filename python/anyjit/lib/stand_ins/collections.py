"""`defaultdict`, `Counter` and `deque`. Each is a subclass of the real one, so that `isinstance` agrees."""

import collections
import dataclasses
import operator
import weakref
from typing import Any

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import new_list, position_in
from anyjit.lib.python.objects import call_factory
from anyjit.lib.table import override

EXACT_INTEGERS = True


class _Mapping:
    """What both kinds of dict pass on to their `table`."""

    def __len__(self):
        return len(self.table)

    def __iter__(self):
        return p.iterable(self.table)

    def __contains__(self, key):
        return key in self.table

    def __setitem__(self, key, value):
        self.table[key] = value

    def __delitem__(self, key):
        del self.table[key]

    def __eq__(self, other):
        p.refuse("a Counter or a defaultdict cannot be compared in compiled code", "compare dict() of it")

    def keys(self):
        return self.table.keys()

    def values(self):
        return self.table.values()

    def items(self):
        return self.table.items()

    def get(self, key, default=None, /):
        return self.table.get(key, default)

    def pop(self, key, *default):
        return self.table.pop(key, *default)

    def popitem(self):
        return self.table.popitem()

    def setdefault(self, key, default=None, /):
        return self.table.setdefault(key, default)

    def clear(self):
        self.table.clear()


@dataclasses.dataclass(eq=False)
class DefaultDict(_Mapping, collections.defaultdict):
    factory: Any
    table: Any

    def __getitem__(self, key):
        at = p.find(self.table, key)
        if at >= 0:
            return p.item_at(self.table, at)[1]
        if self.factory is None:
            raise KeyError(key)
        made = call_factory(self.factory)
        self.table[key] = made
        return made

    def update(self, source=(), /, **named):
        self.table.update(source, **named)

    def copy(self):
        return DefaultDict(self.factory, self.table.copy())

    @staticmethod
    def in_python(factory, table):
        return table.owner if type(table) is _Table else collections.defaultdict(factory, table)


@override(collections.defaultdict)
def make_default_dict(factory=None, source=(), /, **named):
    return DefaultDict(factory, dict(source, **named))


@dataclasses.dataclass(eq=False)
class Counter(_Mapping, collections.Counter):
    table: Any

    def __getitem__(self, key):
        return self.table.get(key, 0)

    def __delitem__(self, key):
        self.table.pop(key, None)

    def _add(self, source, sign):
        if isinstance(source, dict):
            for key, count in source.items():
                self[key] = self[key] + count if sign > 0 else self[key] - count
        elif source is not None:
            for key in source:
                self[key] += sign

    def update(self, source=None, /, **named):
        self._add(source, 1)
        self._add(named, 1)

    def subtract(self, source=None, /, **named):
        self._add(source, -1)
        self._add(named, -1)

    def total(self):
        return sum(self.table.values())

    def most_common(self, n=None):
        pairs = sorted(self.table.items(), key=lambda pair: pair[1], reverse=True)
        return pairs if n is None else pairs[: max(n, 0)]

    def copy(self):
        return Counter(self.table.copy())

    @staticmethod
    def in_python(table):
        return table.owner if type(table) is _Table else collections.Counter(table)


@override(collections.Counter)
def make_counter(source=None, /, **named):
    made = Counter(p.new_container("dict"))
    made.update(source, **named)
    return made


@dataclasses.dataclass(eq=False)
class Deque(collections.deque):
    """The items of a list from a position on. `marks` has that position, and a count of the changes."""

    slots: Any
    marks: Any
    limit: Any

    @property
    def maxlen(self):
        return self.limit

    def __len__(self):
        return len(self.slots) - self.marks[0]

    def _place_of(self, index):
        return self.marks[0] + position_in(range(len(self)), index, "deque index out of range")

    def __getitem__(self, index):
        return self.slots[self._place_of(index)]

    def __setitem__(self, index, value):
        self.slots[self._place_of(index)] = value

    def __iter__(self):
        changes = self.marks[1]

        def step(at):
            if self.marks[1] != changes:
                raise RuntimeError("deque mutated during iteration")
            return (self[at],) if at < len(self) else None

        return p.sequence(len(self), lambda at: self[at], step)

    def __contains__(self, item):
        return item in p.iterable(self)

    def __eq__(self, other):
        return isinstance(other, collections.deque) and new_list(self) == new_list(other)

    def append(self, item, /):
        self.slots.append(item)
        self.marks[1] += 1
        if self.limit is not None and len(self) > self.limit:
            self.popleft()

    def appendleft(self, item, /):
        if self.marks[0] == 0:
            # As much room as it has items, so that each costs a constant time on average.
            self.marks[0] = len(self.slots) // 2 + 1
            self.slots[:0] = new_list((item,)) * self.marks[0]
        self.marks[0] -= 1
        self.marks[1] += 1
        self.slots[self.marks[0]] = item
        if self.limit is not None and len(self) > self.limit:
            self.pop()

    def _take_one(self):
        if len(self) == 0:
            raise IndexError("pop from an empty deque")
        self.marks[1] += 1

    def pop(self):
        self._take_one()
        return self.slots.pop()

    def popleft(self):
        self._take_one()
        item = self.slots[self.marks[0]]
        self.marks[0] += 1
        if self.marks[0] > len(self) + 8:
            del self.slots[: self.marks[0]]
            self.marks[0] = 0
        return item

    def extend(self, items, /):
        for item in new_list(items):
            self.append(item)

    def extendleft(self, items, /):
        for item in new_list(items):
            self.appendleft(item)

    def clear(self):
        self.slots.clear()
        self.marks[0] = 0
        self.marks[1] += 1

    def rotate(self, n=1, /):
        count = max(len(self), 1)
        turns = n % count
        for _ in range(turns if 2 * turns <= count else 0):
            self.appendleft(self.pop())
        for _ in range(count - turns if 2 * turns > count else 0):
            self.append(self.popleft())

    def count(self, item, /):
        return new_list(self).count(item)

    def copy(self):
        return make_deque(self, self.limit)

    @staticmethod
    def in_python(slots, marks, limit):
        return slots.owner if type(slots) is _Column else collections.deque(slots[marks[0] :], limit)


@override(collections.deque)
def make_deque(iterable=(), maxlen=None):
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    made = Deque(new_list(), new_list((0, 0)), None if maxlen is None else p.index(maxlen))
    made.extend(iterable)
    return made


# What is passed in place of Python's own. `_part` has a number that tells it from all other containers, and
# the object that a call reads and writes. With `_item_form` it is always a container.


class _Table(dict):
    _item_form = None

    def __init__(self, owner):
        super().__init__(owner)
        self.owner, self._part = owner, (id(owner), owner)


class _Column(list):
    """One of the two lists of a `Deque`.

    Both share `state`, which has the items as they were last read or put back, and a reference to each.
    """

    _item_form = None

    def __init__(self, items, owner, offset, state):
        super().__init__(items)
        self.owner, self._key, self._state = owner, id(owner) + offset, state

    @property
    def _part(self):
        return self._key, self

    def put_back(self):
        old, slots, marks = self._state
        new = self._state[0] = slots()[marks()[0] :]
        if len(new) >= len(old) and all(map(operator.is_, old, new)):
            self.owner.extend(new[len(old) :])
            return
        # What another thread has added meanwhile is kept.
        now = list(self.owner)
        if all(map(operator.is_, old, now)):
            new = new + now[len(old) :]
        elif len(new) >= len(old):
            new = _with_replaced(now, old, new) + new[len(old) :]
        self.owner.clear()
        self.owner.extend(new)

    def read_again(self):
        old, slots, marks = self._state
        slots()[:] = self._state[0] = list(self.owner)
        marks()[:] = 0, marks()[1] + (len(old) != len(slots()))


def _with_replaced(items, old, new):
    """Runs as Python. The items with each old one replaced by its new one, wherever it is by now."""
    made, places = list(items), {id(item): at for at, item in enumerate(items)}
    for at, (before, after) in enumerate(zip(old, new)):
        place = at if at < len(items) and items[at] is before else places.get(id(before))
        if after is not before and place is not None:
            made[place] = after
    return made


def take_apart(value):
    if type(value) is collections.Counter:
        return Counter, [_Table(value)]
    if type(value) is collections.defaultdict:
        return DefaultDict, [value.default_factory, _Table(value)]
    state = [list(value)]
    columns = [_Column(state[0], value, 0, state), _Column((0, 0), value, 1, state)]
    state += map(weakref.ref, columns)
    return Deque, [*columns, value.maxlen]
