"""Compiles many programs at once, in a process for each core, and then times them one at a time."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

# It takes a program's name, compiles it, and gives the function that times it.
Prepare = Callable[[str], Callable[[], Any]]
MOST_PROCESSES = 16


def _work(prepare: Prepare, names: Sequence[str], all_prepared: Any, turn: Any) -> dict[str, Any]:
    timers = {}
    try:
        for name in names:
            try:
                timers[name] = prepare(name)
            except Exception as error:
                # One program should not cost the others' figures. The report names it as missing.
                print(f"{name} FAILED: {type(error).__name__}: {error}", file=sys.stderr)
    finally:
        all_prepared.wait()
    with turn:
        return {name: timer() for name, timer in timers.items()}


def measure_in_turns(prepare: Prepare, names: Sequence[str]) -> dict[str, Any]:
    """Each program's figures, or `None` if it could not be prepared."""
    count = min(os.cpu_count() or 1, MOST_PROCESSES, len(names))
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
        shared = manager.Barrier(count), manager.Lock()
        shares = [pool.submit(_work, prepare, names[first::count], *shared) for first in range(count)]
        figures = {name: each for share in shares for name, each in share.result().items()}
    return {name: figures.get(name) for name in names}
