"""Compares anyjit with Numba and NumPy, and prints the tables that docs/performance.md shows."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
NUMBA_SETTINGS = [(), ("fastmath",), ("parallel",), ("parallel", "fastmath")]

SCRIPT = """
import numpy as np
from {engine} import njit, prange

@njit(parallel={parallel}, cache=True)
def row_norms(m):
    norms = np.empty(m.shape[0])
    for i in prange(m.shape[0]):
        total = 0.0
        for j in range(m.shape[1]):
            total += m[i, j] ** 2
        norms[i] = np.sqrt(total)
    return norms

assert row_norms(np.ones((100, 4))).sum() == 200
"""


def measure(*args: str) -> dict[str, Any]:
    print(f"measuring {' '.join(args)}", file=sys.stderr)
    done = subprocess.run([sys.executable, HERE / "measure.py", *args], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def table(header: list[str], rows: list[list[str]]) -> None:
    print("", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), sep="\n")


def milliseconds(figure: dict[str, Any], key: str = "best") -> str:
    return figure.get("problem") or f"{1000 * figure[key]:,.{2 if key == 'best' else 0}f}"


def compare(suite: str) -> None:
    numpy = measure(suite, "numpy")["programs"]
    numba = [measure(suite, "numba", *flags) for flags in NUMBA_SETTINGS]
    strict, fast = measure(suite, "anyjit", "parallel"), measure(suite, "anyjit", "parallel", "fastmath")
    rows, ratios = [], dict[str, list[float]]()
    for name, plain in numpy.items():
        ours, ours_fast = strict["programs"][name], fast["programs"][name]
        theirs = min(
            (run["programs"][name] for run in numba), key=lambda figure: figure.get("best", float("inf"))
        )
        times = map(milliseconds, (plain, theirs, ours, ours_fast))
        rows.append([name, *times, milliseconds(theirs, "first"), milliseconds(ours, "first")])
        for what, peer, own, key in [
            ("speed over NumPy", plain, ours, "best"),
            ("speed over Numba's best", theirs, ours, "best"),
            ("speed over Numba's best, with `fastmath`", theirs, ours_fast, "best"),
            ("first call, times quicker than Numba's", theirs, ours, "first"),
        ]:
            if key in peer and key in own:
                ratios.setdefault(what, []).append(peer[key] / own[key])
    header = ["NumPy", "Numba's best", "anyjit", "with `fastmath`", "Numba's first call", "anyjit's"]
    table(["Milliseconds", *header], rows)
    means = [
        [what, f"{statistics.geometric_mean(each):.2f}", str(len(each))] for what, each in ratios.items()
    ]
    table(["anyjit's", "Geometric mean", "Programs"], means)
    calls = min(run["call"] for run in numba), strict["call"]
    print(
        "\nA call with one array and one scalar: Numba {:.0f} ns, anyjit {:.0f} ns.".format(
            *(1e9 * t for t in calls)
        )
    )


def compare_with_numpy(suite: str) -> None:
    numpy, ours = (measure(suite, *args)["programs"] for args in (["numpy"], ["anyjit", "parallel"]))
    ratios = {name: numpy[name]["best"] / each["best"] for name, each in ours.items() if "best" in each}
    rows = [
        [
            name,
            milliseconds(numpy[name]),
            milliseconds(each),
            f"{ratios.get(name, 0):.1f}",
            milliseconds(each, "first"),
        ]
        for name, each in ours.items()
    ]
    table(["Milliseconds", "NumPy", "anyjit", "Times faster", "First call"], rows)
    print(f"\nGeometric mean over {len(ratios)} programs: {statistics.geometric_mean(ratios.values()):.2f}.")


def process_times(engine: str, parallel: bool) -> tuple[float, float]:
    """The least time that a whole process takes with an empty cache, and with a full one."""
    runs = []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder:
            script = Path(folder, "script.py")
            script.write_text(SCRIPT.format(engine=engine, parallel=parallel))
            environment = os.environ | {
                "ANYJIT_CACHE_DIR": f"{folder}/cache",
                "NUMBA_CACHE_DIR": f"{folder}/cache",
            }
            for _ in range(2):
                start = time.perf_counter()
                subprocess.run([sys.executable, script], env=environment, check=True)
                runs.append(time.perf_counter() - start)
    return min(runs[::2]), min(runs[1::2])


def start_up() -> None:
    rows = []
    for parallel in (True, False):
        for state, theirs, ours in zip(
            ("cold", "cached"), *(process_times(name, parallel) for name in ("numba", "anyjit"))
        ):
            rows.append(
                [
                    f"`parallel={parallel}`, {state}",
                    f"{1000 * theirs:.0f}",
                    f"{1000 * ours:.0f}",
                    f"{theirs / ours:.1f}",
                ]
            )
    table(["Whole process, milliseconds", "Numba", "anyjit", "Times sooner"], rows)


PARTS = {
    "core": lambda: compare("core"),
    "start-up": start_up,
    "science": lambda: compare_with_numpy("science"),
    # Numba compiles each of these programs four times, so it is left out unless asked for.
    "science-numba": lambda: compare("science"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS)[:3], help=", ".join(PARTS))
    for part in parser.parse_args().parts:
        if part not in PARTS:
            parser.error(f"the parts are {', '.join(PARTS)}")
        PARTS[part]()


if __name__ == "__main__":
    main()
