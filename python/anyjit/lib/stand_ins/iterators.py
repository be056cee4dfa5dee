"""`itertools`. Each iterator keeps its position in a small array, so it can be used up a part at a time."""

import dataclasses
import itertools
import operator
from typing import Any

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.python.containers import new_list
from anyjit.lib.python.iterators import is_fixed, item_at, step
from anyjit.lib.table import override

EXACT_INTEGERS = True

INDEX = np.dtype(np.int64)


@dataclasses.dataclass(eq=False)
class Iterator:
    """`advance(*state)` gives each item in a tuple, and then `None`."""

    advance: Any
    state: Any

    def __iter__(self):
        return p.sequence(None, None, lambda _: self.advance(*self.state))

    def __next__(self):
        found = self.advance(*self.state)
        if found is None:
            raise StopIteration
        return found[0]


def _counters(count):
    made = p.alloc((count,), INDEX)
    for at in range(count):
        p.write(made, (at,), 0)
    return made


def _get(counters, at=0):
    return int(p.read(counters, (at,)))


def _set(counters, value, at=0):
    p.write(counters, (at,), value)


def _take_turn(counters, at=0):
    turn = _get(counters, at)
    _set(counters, turn + 1, at)
    return turn


def _puller(iterable):
    """A function that gives the next item in a tuple, or `None`."""
    items, taken = p.iterable(iterable), _counters(1)
    return lambda: step(items, _take_turn(taken))


def _pool(iterable):
    """The items, as they are now and in a form that can be indexed."""
    if isinstance(iterable, (tuple, range, str, bytes)):
        return p.iterable(iterable)
    return p.iterable(
        iterable.copy() if isinstance(iterable, np.ndarray) and iterable.ndim == 1 else new_list(iterable)
    )


def _until(is_stopped, advance):
    """An iterator that stays finished once `advance` has given `None`."""

    def following():
        found = None if _get(is_stopped) else advance()
        _set(is_stopped, found is None)
        return found

    return Iterator(following, ())


@override(itertools.count)
def count(start=0, step=1):
    latest = new_list((start,))

    def advance():
        item = latest[0]
        latest[0] = item + step
        return (item,)

    return Iterator(advance, ())


@override(itertools.repeat)
def repeat(object, times=None):
    taken = _counters(1)
    return Iterator(lambda: (object,) if times is None or _take_turn(taken) < times else None, ())


@override(itertools.cycle)
def cycle(iterable, /):
    pull, saved, turns = _puller(iterable), new_list(), _counters(1)

    def advance():
        found = None if _get(turns) else pull()
        if found is not None:
            saved.append(found[0])
            return found
        return (saved[_take_turn(turns) % len(saved)],) if saved else None

    return Iterator(advance, ())


def _first_of(pulls, current, at=0):
    if at == len(pulls):
        return None
    if _get(current) == at:
        found = pulls[at]()
        if found is not None:
            return found
        _set(current, at + 1)
    return _first_of(pulls, current, at + 1)


@override(itertools.chain)
def chain(*iterables):
    pulls, current = tuple([_puller(each) for each in iterables]), _counters(1)
    return Iterator(lambda: _first_of(pulls, current), ())


@override(vars(itertools.chain)["from_iterable"])
def chain_of(cls, iterables, /):
    if is_fixed(iterables) and p.is_constant(len(iterables)):
        return chain(*iterables)
    pull, latest, taken = _puller(iterables), new_list(), _counters(1)

    def advance():
        while _get(taken) >= len(latest):
            found = pull()
            if found is None:
                return None
            latest.clear()
            latest.extend(found[0])
            _set(taken, 0)
        return (latest[_take_turn(taken)],)

    return Iterator(advance, ())


