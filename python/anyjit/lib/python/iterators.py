"""What loops go over, and the built-in functions that make such things."""

import operator

from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array
from anyjit.lib.table import override

_PAST_ANY_END = 1 << 62


def iterate(x):
    """What the compiler calls for a value that is not a tuple, a range, a sequence or a container."""
    if isinstance(x, dict):
        return p.keys(x)
    if not is_array(x):
        return iter(x)
    if x.ndim == 0:
        raise TypeError("iteration over a 0-d array")
    return p.sequence(x.shape[0], lambda at: x[at])


def is_fixed(items):
    return isinstance(items, (tuple, list))


def is_stepped(items):
    return p.step_of(items) is not None


def item_at(items, at):
    return items.start + at * items.step if isinstance(items, range) else items[at]


def step(source, at):
    """The item that follows `at` others, in a tuple, or `None` if there is none."""
    items = p.iterable(source)
    if is_stepped(items):
        return p.step_of(items)(at)
    return (item_at(items, at),) if len(items) > 0 and at < len(items) else None


def _count(columns):
    counts = [p.length(column) for column in columns]
    return None if any([count is None for count in counts]) else min(counts)  # noqa: C419


def _row(columns, at, row=()):
    if len(row) == len(columns):
        return row
    found = step(columns[len(row)], at)
    return None if found is None else _row(columns, at, (*row, found[0]))


def _rows(columns, function):
    """The sequence of `function(at, items)`, with an item from each column."""

    def item(at):
        return function(at, tuple([item_at(column, at) for column in columns]))

    def next_item(at):
        row = _row(columns, at)
        return None if row is None else (function(at, tuple(row)),)

    if all(is_fixed(column) for column in columns):
        return tuple([item(at) for at in range(_count(columns))])
    if any(is_stepped(column) for column in columns):
        return p.sequence(_count(columns), item, next_item)
    return p.sequence(_count(columns), item)


@override(enumerate)
def numbered(iterable, start=0):
    return _rows([p.iterable(iterable)], lambda at, row: (operator.add(operator.index(start), at), row[0]))


def _check_lengths(columns):
    """Raises what a strict `zip` does after its last row."""
    first, least = len(columns[0]), _count(columns)
    for at, column in enumerate(columns):
        others = " 1" if at == 1 else f"s 1-{at}"
        if len(column) == least < first:
            raise ValueError(f"zip() argument {at + 1} is shorter than argument{others}")
        if len(column) > least == first:
            raise ValueError(f"zip() argument {at + 1} is longer than argument{others}")


def _strict_rows(columns):
    """If the lengths differ there is one more row, and asking for it raises."""
    least, rows = _count(columns), _rows(columns, lambda _, row: row)
    if least is None:
        p.refuse("zip(strict=True) needs lengths, and a generator has none", "make a list of it")
    differ = max([len(column) for column in columns]) != least
    if p.is_constant(differ) and not differ:
        return rows

    def item(at):
        if differ & (at == least):
            _check_lengths(columns)
        return item_at(rows, at)

    def next_item(at):
        row = step(rows, at)
        if row is None:
            _check_lengths(columns)
        return row

    count = least + differ
    return p.sequence(count, item, next_item) if is_stepped(rows) else p.sequence(count, item)


@override(zip)
def zipped(*iterables, strict=False):
    columns = [p.iterable(iterable) for iterable in iterables]
    if strict and len(columns) > 1:
        return _strict_rows(tuple(columns))
    return _rows(columns, lambda _, row: row) if columns else ()


@override(map)
def mapped(function, *iterables):
    return _rows([p.iterable(iterable) for iterable in iterables], lambda _, row: function(*row))


@override(filter)
def filtered(function, iterable, /):
    items = p.iterable(iterable)
    if p.length(items) is None:
        p.refuse("filter() would use up this generator at once", "write a list comprehension")
    return [item for item in items if (item if function is None else function(item))]


@override(reversed)
def backwards(iterable, /):
    if isinstance(iterable, set):
        raise TypeError("'set' object is not reversible")
    items = p.iterable(iterable)
    if is_fixed(items):
        return items[::-1]
    count = len(items)

    def item(at):
        return item_at(items, count - 1 - at)

    # A container's own step stops where a list has shrunk, and raises if a dict has changed.
    def next_item(at):
        return step(items, p.select(at < count, count - 1 - at, _PAST_ANY_END))

    return p.sequence(count, item, next_item) if is_stepped(items) else p.sequence(count, item)
