"""Sets the forms of one program side by side."""

from collections.abc import Iterable
from dataclasses import dataclass

from suite import Benchmark

from harness.results import Figures, Results

NUMBA_SOURCE = ("numba-source-serial", "numba-source-parallel")
NUMBA_LOOPS = ("numba-loops-serial", "numba-loops-parallel")
NUMBA = NUMBA_SOURCE + NUMBA_LOOPS
PEERS = ("numpy", *NUMBA, "jax")


@dataclass(frozen=True)
class Case:
    """One program at one size."""

    results: Results
    name: str
    size: str

    def __getitem__(self, form: str) -> Figures:
        return self.results.of(form, self.name, self.size)

    def fastest(self, forms: tuple[str, ...]) -> str:
        """The form with the least time, or the first if none has one."""
        return min(forms, key=lambda form: self[form].get("seconds", float("inf")))

    def speed(self, form: str, over: tuple[str, ...], key: str = "seconds") -> float | None:
        """How many times faster a form is than the fastest of some others, if both ran."""
        ours, theirs = self[form].get(key), self[self.fastest(over)].get(key)
        return theirs / ours if ours and theirs else None


def cases(results: Results, programs: Iterable[Benchmark]) -> list[Case]:
    return [Case(results, program.name, size) for program in programs for size in program.timed_sizes]
