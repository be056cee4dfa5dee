"""Parallel loops, and how many threads run them."""

import operator
import threading

from anyjit import _core, _system, config


def prange(*args: int) -> range:
    """`range`, whose iterations may run at once with `parallel=True`, or on a device."""
    return range(*args)


def get_num_threads() -> int:
    """How many threads the regions that this thread starts may use."""
    return _core.thread_count()


def get_thread_id() -> int:
    """Which of a region's threads this is, from 0 up to `get_num_threads()`. Elsewhere it is 0."""
    return 0


def set_num_threads(count: int) -> None:
    """Sets how many threads the regions that this thread starts may use."""
    if not 1 <= operator.index(count) <= _core.MAX_THREADS:
        raise ValueError(f"the number of threads must be from 1 to {_core.MAX_THREADS}")
    _core.set_thread_count(count)


_core.start_runtime(threading.main_thread().ident or 0, config.NUMBA_NUM_THREADS)
_system.at_fork(after_in_child=_core.after_fork)
