"""Runs heat diffusion, option pricing and k-means on each device, and checks them against NumPy."""

import sys
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent / "benchmarks"))

import anyjit
from harness.checking import agrees
from suite import LOOP_PROGRAMS, Benchmark

# A bare `@njit` is serial on the host, and the context alone sends it to a device.
PROGRAMS: dict[str, dict[str, Any]] = {
    "heat diffusion": {"parallel": True},
    "option pricing": {},
    "k-means": {"parallel": True},
}


def timed(function: Any, program: Benchmark) -> tuple[float, Any]:
    arguments = program.arguments(program.timed_sizes[0])
    began = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - began, result


def best_of_three(function: Any, name: str) -> float:
    return min(timed(function, LOOP_PROGRAMS[name])[0] for _ in range(3))


def main() -> int:
    status, began = 0, time.perf_counter()
    for name, options in PROGRAMS.items():
        program = LOOP_PROGRAMS[name]
        compiled = anyjit.njit(program.loops, **options)
        expected = timed(program.function, program)[1]
        decorator = "@njit(parallel=True)" if options else "@njit"
        print(f"\n{name}, with {decorator}")
        print(f"  {'NumPy':<14}{1000 * best_of_three(program.function, name):8.1f} ms")
        for device in anyjit.devices():
            with anyjit.device_context(device, strict=True) as context:
                first, result = timed(compiled, program)
                kernels, best = context.kernel_launches, best_of_three(compiled, name)
            verdict = "agrees with NumPy" if agrees(result, expected) else "DIFFERS FROM NUMPY"
            status |= verdict.isupper()
            notes = f"first call {first:.2f} s, {kernels} kernel launches, {verdict}"
            print(f"  {device.selector:<14}{1000 * best:8.1f} ms  {notes}")
    print("", *anyjit.devices(), f"done in {time.perf_counter() - began:.0f} s", sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
