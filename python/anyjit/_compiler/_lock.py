"""When the compiler may run: on one thread at a time, on enough stack, and not across a fork or an exit."""

import atexit
import contextvars
import functools
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from anyjit import _core, _system

P = ParamSpec("P")
R = TypeVar("R")

compiling = threading.RLock()

# A child would inherit the locks of LLVM and of half-imported modules from a compile that it cannot finish.
_system.at_fork(before=compiling.acquire, after_in_parent=compiling.release, after_in_child=compiling.release)
# LLVM's globals are destroyed at exit, so no daemon thread may be inside it then.
atexit.register(compiling.acquire)


def exclusive(action: Callable[P, R]) -> Callable[P, R]:
    """Makes a function run while it holds `compiling`, on another thread if this one's stack is short."""

    @functools.wraps(action)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        if _core.has_stack_to_compile() or compiling._is_owned():  # type: ignore[attr-defined]
            with compiling:
                return action(*args, **kwargs)
        context = contextvars.copy_context()
        result: R = _core.on_large_stack(lambda: context.run(run, *args, **kwargs))
        return result

    return run
