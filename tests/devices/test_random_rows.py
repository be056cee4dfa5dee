"""Random programs on rows, with a GPU's schedule. `ANYJIT_ROW_PROGRAMS` says how many."""

import os

import anyjit
import numpy as np
import pytest
from fuzzer import rows
from fuzzer.trial import function_of
from oracle import compare


@pytest.mark.parametrize("seed", range(int(os.environ.get("ANYJIT_ROW_PROGRAMS", 12))))
def test_a_random_program_on_rows_agrees_with_numpy(as_gpu, seed):
    text = rows.Rows(seed).text()
    print(text)
    compiled = anyjit.njit(function_of(text), cache=False)
    with np.errstate(over="ignore"):
        for shape in rows.SHAPES:
            compare(compiled, *map(np.copy, rows.arguments(shape)))
    assert as_gpu.kernel_launches > 0


def test_a_whole_team_stops_when_its_row_has_raised(as_gpu):
    def clear(a, marks):
        for i in anyjit.prange(len(a)):
            if marks[i] == 0:
                marks[i] = 7
                raise ValueError("a bad row")
            a[i] = 0

    compare(anyjit.njit(clear, cache=False), np.ones((1, 64)), np.zeros(1, int))
