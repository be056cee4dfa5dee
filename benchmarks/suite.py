"""The programs that `make bench` times, and their sizes.

    from suite import SUITE

    program = SUITE["LU"]
    program.function(*program.arguments("large"))  # plain NumPy
    program.loops(*program.arguments("small"))  # its loop port

"small" keeps arguments and results within about 1 MB. "large" has 64 MB or more, counting what the program
allocates, unless NumPy would need over a second for that. "tiny" is for tests.
"""

import importlib.util
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from programs import PROGRAMS
from science import SCIENCE, algebra, basics, learning
from science.held_out import (
    epidemiology,
    finance,
    genetics,
    hydrology,
    ocean,
    optics,
    quantum,
    recommending,
    seismology,
    solids,
)

Function = Callable[..., Any]
SIZES = ("small", "large")


@dataclass(frozen=True)
class Benchmark:
    name: str
    # The plain NumPy source, which is also the baseline and gives the right answer.
    function: Function
    loops: Function | None
    # Takes a random generator and then one entry of `extents`.
    make: Callable[..., tuple[Any, ...]]
    extents: dict[str, tuple[Any, ...]]

    @property
    def timed_sizes(self) -> list[str]:
        return [size for size in self.extents if size != "tiny"]

    def arguments(self, size: str) -> tuple[Any, ...]:
        return self.make(np.random.default_rng(7), *self.extents[size])


def port_of(function: Function, package: str) -> Function | None:
    """The function of the same name, in the package's module of the same name."""
    module = function.__module__.replace("science", package)
    if importlib.util.find_spec(module) is None:
        return None
    return getattr(importlib.import_module(module), function.__name__, None)


def benchmark(name: str, function: Function, make: Function, *extents: tuple[Any, ...]) -> Benchmark:
    return Benchmark(name, function, port_of(function, "loops"), make, dict(zip(("tiny", *SIZES), extents)))


def as_given(_: np.random.Generator, *extents: Any) -> tuple[Any, ...]:
    return extents


def perceptron(r: np.random.Generator, n: int, epochs: int) -> tuple[Any, ...]:
    weights = r.normal(0, 0.2, (40, 64)), r.normal(0, 0.2, (64, 10))
    return r.normal(size=(n, 40)), r.integers(0, 10, n), *weights, epochs


def network(r: np.random.Generator, n: int) -> tuple[Any, ...]:
    return learning.singles(r, (n, 26, 26, 3), (3, 3, 3, 8), (3, 3, 8, 16), (400, 10), 10)


def light_curve(r: np.random.Generator, n: int, periods: int) -> tuple[Any, ...]:
    return np.sort(r.uniform(0, 100, n)), r.standard_t(3, n), np.linspace(0.5, 10, periods)


def markov_model(r: np.random.Generator, states: int, length: int) -> tuple[Any, ...]:
    return r.dirichlet(np.ones(states), states), r.dirichlet(np.ones(20), states), r.integers(0, 20, length)


