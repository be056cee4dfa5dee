"""Prints, as JSON, the time and the memory of anyjit's first calls, for each shape of source at two sizes."""

import json
import multiprocessing
import runpy
import signal
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np
from anyjit import TypingError

from harness import memory
from harness.checking import agrees
from harness.engines import compiled, warm_up
from harness.measure import TIME_LIMIT, timed
from harness.settings import PARALLEL
from harness.shapes import SHAPES


def first_call(name: str, size: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "generated.py")
        file.write_text(SHAPES[name].text(size))
        function = runpy.run_path(str(file))["generated"]
        grids = np.random.default_rng(7).random((4, 8, 8))
        before = memory.reset_peak()
        try:
            seconds, result = timed(compiled("anyjit", function, PARALLEL), tuple(grids.copy()))
        except TypingError:
            return {"problem": "refused"}
        figures = {"seconds": seconds, "bytes": memory.peak() - before}
        return figures if agrees(result, function(*grids)) else {"problem": "wrong"}


def measure(name: str, size: int) -> dict[str, Any]:
    signal.alarm(TIME_LIMIT)
    warm_up("anyjit", PARALLEL)
    # Reading the library would flatter the ratio.
    first_call(name, min(size, 10))
    return first_call(name, size)


def in_a_process(name: str, size: int) -> dict[str, Any]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        try:
            return pool.submit(measure, name, size).result()
        except BrokenProcessPool:
            return {"problem": f"crashed, or over {TIME_LIMIT} s"}


def main(scale: str, *names: str) -> None:
    shapes = {}
    for name in names or SHAPES:
        sizes = (10, 20) if scale == "tiny" else SHAPES[name].sizes
        shapes[name] = [{"size": size, **in_a_process(name, size)} for size in sizes]
    print(json.dumps({"shapes": shapes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
