"""Prints, as JSON, the times of single library calls in NumPy and under `njit(parallel=True)`."""

import inspect
import json
import statistics
import sys
import time
import timeit
from collections.abc import Iterable
from typing import Any

import numpy as np
from anyjit import njit

from harness import library_calls, scipy_calls
from harness.checking import agrees
from harness.engines import warm_up
from harness.library_calls import REGION_DRAWS, SIZES, Call, samples
from harness.markdown import heading, number, table
from harness.results import Figures, Results

CALLS = library_calls.CALLS | scipy_calls.CALLS
# The most that a call may take at the large size, as a multiple of NumPy's time.
TARGET = 1.25
SECONDS_PER_FIGURE = {"small": 0.003, "large": 0.03}
# Quicker calls are timed in batches of about this many seconds.
BATCH = 1e-4


def calls_named(texts: Iterable[str]) -> list[str]:
    return [name for name in CALLS if any(text.lower() in name.lower() for text in texts)]


def wait_for_idle_threads() -> None:
    """OpenBLAS's threads spin for about 0.1 s after a call, and would take a core from what is timed next."""
    for _ in range(100):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.001:
            return


def seeded_run(function: Call, arguments: list[Any]) -> tuple[float, Any]:
    np.random.seed(0)
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def best_time(function: Call, arguments: list[Any], seconds: float) -> float:
    timer, deadline = timeit.Timer(lambda: function(*arguments)), time.perf_counter() + seconds
    times = [timer.timeit(1)]
    count = max(int(BATCH / times[0]), 1)
    # The first runs may wait for fresh pages, so even a slow call gets three.
    while time.perf_counter() < deadline or (seconds and len(times) < 3):
        times.append(timer.timeit(count) / count)
    return min(times)


def have_one_distribution(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Kolmogorov and Smirnov's test, at some of the points and a level of about one in a million."""
    points = theirs[:20, None]
    gaps = (ours <= points).mean(axis=1) - (theirs <= points).mean(axis=1)
    return bool(np.abs(gaps).max() < 4 / len(ours) ** 0.5)


def measure(name: str, inputs: dict[str, dict[str, Any]], is_tiny: bool) -> Figures:
    source, plain = CALLS[name]
    compiled, figures = njit(source, parallel=True, cache=False), {}
    is_right = have_one_distribution if name in REGION_DRAWS else agrees
    for size, values in inputs.items():
        arguments = [values[parameter] for parameter in inspect.signature(source).parameters]
        seconds = 0 if is_tiny else SECONDS_PER_FIGURE[size]
        first, actual = seeded_run(compiled, arguments)
        figures.setdefault("first", first)
        ours = best_time(compiled, arguments, seconds)
        if not is_right(actual, seeded_run(plain, arguments)[1]):
            return {"problem": "wrong"}
        figures[size] = {"anyjit": ours, "numpy": best_time(plain, arguments, seconds)}
    wait_for_idle_threads()
    return figures


def ratio(figures: Figures, size: str) -> float:
    return figures[size]["anyjit"] / figures[size]["numpy"]


def print_report(results: Results) -> None:
    heading("Single library calls")
    figures = results.get("library", "anyjit")
    if "calls" not in figures:
        print(f"\nNo figures: {figures.get('problem', 'not measured')}.")
        return
    timed = {name: own for name, own in figures["calls"].items() if "problem" not in own}
    slow = [name for name, own in timed.items() if ratio(own, "large") > TARGET]
    print(
        f"\nOf {len(figures['calls'])} calls, {len(slow)} take over {TARGET} times NumPy's time when large."
    )
    for size in SIZES if timed else ():
        mean = statistics.geometric_mean(ratio(own, size) for own in timed.values())
        print(f"At the {size} size, the geometric mean is {mean:.2f} times NumPy's time.")
    for name in figures["calls"].keys() - timed.keys():
        print(f"**`{name}` gives a wrong result.**")
    rows = [
        [
            f"`{name}`",
            *(number(1000 * timed[name]["large"][engine]) for engine in ("numpy", "anyjit")),
            *(number(ratio(timed[name], size)) for size in ("large", "small")),
        ]
        for name in sorted(slow, key=lambda name: -ratio(timed[name], "large"))
    ]
    if rows:
        table(["Call", "NumPy, ms", "anyjit, ms", "Times NumPy's time", "At the small size"], rows)


def main(scale: str, *texts: str) -> None:
    is_tiny = scale == "tiny"
    inputs = {size: samples(*SIZES["small" if is_tiny else size]) for size in SIZES}
    for values in inputs.values():
        values |= scipy_calls.samples(values)
    warm_up("anyjit", {"parallel": True})
    wait_for_idle_threads()
    print(
        json.dumps({"calls": {name: measure(name, inputs, is_tiny) for name in calls_named(texts or [""])}})
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
