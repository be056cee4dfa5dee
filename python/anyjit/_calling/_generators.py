"""Compiled generators, as Python sees them."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Self

from anyjit import _core
from anyjit._calling._dispatcher import njit
from anyjit.lib import primitives

# The primitives have no types, since only the compiler runs them.
p: Any = primitives


class Point(str):
    """Where a generator has stopped. Unlike a plain string, it is a constant to a call that is given it."""


_FINISHED = Point("")
_RUNNING = Point("running")


@dataclasses.dataclass(eq=False, repr=False)
class Generator(_core.Suspended):
    """A generator function, where it has stopped, and the variables that it needs to go on.

    The point is a string, so that each is a type of its own to the call that resumes there.
    """

    function: Any
    point: str
    kept: tuple[Any, ...]
    # These are for `generators.rs`. As slots they are not passed.
    __slots__ = ("__dict__", "_is_recursive", "_states")

    def __new__(cls, *fields: object) -> Self:
        made = super().__new__(cls)
        made._is_recursive, made._states = False, 0
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        slots = {"_is_recursive": self._is_recursive, "_states": self._states}
        return Generator, (self.function, self.point, self.kept), (None, slots)

    def __repr__(self) -> str:
        return f"<compiled generator {self.function.__qualname__}>"

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        current = self._take()
        # An exception finishes a generator.
        found, point, kept = None, _FINISHED, ()
        try:
            if current.point != _FINISHED:
                found, after = resume_for(self.function)(current)
                point, kept = after.point, after.kept
        finally:
            self._put(point, kept)
        if found is None:
            raise StopIteration
        return found[0]

    def close(self) -> None:
        self._take()
        self._put(_FINISHED, ())

    def _become(self, other: Generator) -> None:
        """Fills one that calls itself, which had to be made before those that it leads to."""
        vars(self).update(vars(other))
        self._is_recursive, self._states = True, other._states  # type: ignore[has-type]

    def _parts(self) -> tuple[Any, int, int, tuple[Any, ...]]:
        return self.function, self._states, int(self.point) + 1 if self.point else 0, self.kept

    def _take(self) -> Generator:
        """Takes its state. Until `_put`, callbacks and other threads find it running."""
        claim = object()
        # One step both tests and sets, so two threads cannot both get through.
        if vars(self).setdefault("_claim", claim) is not claim:
            raise ValueError("generator already executing")
        current = Generator(self.function, self.point, self.kept)
        self.point, self.kept = _RUNNING, ()
        return current

    def _put(self, point: str, kept: tuple[Any, ...]) -> None:
        self.point, self.kept = point, kept
        del vars(self)["_claim"]


@dataclasses.dataclass
class Deferred:
    """Something to loop over that is made afresh for each loop, such as a dict's keys."""

    function: Any
    args: tuple[Any, ...]


def suspended(function: Any, state: int, states: int, items: list[tuple[Any, ...]]) -> Generator:
    """The generator that the runtime describes so. Its state is 0 once it has finished."""
    made = Generator(function, Point(state - 1), items[0]) if state else Generator(function, _FINISHED, ())
    made._states = states
    return made


def _resume(stopped: Any) -> Any:
    generator = p.revive(stopped)
    return p.advance(generator), generator


def resume_for(function: object) -> Any:
    """The compiled function that takes a step of this function's generators."""
    options = getattr(function, "_options", None)
    return _compiled_resume("numba" if options and options.widens else "numpy")


@functools.cache
def _compiled_resume(promotion: str) -> Callable[[Generator], Any]:
    return njit(_resume, promotion=promotion)


def literal_unroll(container: Any) -> Any:
    """Its argument. Loops over tuples are always unrolled, so their items may differ in type."""
    return container
