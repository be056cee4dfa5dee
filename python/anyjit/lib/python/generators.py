"""`iter` and `next`, which work on generators, and `literal_unroll`."""

from types import GeneratorType

from anyjit._calling._generators import Deferred, literal_unroll
from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array
from anyjit.lib.table import override


def _one_by_one(items):
    yield from items


@override(iter)
def iterator(items, /):
    if isinstance(items, GeneratorType):
        return items
    if p.special_method(items, "__next__") is not None:
        return items.__iter__()
    if not (
        p.is_object(items)
        or isinstance(items, (tuple, list, dict, set, str, bytes, range, Deferred))
        or is_array(items)
    ):
        p.refuse(f"cannot iterate over {p.describe(items)}", "loop over a range, a tuple or an array")
    return _one_by_one(items)


@override(next)
def following(items, default=..., /):
    if p.special_method(items, "__next__") is not None:
        try:
            return items.__next__()
        except StopIteration:
            return default
    if not isinstance(items, GeneratorType):
        p.refuse(
            f"next() takes a generator or the result of iter(), not {p.describe(items)}",
            "call iter() on it first",
        )
    return item_or_default(p.advance(items), default)


def item_or_default(found, default=...):
    """What `next` gives for an item in a tuple, or for `None`."""
    if found is None:
        if default is ...:
            raise StopIteration
        return default
    return found[0]


@override(literal_unroll)
def unrolled(container):
    return container
