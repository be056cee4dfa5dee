"""Each everyday program with its formula and its arguments."""

import dataclasses
from collections.abc import Callable
from typing import Any

import anyjit
import numpy as np

from on_device import everyday, formulas

# The side of a square matrix at which each program should fill a large GPU.
FULL_SIDE = 4096


def floats(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """From 2**-10 up to 1. Each call gives others."""
    return np.maximum(_random.random(shape, dtype), 2**-10)


def integers(count: int, stop: int) -> np.ndarray:
    return _random.integers(0, stop, count)


_random = np.random.default_rng(0)


@dataclasses.dataclass(frozen=True)
class Case:
    function: Callable
    formula: Callable
    # It takes a side, which is a multiple of 16.
    arguments: Callable[[int], list[Any]]
    fastmath: bool = False
    # Its time should be that of reading its inputs and writing its answer, once each.
    streams: bool = True
    # How many of its arguments it reads, if not all.
    inputs: int | None = None
    # NumPy would take a minute, so the answer to check against is anyjit's on the host.
    is_slow_in_numpy: bool = False

    def compiled(self) -> Callable:
        if not self.function.__name__.endswith("_kernel"):
            return anyjit.njit(self.function, parallel=True, fastmath=self.fastmath)
        kernel = anyjit.kernel(self.function)

        def launch(x: Any, out: Any) -> Any:
            kernel[x.size, 256](x, out)
            return out

        return launch


def vectors(count: int) -> Callable[[int], list[Any]]:
    return lambda side: [floats(side**2) for _ in range(count)]


def squares(count: int, *rest: Any) -> Callable[[int], list[Any]]:
    return lambda side: [*(floats(side, side) for _ in range(count)), *rest]


def bodies(side: int) -> list[Any]:
    return [floats(8 * side, 3), floats(8 * side), floats(8 * side, 3)]


CASES = {
    "axpy": Case(everyday.axpy, formulas.axpy, vectors(2)),
    "axpy in a loop": Case(everyday.axpy_in_a_loop, formulas.axpy, vectors(2)),
    "sum": Case(everyday.total, formulas.total, vectors(1)),
    "softmax": Case(everyday.softmax, formulas.softmax, squares(1)),
    "softmax by rows": Case(everyday.softmax_by_rows, formulas.softmax, squares(1)),
    "stencil": Case(everyday.relax, formulas.relax, squares(2, 3), streams=False),
    "stencil by rows": Case(everyday.relax_by_rows, formulas.relax, squares(2, 3), streams=False),
    "stencil by points": Case(everyday.relax_by_points, formulas.relax, squares(2, 3), streams=False),
    "stencil once": Case(everyday.relax_once, formulas.relax, squares(2), inputs=1),
    "row sums": Case(everyday.row_totals, formulas.row_totals, lambda n: [floats(n, n), floats(n)], inputs=1),
    "histogram": Case(everyday.histogram, formulas.histogram, lambda n: [floats(n**2 // 4)]),
    "bincount": Case(everyday.count_labels, formulas.count_labels, lambda n: [integers(n**2 // 4, 256)]),
    "cumsum": Case(everyday.running_total, formulas.running_totals, lambda n: [floats(n**2 // 16)]),
    "integer cumsum": Case(everyday.running_total, formulas.running_totals, lambda n: [integers(n**2, 9)]),
    "cumsum of rows": Case(everyday.running_row_totals, formulas.running_totals, squares(1)),
    "mask": Case(everyday.upper_half, formulas.upper_half, vectors(1)),
    "product": Case(everyday.product, formulas.product, squares(2), streams=False),
    "float64 product": Case(
        everyday.product,
        formulas.product,
        lambda n: [floats(n // 2, n // 2, dtype=np.float64) for _ in range(2)],
        streams=False,
    ),
    "deep product": Case(
        everyday.product, formulas.product, lambda n: [floats(128, 8 * n), floats(8 * n, 128)], streams=False
    ),
    "matrix and vector": Case(everyday.product, formulas.product, lambda n: [floats(n, n), floats(n)]),
    "transpose": Case(everyday.transpose, formulas.transpose, squares(1)),
    "gather": Case(
        everyday.gather, formulas.gather, lambda n: [floats(n**2), integers(n**2 // 4, n**2)], streams=False
    ),
    "n-body": Case(everyday.gravity, formulas.gravity, bodies, streams=False, is_slow_in_numpy=True),
    "n-body with fastmath": Case(
        everyday.gravity, formulas.gravity, bodies, fastmath=True, streams=False, is_slow_in_numpy=True
    ),
    "erfc": Case(everyday.tails, formulas.tails, vectors(3), streams=False),
    "elementary functions": Case(everyday.curves, formulas.curves, vectors(1), streams=False),
    "conjugate gradients": Case(
        everyday.conjugate_gradients,
        formulas.conjugate_gradients,
        lambda n: [floats(n**2 // 16), floats(n**2 // 16), 4],
        streams=False,
    ),
    "axpy kernel": Case(everyday.axpy_kernel, formulas.axpy, vectors(2)),
    "group sums kernel": Case(
        everyday.group_totals_kernel,
        formulas.group_totals,
        lambda n: [floats(n**2), floats(n**2 // 256)],
        inputs=1,
    ),
}


def moved_to(device: anyjit.Device, arguments: list[Any]) -> list[Any]:
    return [anyjit.to_device(each, device) if isinstance(each, np.ndarray) else each for each in arguments]
