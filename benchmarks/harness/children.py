"""Starts the processes that measure, and outlives those that crash or run out of time."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from suite import Benchmark

from harness.measure import TIME_LIMIT
from harness.results import Results
from harness.settings import SETTINGS

BENCHMARKS = Path(__file__).parent.parent


def start(module: str, *arguments: str) -> subprocess.Popen[str]:
    command = [sys.executable, "-m", f"harness.{module}", *arguments]
    return subprocess.Popen(command, cwd=BENCHMARKS, stdout=subprocess.PIPE, text=True)


def figures_from(module: str, *arguments: str) -> dict[str, Any]:
    """Runs a module that prints one JSON object."""
    print(f"measuring {' '.join((module, *arguments))}", file=sys.stderr)
    child = start(module, *arguments)
    output, _ = child.communicate()
    return {"problem": "crashed"} if child.returncode else json.loads(output)


def run_until_death(name: str, programs: list[Benchmark], results: Results, answers: str, scale: str) -> int:
    """Measures programs in one child. Returns how many it dealt with, counting one that killed it."""
    finished, measured = 0, set()
    with start("measure", name, answers, scale, *(program.name for program in programs)) as child:
        if not child.stdout.readline():
            raise SystemExit(f"\n{name} could not start; the figures so far are saved")
        for message in map(json.loads, child.stdout):
            if "finished" in message:
                finished, measured = finished + 1, set()
                continue
            measured.add(message["size"])
            for form, figures in message["figures"].items():
                results.record(form, message["program"], message["size"], figures)
    if finished < len(programs):
        problem = f"over {TIME_LIMIT} s" if child.returncode == -signal.SIGALRM else "crashed"
        for size in set(programs[finished].timed_sizes) - measured:
            for form in SETTINGS[name].forms:
                results.record(form, programs[finished].name, size, {"problem": problem})
    return finished + 1


def measure_setting(name: str, programs: list[Benchmark], results: Results, answers: str, scale: str) -> None:
    print(f"measuring {name}", end="", file=sys.stderr, flush=True)
    began, waiting = time.perf_counter(), []
    for program in filter(SETTINGS[name].covers, programs):
        # What Numba cannot type for one thread it cannot type for several.
        serial = results.of("numba-source-serial", program.name, "small")
        if name == "numba-source-parallel" and serial.get("problem") == "refused":
            for size in program.timed_sizes:
                results.record(name, program.name, size, serial)
        else:
            waiting.append(program)
    while waiting:
        del waiting[: run_until_death(name, waiting, results, answers, scale)]
    print(f": {time.perf_counter() - began:.0f} s", file=sys.stderr)
