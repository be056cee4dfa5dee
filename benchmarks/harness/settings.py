"""The ways in which a program is run. Each setting gets a process of its own."""

from typing import NamedTuple

from suite import LOOP_PROGRAMS, Benchmark


class Setting(NamedTuple):
    engine: str
    # "source" for the plain NumPy, or "loops" for the loop port.
    code: str
    # The options of each form, by its name. The forms of one setting take turns, and so meet the same noise.
    forms: dict[str, dict[str, object]]

    def covers(self, program: Benchmark) -> bool:
        if self.code == "loops":
            return program.loops is not None
        return self.engine == "numpy" or program.name not in LOOP_PROGRAMS


def numba_setting(code: str, threads: str) -> Setting:
    # Numba's default error model tests each divisor, which stops loops from vectorising.
    options = {"parallel": threads == "parallel", "fastmath": True, "error_model": "numpy"}
    return Setting("numba", code, {f"numba-{code}-{threads}": options})


PARALLEL = {"parallel": True}
SETTINGS = {
    "numpy": Setting("numpy", "source", {"numpy": {}}),
    "anyjit-source": Setting(
        "anyjit", "source", {"anyjit": PARALLEL, "anyjit-unchecked": PARALLEL | {"boundscheck": False}}
    ),
    "anyjit-loops": Setting(
        "anyjit", "loops", {"anyjit-loops": PARALLEL, "anyjit-loops-fastmath": PARALLEL | {"fastmath": True}}
    ),
    **{
        f"numba-{code}-{threads}": numba_setting(code, threads)
        for code in ("source", "loops")
        for threads in ("serial", "parallel")
    },
    "jax": Setting("jax", "source", {"jax": {}}),
}
