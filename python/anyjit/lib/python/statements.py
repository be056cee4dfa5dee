"""What `with`, `match` and stars need."""

import contextlib
import dataclasses
from typing import Any

from anyjit.lib.python.containers import new_list
from anyjit.lib.table import override

# A class pattern gives the subject itself to its one positional pattern if the class is one of these.
_MATCH_THEMSELVES = (bool, bytes, dict, float, int, list, set, str, tuple)


@dataclasses.dataclass
class NoContext:
    """A context manager that does nothing. The compiler knows it, and needs no `try` for it."""

    entered: Any


@override(contextlib.nullcontext)
def null_context(enter_result=None):
    return NoContext(enter_result)


@dataclasses.dataclass
class Suppressing:
    classes: Any

    def __enter__(self):
        pass

    def __exit__(self, cls, exception, traceback):
        return exception is not None and isinstance(exception, self.classes)


@override(contextlib.suppress)
def suppress(*classes):
    return Suppressing(classes)


def is_singleton(subject, singleton):
    if singleton is None:
        return subject is None
    return type(subject) is bool and subject == singleton


def sequence_parts(subject, count, star):
    """What a sequence pattern's parts get, or `None` if it does not fit. `star` is a position, or -1."""
    if not isinstance(subject, (tuple, list, range)):
        return None
    if star < 0:
        return tuple([subject[at] for at in range(count)]) if len(subject) == count else None
    return _around_star(subject, star, count - star - 1) if len(subject) >= count - 1 else None


def _around_star(items, before, after):
    stop = len(items) - after
    middle = items[before:stop]
    middle = middle if isinstance(middle, list) else list(middle)
    return (*[items[at] for at in range(before)], middle, *[items[stop + at] for at in range(after)])


def mapping_parts(subject, keys):
    if not isinstance(subject, dict):
        return None
    for key in keys:
        if key not in subject:
            return None
    return tuple([subject[key] for key in keys])


def instance_parts(subject, cls, by_position, count, names):
    """`by_position` is the class's `__match_args__`, and `count` says how many patterns have no name."""
    if not isinstance(subject, cls):
        return None
    is_itself = count == 1 and by_position is None and isinstance(subject, _MATCH_THEMSELVES)
    if count > 0 and not is_itself:
        if by_position is None or len(by_position) < count:
            raise TypeError("the class does not accept this many positional sub-patterns")
        names = (*by_position[:count], *names)
    for name in names:
        if not hasattr(subject, name):
            return None
    return ((subject,) if is_itself else ()) + tuple([getattr(subject, name) for name in names])


def unpack_around_star(items, before, after):
    items = new_list(items)
    if len(items) < before + after:
        raise ValueError(
            f"not enough values to unpack (expected at least {before + after}, got {len(items)})"
        )
    return _around_star(items, before, after)


def list_around_star(items, star):
    """A list display, in which the item at `star` stands for all of its own."""
    made = new_list(items[:star])
    made.extend(items[star])
    made.extend(items[star + 1 :])
    return made


def merged_dicts(sources):
    made = dict()  # noqa: C408
    for source in sources:
        made.update(source)
    return made
