"""Times a suite under one compiler and one setting, and prints the figures as JSON.

Each setting gets a process of its own, so that no idle thread pool spins beside another's work.
"""

import json
import sys
import time
import timeit
import types
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from programs import PROGRAMS, Program

SECONDS_PER_PROGRAM = 0.5


def suite_named(name: str) -> dict[str, Program]:
    if name == "core":
        return PROGRAMS
    from science import SCIENCE

    return SCIENCE


def under_numba(function: Any, options: dict[str, bool]) -> Any:
    """The function and the helpers in its module, all decorated, as a Numba user would have them."""
    import numba

    names = dict(function.__globals__, prange=numba.prange)

    def compiled(plain: Any) -> Any:
        return numba.njit(types.FunctionType(plain.__code__, names, None, plain.__defaults__), **options)

    for name, value in function.__globals__.items():
        if isinstance(value, types.FunctionType) and value.__module__ == function.__module__:
            names[name] = compiled(value)
    return compiled(function)


def compiler(engine: str, options: dict[str, bool]) -> Callable[[Any], Any]:
    if engine == "numba":
        return lambda function: under_numba(function, options)
    import anyjit

    return lambda function: anyjit.njit(function, cache=False, **options)


def agrees(actual: Any, expected: Any) -> bool:
    if isinstance(expected, tuple | list):
        return all(map(agrees, actual, expected))
    tolerance = 1e-3 if np.asarray(expected).dtype in (np.float32, np.complex64) else 1e-7
    return np.shape(actual) == np.shape(expected) and np.allclose(
        actual, expected, tolerance, tolerance, True
    )


def timed(function: Any, program: Program) -> tuple[float, Any]:
    args = program.fresh_arguments()
    start = time.perf_counter()
    result = function(*args)
    return time.perf_counter() - start, result


def measure(program: Program, compile_: Callable[[Any], Any] | None) -> dict[str, Any]:
    function = compile_(program.function) if compile_ else program.numpy
    try:
        first, result = timed(function, program)
    except Exception:
        return {"problem": "refused"}
    if not agrees(result, program.numpy(*program.fresh_arguments())):
        return {"problem": "wrong"}
    times: list[float] = []
    deadline = time.perf_counter() + SECONDS_PER_PROGRAM
    while len(times) < 3 or time.perf_counter() < deadline:
        times.append(timed(function, program)[0])
    return {"first": first, "best": min(times)}


def first_element_times(a, x):
    return a[0] * x


def main(suite: str, engine: str, *flags: str) -> None:
    warnings.simplefilter("ignore")
    figures: dict[str, Any] = {}
    compile_ = None if engine == "numpy" else compiler(engine, dict.fromkeys(flags, True))
    if compile_:
        # This also gets the compiler's own start-up out of the first program's time.
        names = {"f": compile_(first_element_times), "a": np.ones(8)}
        figures["call"] = min(timeit.repeat("f(a, 2.0)", globals=names, number=100_000, repeat=9)) / 100_000
    figures["programs"] = {name: measure(program, compile_) for name, program in suite_named(suite).items()}
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