@override(itertools.islice)
def islice(iterable, *bounds):
    start, stop, stride = (None, *bounds, None)[:3] if len(bounds) == 1 else (*bounds, None)[:3]
    start, stride = 0 if start is None else p.index(start), 1 if stride is None else p.index(stride)
    if stop is not None and stop < 0:
        raise ValueError("Stop argument for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    if start < 0:
        raise ValueError("Indices for islice() must be None or an integer: 0 <= x <= sys.maxsize.")
    if stride < 1:
        raise ValueError("Step for islice() must be a positive integer or None.")
    pull, taken = _puller(iterable), _counters(1)

    def advance():
        while stop is None or _get(taken) < max(start, stop):
            turn, found = _take_turn(taken), pull()
            if found is None or (turn >= start and (turn - start) % stride == 0):
                return found
        return None

    return _until(_counters(1), advance)


@override(itertools.accumulate)
def accumulate(iterable, func=None, *, initial=None):
    pull, total = _puller(iterable), new_list()

    def advance():
        found = (initial,) if initial is not None and not total else pull()
        if found is None:
            return None
        if total:
            total[0] = (operator.add if func is None else func)(total[0], found[0])
        else:
            total.append(found[0])
        return (total[0],)

    return Iterator(advance, ())


@override(itertools.pairwise)
def pairwise(iterable, /):
    pull, latest = _puller(iterable), new_list()

    def advance():
        while True:
            found = pull()
            if found is None:
                return None
            latest.append(found[0])
            if len(latest) == 2:
                return ((latest.pop(0), found[0]),)

    return Iterator(advance, ())


@override(itertools.starmap)
def starmap(function, iterable, /):
    pull = _puller(iterable)

    def advance():
        found = pull()
        return None if found is None else (function(*found[0]),)

    return Iterator(advance, ())


def _chosen(pull, is_chosen):
    def advance():
        while True:
            found = pull()
            if found is None or is_chosen(found[0]):
                return found

    return Iterator(advance, ())


@override(itertools.filterfalse)
def filter_false(function, iterable, /):
    return _chosen(_puller(iterable), lambda item: not (item if function is None else function(item)))


@override(itertools.dropwhile)
def drop_while(predicate, iterable, /):
    has_begun = _counters(1)

    def is_chosen(item):
        _set(has_begun, bool(_get(has_begun)) or not predicate(item))
        return _get(has_begun)

    return _chosen(_puller(iterable), is_chosen)


@override(itertools.takewhile)
def take_while(predicate, iterable, /):
    pull = _puller(iterable)

    def advance():
        found = pull()
        return found if found is not None and predicate(found[0]) else None

    return _until(_counters(1), advance)


@override(itertools.compress)
def compress(data, selectors):
    pull = _puller(zip(data, selectors))

    def advance():
        while True:
            found = pull()
            if found is None:
                return None
            if found[0][1]:
                return (found[0][0],)

    return Iterator(advance, ())


@override(itertools.zip_longest)
def zip_longest(*iterables, fillvalue=None):
    pulls = tuple([_puller(each) for each in iterables])

    def advance():
        found = tuple([pull() for pull in pulls])
        if all([each is None for each in found]):  # noqa: C419
            return None
        return (tuple([fillvalue if each is None else each[0] for each in found]),)

    return Iterator(advance, ())


@override(itertools.groupby)
def group_by(iterable, key=None):
    # Each list has one item at most. The first is of a key and an item that no group has taken yet.
    pull, waiting, current, groups = _puller(iterable), new_list(), new_list(), _counters(1)

    def can_wait():
        found = None if waiting else pull()
        if found is not None:
            waiting.append((found[0] if key is None else key(found[0]), found[0]))
        return len(waiting) > 0

    def next_in_group(number):
        if number != _get(groups) or not can_wait() or not p.is_same_item(current[0], waiting[0][0]):
            return None
        return (waiting.pop()[1],)

    def advance():
        _take_turn(groups)
        while can_wait():
            if not current or not p.is_same_item(current[0], waiting[0][0]):
                current.clear()
                current.append(waiting[0][0])
                return ((current[0], Iterator(next_in_group, (_get(groups),))),)
            waiting.clear()
        return None

    return Iterator(advance, ())


def _by_positions(pools, positions, can_begin, move):
    """Tuples with an item from each pool. `move()` changes the positions to the next, if there is one."""
    turns = _counters(1)

    def advance():
        if not (move() if _take_turn(turns) else can_begin):
            return None
        return (tuple([item_at(pool, _get(positions, at)) for at, pool in enumerate(pools)]),)

    return _until(_counters(1), advance)


@override(itertools.product)
def product(*iterables, repeat=1):
    pools = tuple([_pool(each) for each in iterables]) * p.known(repeat)
    positions = _counters(len(pools))

    def move():
        for at, pool in tuple(enumerate(pools))[::-1]:
            if _take_turn(positions, at) + 1 < len(pool):
                return True
            _set(positions, 0, at)
        return False

    return _by_positions(pools, positions, all([len(pool) > 0 for pool in pools]), move)  # noqa: C419


def _choices(iterable, count, gap):
    """The positions rise by at least `gap` from one to the next."""
    if p.known(count) < 0:
        raise ValueError("r must be non-negative")
    pool, positions = _pool(iterable), _counters(count)
    for at in range(count):
        _set(positions, gap * at, at)

    def move():
        for at in range(count - 1, -1, -1):
            following = _get(positions, at) + 1
            if following + gap * (count - 1 - at) < len(pool):
                for later in range(at, count):
                    _set(positions, following + gap * (later - at), later)
                return True
        return False

    return _by_positions((pool,) * count, positions, count == 0 or gap * (count - 1) < len(pool), move)


@override(itertools.combinations)
def combinations(iterable, r):
    return _choices(iterable, r, 1)


@override(itertools.combinations_with_replacement)
def combinations_with_replacement(iterable, r):
    return _choices(iterable, r, 0)


@override(itertools.permutations)
def permutations(iterable, r=None):
    count = p.known(len(iterable) if r is None else r)
    if count < 0:
        raise ValueError("r must be non-negative")
    pool = _pool(iterable)
    size, positions = len(pool), _counters(max(len(pool), count))
    for at in range(size):
        _set(positions, at, at)

    def swap(first, second):
        held = _get(positions, first)
        _set(positions, _get(positions, second), first)
        _set(positions, held, second)

    def reverse_from(start):
        for at in range((size - start) // 2):
            swap(start + at, size - 1 - at)

    def move():
        # With the unused positions falling, the next arrangement of all of them changes one that is used.
        reverse_from(count)
        for at in range(size - 2, -1, -1):
            if _get(positions, at) < _get(positions, at + 1):
                larger = size - 1
                while _get(positions, larger) < _get(positions, at):
                    larger -= 1
                swap(at, larger)
                reverse_from(at + 1)
                return True
        return False

    return _by_positions((pool,) * count, positions, count <= size, move)
