"""Prints, as JSON, what log lines and progress bars add to a loop, and what `jit` adds to plain Python."""

import io
import json
import logging
import sys
import timeit
import warnings
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from anyjit import InterpreterWarning, jit, njit
from tqdm import tqdm

LOG = logging.getLogger("benchmark")
STREAM = io.StringIO()


def advance(x, v):
    for i in range(len(x)):
        v[i] -= 0.01 * np.sin(x[i])
        x[i] += 0.01 * v[i]


def quiet(x, v, steps):
    for _ in range(steps):
        advance(x, v)
    return x[0]


def logged(x, v, steps):
    for step in range(steps):
        advance(x, v)
        if step % 1000 == 0:
            LOG.info("step %d: %.3f", step, x[0])
    return x[0]


def with_a_bar(x, v, steps):
    for _ in tqdm(range(steps), file=STREAM):
        advance(x, v)
    return x[0]


def with_a_refused_line(x, v, steps):
    for step in range(steps):
        advance(x, v)
        if step % 1000 == 0:
            json.dump({"step": step, "x": float(x[0])}, STREAM)
    return x[0]


def all_refused(count):
    total = Fraction(0)
    for i in range(1, count):
        total = (total + Fraction(1, i)).limit_denominator(1000)
    return total


def timed_in_turn(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """The least time of each, of which all must give one result."""
    if len({call() for call in calls.values()}) != 1:
        raise SystemExit(f"the results of {list(calls)} differ")
    rounds = [[timeit.timeit(call, number=1) for call in calls.values()] for _ in range(9)]
    return dict(zip(calls, np.min(rounds, axis=0).tolist()))


def main(scale: str) -> None:
    warnings.simplefilter("ignore", InterpreterWarning)
    LOG.addHandler(logging.StreamHandler(STREAM))
    LOG.setLevel(logging.INFO)
    steps = 1000 if scale == "tiny" else 100_000

    def run(function: Callable[..., object]) -> Callable[[], object]:
        return lambda: function(np.linspace(0, 1, 1000), np.zeros(1000), steps)

    loops = {
        "quiet": njit(quiet),
        "A log line every thousand steps": njit(logged),
        "A progress bar": njit(with_a_bar),
        "A refused line every thousand steps, under `jit`": jit(with_a_refused_line),
    }
    times = timed_in_turn({name: run(function) for name, function in loops.items()})
    base = times.pop("quiet")
    ratios = {name: seconds / base for name, seconds in times.items()}

    split, count = jit(all_refused), steps // 20
    times = timed_in_turn({"plain": lambda: all_refused(count), "split": lambda: split(count)})
    ratios["`jit` of a function of which nothing compiles"] = times["split"] / times["plain"]
    print(json.dumps({"ratios": ratios, "step": base / steps}))


if __name__ == "__main__":
    main(*sys.argv[1:])
