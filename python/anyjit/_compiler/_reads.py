"""The values that a job reads from outside its function, and the guards that keep its program true to them.

A number is a constant until it has been seen to change, and a hidden argument from then on. A list or a dict
is unrolled until its length or its types change, and a container from then on. Code that does not compile
so has them as constants again, and is specialised for each value.
"""

from __future__ import annotations

import collections
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from anyjit import _core
from anyjit.errors import TypingError

# The same in each job and in each unpickled copy: a name, and how many of that name the job had read before.
Label = tuple[str, int]
# A leaf of a value, by its position, or else its `_SHAPE`.
Part = tuple[Label, int]
_SHAPE = -1

_MAX_PROGRAMS = 32
# A list with more numbers than this that have changed is passed as a container.
_MAX_PASSED = 64


class POOL:
    """The label of the hidden argument that has the code points of a program's strings."""


class BYTE_POOL:
    """The same, with a byte for each."""


# By the id of one of the library's arrays, a class that holds it, and that the cache can import by name.
TABLE_LABELS: dict[int, Any] = {}


class Place(NamedTuple):
    """Where a value is kept. `source.rs` in anyjit-py has the kinds."""

    kind: str
    owner: Any
    name: str

    @property
    def key(self) -> tuple[str, int, str]:
        return self.kind, id(self.owner), self.name


class History:
    """What a function's jobs have found out. Its unpickled copies in one process share this."""

    def __init__(self) -> None:
        # The latest, each with the device that its kernels are built for.
        self.programs: collections.deque[tuple[object, _core.Program]] = collections.deque(
            maxlen=_MAX_PROGRAMS
        )
        self.first_seen: dict[Label, tuple[list[int], list[list[int] | None]]] = {}
        self.changed: set[Part] = set()
        # Those that the code needs as constants.
        self.pinned: set[Part] = set()
        self._labels: dict[Label, Label] = {}

    def label(self, name: str, ordinal: int) -> Label:
        """One object for each label, since the compiler knows it by identity."""
        return self._labels.setdefault((name, ordinal), (name, ordinal))

    def note(self, label: Label, guard: _core.Guard) -> set[Part]:
        """Compares a value with the first that had its label. Gives the parts that have ever changed."""
        key, numbers = guard.describe()
        first_key, first_numbers = self.first_seen.setdefault(label, (key, numbers))
        if key != first_key:
            self.changed.add((label, _SHAPE))
        for at, (bits, first_bits) in enumerate(zip(numbers, first_numbers)):
            if bits != first_bits:
                self.changed.add((label, at))
        return {part for at in range(_SHAPE, len(numbers)) if (part := (label, at)) in self.changed}


class Reads:
    """Those of one job. Each place is read once, so that all of a compile sees one value."""

    def __init__(
        self,
        history: History,
        boxes_all: bool = False,
        may_vary: Callable[[], bool] = lambda: True,
        plan: _core.Plan | None = None,
    ) -> None:
        self._plan = plan
        self._history, self._boxes_all, self._may_vary = history, boxes_all, may_vary
        self._identities: dict[object, _core.Guard] = {}
        self._labels: dict[object, Label] = {}
        self._counts: collections.Counter[str] = collections.Counter()
        self._guards: dict[Label, _core.Guard] = {}
        self._boxed: dict[Label, _core.Guard] = {}
        # The parts that are not constants only because they have changed.
        self.varying: set[Part] = set()

    def watch(self, place: Place) -> None:
        """Makes the program depend on which object is in a place, or on there being none."""
        if place.key not in self._identities:
            self._identities[place.key] = _core.Guard.of_identity(*place)

    def read(self, place: Place, name: str, value: object, is_boxed: bool = False) -> _core.Guard:
        """The guard of the value in a place. `name` tells the place from most others."""
        label = self._label(place, name)
        if label not in self._guards and not is_boxed:
            self._guards[label] = self._guard(place, value, label)
        if label not in self._boxed and is_boxed:
            self._boxed[label] = _core.Guard(place, value, self._boxed_label(label), True, [], self._plan)
        return (self._boxed if is_boxed else self._guards)[label]

    def hold(self, value: object) -> _core.Guard:
        """A guard that passes the arrays in a value which is taken as fixed."""
        place = Place("fixed", value, "")
        if label := TABLE_LABELS.get(id(value)):
            return self._guards.setdefault(label, _table_guard(label))
        label = self._label(place, "")
        return self._guards.setdefault(label, _core.Guard(place, value, label, False, []))

    def guards(self, hidden: list[Any], pool: str) -> list[_core.Guard]:
        """All the guards. Those with these labels come first, in order."""
        labelled = dict(self._guards)
        for label, guard in self._boxed.items():
            # An entry of the cache that did not fit may have asked for a container that this program lacks.
            if self._boxed_label(label) in hidden or label not in labelled:
                labelled.pop(label, None)
                labelled[self._boxed_label(label)] = guard
        first = [labelled.pop(label) if label in labelled else _named_guard(label, pool) for label in hidden]
        return [*first, *self._identities.values(), *labelled.values()]

    def _label(self, place: Place, name: str) -> Label:
        if place.key not in self._labels:
            self._labels[place.key] = self._history.label(name, self._counts[name])
            self._counts[name] += 1
        return self._labels[place.key]

    def _boxed_label(self, label: Label) -> Label:
        return self._history.label(f"boxed {label[0]}", label[1])

    def _guard(self, place: Place, value: object, label: Label) -> _core.Guard:
        try:
            guard = _core.Guard(place, value, label, self._boxes_all, [], self._plan)
        except TypingError:
            # It may only be too long to unroll.
            return _core.Guard(place, value, label, True, [], self._plan)
        varying = self._history.note(label, guard) - self._history.pinned
        if not varying or not self._may_vary():
            return guard
        passed = [at for _, at in varying if at != _SHAPE]
        is_boxed = guard.has_lists and ((label, _SHAPE) in varying or len(passed) > _MAX_PASSED)
        if not passed and not is_boxed:
            return guard
        self.varying |= varying
        return _core.Guard(place, value, label, is_boxed or self._boxes_all, passed, self._plan)


def _named_guard(label: Any, pool: str) -> _core.Guard:
    """That of a hidden argument which no logged question gives."""
    return _table_guard(label) if hasattr(label, "table") else _pool_guard(label, pool)


def _table_guard(label: Any) -> _core.Guard:
    place = Place("attribute", label(), "anew") if hasattr(label, "anew") else Place("fixed", label.table, "")
    return _core.Guard(place, label.table, label, False, [])


def _pool_guard(label: type, pool: str) -> _core.Guard:
    codes = np.frombuffer(pool.encode("utf-32-le"), "<u4").astype(np.uint32 if label is POOL else np.uint8)
    codes.flags.writeable = False
    return _core.Guard(Place("fixed", codes, ""), codes, label, False, [])


def pin_constants(history: History, refused: Reads, attempt: Callable[[], Reads | None]) -> bool:
    """After a refusal, finds the changed parts that the code needs as constants. Says whether that mends it.

    `attempt` specialises the function, and gives its reads if it is refused.
    """
    pinned: set[Part] = set()
    failed: Reads | None = refused
    # An attempt that gets further may read more.
    while failed is not None:
        if not failed.varying:
            history.pinned -= pinned
            return False
        pinned |= failed.varying
        history.pinned |= pinned
        failed = attempt()
    if 1 < len(pinned) <= _MAX_PASSED:
        for part in sorted(pinned):
            history.pinned.remove(part)
            if attempt() is not None:
                history.pinned.add(part)
    return True
