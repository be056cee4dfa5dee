"""Prints, as JSON, each program's time on more and more threads, beside that of its loop port under Numba."""

import functools
import json
import sys
import time
import warnings
from collections.abc import Callable
from types import ModuleType

import anyjit
from suite import HELD_OUT, SIZES, SUITE, Benchmark, Function

from harness.checking import agrees
from harness.engines import compiled, fresh_copies
from harness.measure import timed
from harness.settings import PARALLEL, SETTINGS
from harness.turns import measure_in_turns

PROGRAMS = SUITE | HELD_OUT
SECONDS_PER_FIGURE = 0.03
# Threads spin for a while after their work, which would slow the other engine's.
SPIN_SECONDS = 0.02


def thread_counts() -> list[int]:
    most = anyjit.get_num_threads()
    return [*(4**power for power in range(8) if 4**power < most), most]


def best_times(
    engine: ModuleType, function: Function, counts: list[int], arguments: tuple
) -> dict[int, float]:
    copies, best = fresh_copies(engine.__name__, arguments), {}
    for count in counts:
        engine.set_num_threads(count)
        times: list[float] = []
        while not times or sum(times) < SECONDS_PER_FIGURE or (count > 1 and len(times) < 2):
            times.append(timed(function, next(copies))[0])
        best[count] = min(times)
    time.sleep(SPIN_SECONDS)
    return best


def is_right(program: Benchmark, function: Function, sizes: tuple[str, ...]) -> bool:
    return all(
        agrees(function(*program.arguments(size)), program.function(*program.arguments(size)))
        for size in sizes
    )


def prepare(sizes: tuple[str, ...], name: str) -> Callable[[], dict]:
    import numba

    warnings.simplefilter("ignore")
    program, counts = PROGRAMS[name], thread_counts()
    functions = {anyjit: compiled("anyjit", program.function, PARALLEL)}
    if not is_right(program, functions[anyjit], sizes):
        raise ValueError("anyjit's answer is not NumPy's")
    if program.loops:
        # Its threads would spin against those of the other processes.
        numba.set_num_threads(1)
        [options] = SETTINGS["numba-loops-parallel"].forms.values()
        port = compiled("numba", program.loops, options)
        try:
            if is_right(program, port, sizes):
                functions[numba] = port
        except numba.NumbaError as error:
            print(f"skipped Numba for {name}: {type(error).__name__}", file=sys.stderr)

    def measure(size: str) -> dict[str, dict[int, float]]:
        arguments = program.arguments(size)
        return {
            engine.__name__: best_times(
                engine, function, counts if engine is anyjit else counts[-1:], arguments
            )
            for engine, function in functions.items()
        }

    return lambda: {size: measure(size) for size in sizes}


def main(scale: str, *texts: str) -> None:
    names = [name for name in PROGRAMS if not texts or any(text.lower() in name.lower() for text in texts)]
    sizes = ("tiny",) if scale == "tiny" else SIZES
    figures = measure_in_turns(functools.partial(prepare, sizes), names)
    print(json.dumps({"counts": thread_counts(), "programs": figures}))


if __name__ == "__main__":
    main(*sys.argv[1:])
