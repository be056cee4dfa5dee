"""Fragments: the compiled functions for runs of statements, and when they are worth calling."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np

from anyjit import _core
from anyjit._calling._dispatcher import Dispatcher
from anyjit._calling._refusals import finish
from anyjit._compiler import _reports, _source
from anyjit._compiler._targets import HOST
from anyjit.errors import TypingError, refusal

# A fragment that is compiled more often than this is being given new functions or the like.
_MAX_PROGRAMS = 24
# How many calls that copy containers go by before Python is timed beside them, at first.
_FIRST_TRIAL = 16
# A call that takes this many times as long as a look at its arguments spends its time computing.
_COMPUTES = 10

Report = Callable[[TypingError | None], None]
# It is given a cause and some files and lines, and says whether Python now runs any of those.
Yield = Callable[[str, list[tuple[str, int]]], bool]


def is_refusal(error: BaseException) -> bool:
    """For an error that came before any compiled code ran, whether Python might do better."""
    return isinstance(error, TypeError | OverflowError | ValueError)


class Fragment(Dispatcher[..., Any]):
    """It gives `None` where it is refused, and Python then runs its statements.

    `slots[at]` is what the split function calls, and becomes `None` if that is never worthwhile. `report`
    hears of each refusal, or gets `None` if the statements are merely left to Python. `leave` hands Python
    the lines whose integers may not fit.
    """

    def __new__(cls, function: FunctionType, options: dict[str, Any], *others: object) -> Fragment:
        return super().__new__(cls, function, [], options)

    def __init__(
        self,
        function: FunctionType,
        options: dict[str, Any],
        place: tuple[list[Any], int],
        has_work: bool,
        is_repeated: bool,
        report: Report,
        leave: Yield,
    ) -> None:
        super().__init__(function, [], options)
        self._options.is_fragment = True
        self._place, self._has_work, self._is_repeated, self._report = place, has_work, is_repeated, report
        self._leave, self._has_compiled = leave, False
        self._interpret_refusals()

    def replace_with(self, other: object) -> None:
        slots, at = self._place
        slots[at] = other

    def _specialise(self, args: tuple[object, ...], *others: Any) -> _core.Program:
        if len(self._programs) > _MAX_PROGRAMS or not (self._has_work or any(map(_has_array, args))):
            raise _NotWorthwhile
        # With no loop and no remark it only picks items, and in Python its integers cannot overflow.
        if not self._has_work and not self._job(self._forms(args, None, others[3][0]), HOST).remarks():
            raise _NotWorthwhile
        program = super()._specialise(args, *others)
        for kind, cause, trace in program.notices(self._world):
            if kind == "Unreduced" and self._leave(cause, [_reports.place_of(trace[-1:])]):
                raise _NotWorthwhile
        slots, at = self._place
        if (
            self._is_repeated
            and slots[at] is self
            and (program.copies_containers or any(map(_may_grow, args)))
        ):
            self.replace_with(Trial(self))
        self._has_compiled = True
        return program

    def _interpreted(self, args: object, kwargs: object, error: BaseException) -> list[Any] | None:
        if not isinstance(error, _NotWorthwhile) and not is_refusal(error):
            return None
        if isinstance(error, TypingError):
            finish(error)
        elif not isinstance(error, _NotWorthwhile):
            error = refusal(str(error), "")
        if not self._has_compiled:
            self.replace_with(None)
        self._report(error if isinstance(error, TypingError) else None)
        return [_declined]

    def _overflowed(self, error: OverflowError) -> None:
        """For a call that has had no effect, so that Python can run the statements after all."""
        places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if _reports.INTEGER_OVERFLOW in str(error):
            self._leave(_reports.INTEGER_OVERFLOW, places)

    def give_up(self) -> None:
        self.replace_with(None)
        self._report(None)


class _NotWorthwhile(Exception):
    """Python computes with a few numbers sooner than a call could pass them."""


def _declined(*args: object) -> None:
    return None


def _has_array(value: object) -> bool:
    parts = value if type(value) is tuple else getattr(value, "__dict__", {}).values()
    is_array = (isinstance(each, np.ndarray | _core.ResidentArray) for each in [value, *parts])
    return not callable(value) and any(is_array)


def _may_grow(value: object) -> bool:
    return type(value) in (list, dict, set, str)


class Trial:
    """A fragment that copies containers at each call, which may cost far more than its statements do.

    Now and then Python takes a turn, and keeps the statements if it comes round to them again much sooner.
    """

    def __init__(self, fragment: Fragment) -> None:
        self._fragment, self._calls, self._due = fragment, 0, _FIRST_TRIAL
        self._began = self._compiled_time = 0.0

    def __call__(self, *args: object) -> object:
        self._calls += 1
        if self._calls == self._due:
            self._began = time.perf_counter()
            self._fragment._setting_of(args, {})
            self._look_time, self._began = time.perf_counter() - self._began, time.perf_counter()
        elif self._calls == self._due + 1:
            self._compiled_time, self._began = time.perf_counter() - self._began, time.perf_counter()
            if self._compiled_time < _COMPUTES * self._look_time:
                return None
            self._due *= 2
        elif self._calls == self._due + 2:
            if time.perf_counter() - self._began < self._compiled_time:
                self._fragment.give_up()
                return None
            self._due *= 2
        try:
            return self._fragment(*args)
        except BaseException as error:
            # A bare `raise` does not put this frame back in the traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise


def function_of(lines: list[str], original: FunctionType) -> FunctionType:
    """The function that these lines define, as if it were written where the original is."""
    path, made = original.__code__.co_filename, dict[str, FunctionType]()
    exec(compile("".join(lines), path, "exec", dont_inherit=True), original.__globals__, made)
    (function,) = made.values()
    function.__module__, function.__qualname__ = original.__module__, original.__qualname__
    _source.carried[function] = _source.Version(path, lines, is_trusted=True)
    return function


class Resumed:
    """The state of a loop that a fragment runs, and leaves now and then by a side exit."""

    def __init__(self, items: Any = ()) -> None:
        self.rest, self.is_done = items, False
        self.item: object = None
        # Only these can be resumed at no cost.
        self.is_compiled = type(items) in (range, tuple) or (type(items) is np.ndarray and items.ndim > 0)
        if not self.is_compiled:
            self.leave_to_python()

    def leave_to_python(self) -> None:
        self.rest, self.is_compiled = iter(self.rest), False

    def skip(self, count: int | None) -> None:
        """Drops the items up to and with this one."""
        self.rest = self.rest if count is None else self.rest[count + 1 :]

    def finish(self) -> None:
        self.rest, self.is_compiled, self.is_done = iter(()), False, True

    def has_item(self) -> bool:
        self.item = next(self.rest, self)
        return self.item is not self
