"""Prints, as JSON, the everyday programs' times on one device beside their peers', and its bandwidth."""

import functools
import json
import os
import sys
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import anyjit
import numpy as np
from on_device import cuda, peers
from on_device.cases import CASES, FULL_SIDE, Case, moved_to

from harness.devices import Ports, best_times, checked
from harness.measure import timed
from harness.turns import measure_in_turns

TINY_SIDE = 64


def anyjit_ports(device: anyjit.Device, case: Case, arguments: list[Any]) -> Ports:
    function, there, latest = case.compiled(), moved_to(device, arguments), []

    def run() -> None:
        latest[:] = [function(*there)]
        device.synchronize()

    yield run, lambda: np.asarray(latest[0])


def expected_answer(case: Case, arguments: list[Any]) -> np.ndarray:
    if not case.is_slow_in_numpy:
        return case.formula(np, *arguments)
    with anyjit.device_context("host"):
        return anyjit.njit(case.function, parallel=True)(*deepcopy(arguments))


def prepare(selector: str, side: int, with_peers: bool, name: str) -> Callable[[], dict[str, Any]]:
    """Gives a function for each engine's time, and the bytes that must move if the program streams."""
    case = CASES[name]
    arguments = case.arguments(side)
    expected = expected_answer(case, arguments)
    with anyjit.device_context(selector, strict=True) as context:
        engines = {"anyjit": anyjit_ports(context.device, case, arguments)}
        if with_peers and context.device.backend == "cuda":
            engines |= {
                "CuPy": peers.cupy_ports(case.formula, arguments),
                "JAX": peers.jax_ports(case.formula, arguments),
                "torch.compile": peers.torch_ports(case.formula, arguments),
                "numba-cuda": cuda.numba_kernel_ports(name, arguments),
            }
        runs = [
            (engine, run) for engine, ports in engines.items() for run in checked(engine, ports, expected)
        ]
    moved = sum(each.nbytes for each in [*arguments[: case.inputs], expected]) if case.streams else None

    def measure() -> dict[str, Any]:
        with anyjit.device_context(selector, strict=True):
            return {"seconds": best_times(runs), "bytes": moved}

    return measure


def bandwidth(device: anyjit.Device, side: int) -> float:
    """Bytes read and written in a second by the better copy: anyjit's, or the driver's through CuPy."""

    @anyjit.njit
    def copy(source: np.ndarray, target: np.ndarray) -> None:
        target[:] = source

    values = np.ones(4 * side**2)
    there = moved_to(device, [values, values])
    copies: list[Callable] = [lambda: (copy(*there), device.synchronize())]
    if device.backend == "cuda":
        copies += checked("CuPy", peers.cupy_ports(lambda xp, a: a.copy(), [values]), values)
    return 2 * values.nbytes / min(timed(run, ())[0] for run in copies for _ in range(10))


def main(selector: str, scale: str, engines: str = "all") -> None:
    # Each process would start a pool of compilers, and JAX would take most of the card's memory.
    os.environ |= {"TORCHINDUCTOR_COMPILE_THREADS": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    with anyjit.device_context(selector, strict=True) as context:
        device = context.device
        side = TINY_SIDE if scale == "tiny" else FULL_SIDE // 4 if device.type == "cpu" else FULL_SIDE
        measured = measure_in_turns(functools.partial(prepare, selector, side, engines == "all"), list(CASES))
        figures = {"device": str(device), "bandwidth": bandwidth(device, side)}
    for key in ("seconds", "bytes"):
        figures[key] = {name: each[key] for name, each in measured.items() if each}
    if failed := [name for name, each in measured.items() if not each]:
        figures["problem"] = f"{', '.join(failed)} failed"
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
