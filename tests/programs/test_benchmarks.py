"""The benchmark's loop ports compute what their NumPy sources do."""

import sys

import numpy as np
import pytest
from anyjit import njit
from harness import library, memory
from harness.checking import agrees
from harness.scaling import first_call
from harness.shapes import SHAPES
from suite import EVERY_PROGRAM, HELD_OUT, SUITE
from systems import peak_memory

# These do arithmetic on narrow integers, as code written for Numba does, and their values fit.
NARROW = pytest.mark.filterwarnings("ignore::anyjit.NarrowingWarning")
# Its tasks update disjoint pairs of amplitudes in place, which anyjit cannot prove.
SERIAL = pytest.mark.filterwarnings("ignore::anyjit.ParallelWarning")
MARKS = {
    "Ising model": NARROW,
    "sequence alignment": NARROW,
    "game of life": NARROW,
    "quantum circuit": SERIAL,
}
PORTED = [
    pytest.param(name, marks=MARKS.get(name, ())) for name, each in (SUITE | HELD_OUT).items() if each.loops
]


@pytest.mark.parametrize("name", PORTED)
def test_loop_ports_match_their_sources(name):
    program = EVERY_PROGRAM[name]
    ours, theirs = program.arguments("tiny"), program.arguments("tiny")
    assert agrees(njit(program.loops, parallel=True)(*ours), program.function(*theirs))
    assert agrees(ours, theirs)


@pytest.mark.parametrize("name", HELD_OUT)
def test_held_out_programs_run_unchanged(name):
    program = HELD_OUT[name]
    ours, theirs = program.arguments("tiny"), program.arguments("tiny")
    assert agrees(njit(program.function, parallel=True)(*ours), program.function(*theirs))
    assert agrees(ours, theirs)


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_of_source_compiles_and_is_right(name, monkeypatch):
    if sys.platform != "linux":
        # The benchmark reads /proc.
        monkeypatch.setattr(memory, "reset_peak", peak_memory)
        monkeypatch.setattr(memory, "peak", peak_memory)
    assert first_call(name, 10).keys() == {"seconds", "bytes"}


def test_the_library_part_measures_the_calls_that_are_named():
    names = library.calls_named(["NP.ISIN(x, y", "random() in a prange"])
    assert names == ["np.isin(x, y)", "np.random.random() in a prange"]
    for name in names:
        figures = library.measure(name, {"small": library.samples(100, 10)}, is_tiny=True)
        assert figures["small"].keys() == {"anyjit", "numpy"}


@pytest.mark.parametrize(
    "wrong",
    [
        (np.array([1.0, 2.001]), 3),
        (np.array([1.0, np.nan]), 3),
        (np.array([[1.0, 2.0]]), 3),
        (np.float32([1.0, 2.0]), 3),
        (np.array([1.0, 2.0]), 4),
        (np.array([1.0, 2.0]),),
    ],
)
def test_wrong_results_are_noticed(wrong):
    assert not agrees(wrong, (np.array([1.0, 2.0]), 3))