# Each row has a name, a maker of arguments, and the extents for tiny, small and large.
# fmt: off
_ROWS: list[tuple[Any, ...]] = [
    ("Black-Scholes", basics.options, (100,), (25_000,), (2_000_000,)),
    ("softmax", lambda r, n, m: (8 * r.random((n, m), np.float32),), (9, 21), (250, 500), (10_000, 1000)),
    ("scaled sum", lambda r, n: (2.5, *r.random((2, n))), (100,), (40_000,), (8_000_000,)),
    ("great circles", basics.places, (100,), (25_000,), (2_000_000,)),
    ("matrix product", basics.matrices, (19,), (200,), (1700,)),
    ("matrix and vector", basics.matrix_and_vectors, (19, 3), (340, 100), (4000, 10)),
    ("Jacobi stencil", lambda r, n, steps: (*r.random((2, n, n, n)), steps), (9, 2), (38, 20), (200, 2)),
    ("adaptive filter", lambda r, n, m: (r.normal(size=(n, m)), 8), (3, 30), (4, 400), (16, 3000)),

    ("driven cavity", as_given, (12, 3), (120, 10), (1700, 1)),
    ("shallow water", lambda r, n, steps: (r.uniform(1, 1.1, (n, n)), steps), (11, 3), (128, 15), (1450, 3)),
    ("acoustic wave", lambda r, n, steps: (1 + r.random((n, n, n), np.float32), steps),
        (10, 7), (42, 30), (204, 6)),
    ("Maxwell's equations", lambda r, n, steps: (r.uniform(1, 4, (n, n)), steps),
        (12, 5), (170, 40), (2000, 4)),
    ("reaction and diffusion", lambda r, n, steps: (*r.uniform(0.2, 0.6, (2, n, n)), steps),
        (11, 3), (170, 30), (2000, 4)),
    ("vertical mixing", lambda r, n: (r.uniform(250, 300, (n, n, 60)), r.random((n, n, 61)), 0.5),
        (4,), (32,), (260,)),
    ("Burgers' equation", lambda r, n, duration: (np.sin(np.linspace(0, 20, n)) + 0.5, duration),
        (50, 2.0), (30_000, 8.0), (4_000_000, 0.7)),

    ("LU", lambda r, n: (r.normal(size=(n, n)),), (13,), (200,), (900,)),
    ("Cholesky", lambda r, n: (algebra.positive_definite(r, n),), (13,), (250,), (2050,)),
    ("Gram-Schmidt", lambda r, m, n: (r.normal(size=(m, n)),), (17, 9), (400, 120), (3000, 200)),
    ("sparse product", algebra.sparse, (30,), (3500,), (110_000, 100)),
    ("conjugate gradients", lambda r, n: (algebra.positive_definite(r, n), r.random(n)),
        (20,), (350,), (3500,)),
    ("PageRank", lambda r, n, edges: (*r.integers(0, n, (2, edges)), n),
        (30, 70), (8000, 40_000), (250_000, 4_000_000)),
    ("correlation", lambda r, n, m: (r.random((n, m)),), (30, 7), (600, 100), (12_000, 700)),

    ("convolutional network", network, (3,), (100,), (3000,)),
    ("perceptron training", perceptron, (30, 2), (700, 15), (200_000, 1)),
    ("attention", lambda r, n, length: (*learning.singles(r, (n, length, 64), (64, 192)), 4),
        (2, 9), (8, 64), (160, 128)),
    ("logistic regression", lambda r, n, steps: (r.normal(size=(n, 30)), r.random(n) < 0.5, steps),
        (90, 2), (2000, 10), (270_000, 2)),

    ("Mandelbrot set", as_given, (21, 16, 30), (200, 150, 40), (1500, 1200, 30)),
    ("star cluster", lambda r, n, steps: (*r.normal(size=(2, n, 3)), r.random(n), steps, 0.001),
        (11, 2), (120, 10), (1500, 1)),
    ("radial profile", lambda r, n: (r.random((n, n)), (40.3, 50.7), 64), (30,), (350,), (2850,)),
    ("particles in cells", lambda r, n, steps: (r.uniform(0, 64, n), r.normal(size=n), 64, steps),
        (200, 3), (40_000, 10), (4_000_000, 2)),
    ("Ising model", lambda r, n, sweeps: (r.choice(np.int8([-1, 1]), (n, n)), r.random((sweeps, n, n)), 0.4),
        (12, 3), (100, 12), (1000, 8)),

    ("FFT by reshapes", lambda r, n: (r.normal(size=n),), (64,), (2**15,), (2**21,)),
    ("Welch's spectrum", lambda r, n: (r.normal(size=n), 256), (1000,), (120_000,), (8_000_000,)),
    ("corner detection", lambda r, n: (r.integers(0, 256, (n, n, 4), np.uint8),), (17,), (160,), (1600,)),
    ("light curve", light_curve, (60, 9), (1000, 120), (400_000, 20)),

    ("sequence alignment", lambda r, n: tuple(r.integers(0, 4, (2, n), np.uint8)), (15,), (120,), (700,)),
    ("shortest paths", lambda r, n: (r.uniform(-4, 1, (n, n)),), (14,), (200,), (750,)),
    ("Viterbi", markov_model, (7, 20), (48, 1000), (256, 2000)),
    ("game of life", lambda r, n, generations: (r.random((n, n), np.float32) < 0.3, generations),
        (14, 3), (500, 40), (5700, 4)),
    ("prime gaps", as_given, (500,), (1_000_000,), (64_000_000,)),
]
# fmt: on

SUITE = {name: benchmark(name, SCIENCE[name].function, *rest) for name, *rest in _ROWS}

# These rows have the function after the name.
# fmt: off
_HELD_OUT_ROWS: list[tuple[Any, ...]] = [
    ("ocean model", ocean.ocean_model, ocean.basin, (5, 11, 14, 3), (10, 32, 40, 5), (20, 105, 140, 1)),
    ("seismic migration", seismology.kirchhoff_migration, seismology.survey,
        (60, 40, 5), (400, 250, 60), (3000, 1000, 12)),
    ("binomial lattice", finance.binomial_lattice, finance.book, (37, 9), (250, 100), (60_000, 28)),
    ("epidemic", epidemiology.epidemic, epidemiology.country, (21, 12), (800, 30), (50_000, 4)),
    ("association scan", genetics.association_scan, genetics.cohort, (40, 90), (800, 500), (6000, 2000)),
    ("finite elements", solids.elastic_body, solids.twisted_block, (2, 3), (7, 8), (29, 1)),
    ("lens rays", optics.trace_lens, optics.triplet, (300,), (12_000,), (270_000,)),
    ("drainage", hydrology.drainage, hydrology.hills, (19,), (150,), (900,)),
    ("quantum circuit", quantum.run_circuit, quantum.random_circuit, (6, 30), (14, 90), (20, 21)),
    ("recommender", recommending.alternating_least_squares, recommending.reviews,
        (20, 12, 150, 2), (300, 150, 15_000, 3), (2000, 800, 250_000, 1)),
]
# fmt: on

# anyjit was not tuned on these. A program that guides a change to the compiler belongs in `SUITE`.
HELD_OUT = {row[0]: benchmark(*row) for row in _HELD_OUT_ROWS}

# These were written as loops in the first place, and have one size.
LOOP_PROGRAMS = {
    name: Benchmark(name, each.numpy, each.function, each.arguments, {"tiny": (0.02,), "only": (1,)})
    for name, each in PROGRAMS.items()
}

EVERY_PROGRAM = SUITE | HELD_OUT | LOOP_PROGRAMS
