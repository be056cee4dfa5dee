"""Prints, as JSON, each program's time on the host and in a context for a device, from NumPy arguments."""

import json
import sys
import warnings
from typing import Any

import anyjit
from suite import HELD_OUT, SIZES, SUITE, Benchmark

from harness.checking import agrees
from harness.engines import fresh_copies
from harness.measure import enough, timed

SECONDS_PER_FIGURE = 0.1


def measure(program: Benchmark, function: Any, selector: str, size: str) -> dict[str, float]:
    """The best time in each place, copies included, and how many launches a call makes."""
    copies = fresh_copies("anyjit", program.arguments(size))
    with anyjit.device_context(selector) as context:
        # An answer may be one of the arguments, so the host gets its own.
        answer = function(*program.arguments(size))
    if not agrees(answer, function(*next(copies))):
        raise ValueError(f"{program.name} gives another answer on {context.device}")
    times: dict[str, list[float]] = {"host": [], "device": []}
    while not enough(times["device"]) or sum(times["device"]) < SECONDS_PER_FIGURE:
        for place, chosen in (("host", "host"), ("device", context.device)):
            arguments = next(copies)
            with anyjit.device_context(chosen):
                times[place].append(timed(function, arguments)[0])
    return {place: min(each) for place, each in times.items()} | {"launches": context.kernel_launches}


def main(selector: str, scale: str, *texts: str) -> None:
    warnings.simplefilter("ignore", anyjit.OffloadWarning)
    programs = {}
    for name, program in (SUITE | HELD_OUT).items():
        if not texts or any(text.lower() in name.lower() for text in texts):
            print(f"measuring {name}", file=sys.stderr, flush=True)
            function = anyjit.njit(program.function, parallel=True)
            sizes = ("tiny",) if scale == "tiny" else SIZES
            programs[name] = {size: measure(program, function, selector, size) for size in sizes}
    with anyjit.device_context(selector) as context:
        print(json.dumps({"device": str(context.device), "programs": programs}))


if __name__ == "__main__":
    main(*sys.argv[1:])
