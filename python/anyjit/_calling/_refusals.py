"""Making a `TypingError` ready for the user.

The compiler stops at its first refusal, since a call may then compile in another way. The search for the
others starts only here, once the error is on its way out of the package.
"""

import contextlib
import functools
from collections.abc import Callable
from types import TracebackType
from typing import Any, ParamSpec, TypeVar

from anyjit._compiler import _source
from anyjit._compiler._lock import exclusive
from anyjit._compiler._reads import Reads
from anyjit.errors import InternalError, Refusal, TypingError

P = ParamSpec("P")
R = TypeVar("R")


def finishing_refusals(action: Callable[P, R]) -> Callable[P, R]:
    """For the functions by which users reach the compiler."""

    @functools.wraps(action)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return action(*args, **kwargs)
        except TypingError as error:
            finish(error)
            # A bare `raise` does not put this frame back in the traceback.
            raise

    return run


def finish(error: TypingError) -> None:
    """Gives an error every refusal of its function, and takes the package's frames out of its traceback."""
    if job := getattr(error, "_job", None):
        del error._job
        # The first refusal is true, and of more use than a report of a bug in the search.
        with contextlib.suppress(InternalError):
            _add_other_refusals(error, *job)
    error.__traceback__ = _users_part_of(error.__traceback__)
    if isinstance(error.__context__, TypingError) and _is_ours(error.__context__.__traceback__):
        error.__context__ = None


@exclusive
def _add_other_refusals(
    error: TypingError, function: Any, forms: Any, overlapping: bool, target: Any
) -> None:
    job, world = function._job(forms, target, overlapping), function._world
    # A global that has changed is a constant again wherever it must be, so it is in nothing's way.
    world.reads = Reads(world.history, False, lambda: False, world.planner.plan)
    with world.only_looking():
        found, is_complete = job.refusals()
    if not found:
        return
    messages = [message for message, *_ in found]
    if not is_complete:
        messages.append("The search stopped here, so more lines may be in the way.")
    error.args = ("\n\n".join(messages),)
    error.refusals = tuple(Refusal(*fields) for _, fields, _ in found)
    error._places = tuple(places for *_, places in found)


def _is_ours(step: TracebackType | None) -> bool:
    return step is not None and step.tb_frame.f_code.co_filename.startswith(_source.PACKAGE)


def _users_part_of(traceback: TracebackType | None) -> TracebackType | None:
    """What follows the package's last frame, which is a user's function that the compiler has called."""
    step = traceback
    while step is not None:
        if _is_ours(step):
            traceback = step.tb_next
        step = step.tb_next
    return traceback
