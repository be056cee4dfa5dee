"""Prints, as JSON, how long anyjit takes to compile generated functions of two lengths."""

import json
import random
import runpy
import sys
import tempfile
from pathlib import Path

import numpy as np

from harness.checking import agrees
from harness.engines import compiled, warm_up
from harness.measure import timed
from harness.settings import PARALLEL

LENGTHS = (20, 200)

# Each reads the array that it changes, so none is dead, and keeps values near one, so results can be checked.
STATEMENTS = (
    "{x} = {k} * {x} + (1 - {k}) * {y}",
    "{x}[1:-1] = ({x}[1:-1] + {y}[:-2] + {y}[2:]) / (3 + {k})",
    "{x} = np.sqrt({x} * {x} + {k} * {y} * {y}) / 1.4",
    "{x} -= {k} * ({x}.mean() - 0.5)",
    "{x} = np.where({y} > {k}, {x}, 0.5 * ({x} + {z}))",
    "{x}[:, 1:] += {k} * 0.1 * ({y}[:, :-1] - {z}[:, 1:])",
    "{x} = np.exp(-{k} * np.abs({x} - {y}))",
    "{x} = {x} / ({k} + np.abs({y}).max(axis=0))",
    "{x} = np.minimum({x} + 0.1 * {z}, 1 + {k})",
    "{x} *= 1 - 0.1 * {k} * np.sin({y})",
)


def source(length: int) -> str:
    """Every kind of statement has the same share at each length, with operands and constants of its own."""
    rng, lines = random.Random(length), []
    for _ in range(length // len(STATEMENTS)):
        for statement in rng.sample(STATEMENTS, len(STATEMENTS)):
            x, y, z = rng.sample("abcd", 3)
            lines.append(statement.format(x=x, y=y, z=z, k=round(rng.uniform(0.2, 0.8), 4)))
    body = "".join(f"    {line}\n" for line in lines)
    return f"import numpy as np\n\ndef generated(a, b, c, d):\n{body}    return a, b, c, d\n"


def first_call(file: Path) -> float:
    function = runpy.run_path(str(file))["generated"]
    grids = np.random.default_rng(7).random((4, 8, 8))
    seconds, result = timed(compiled("anyjit", function, PARALLEL), tuple(grids.copy()))
    if not agrees(result, function(*grids)):
        raise AssertionError(f"the result of {file.name} is wrong")
    return seconds


def main(scale: str) -> None:
    warm_up("anyjit", PARALLEL)
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for length in LENGTHS:
            file = Path(folder, f"statements_{length}.py")
            file.write_text(source(length))
            # The least of several also leaves out reading the library, which would flatter the ratio.
            seconds[length] = min(first_call(file) for _ in range(1 if scale == "tiny" else 3))
    print(json.dumps({"seconds": seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
