"""Programs that were written with no thought of a compiler give Python's answers."""

import pytest
from as_written import algorithms, analyses, simulations, texts
from oracle import check

CASES = [*algorithms.CASES, *analyses.CASES, *simulations.CASES, *texts.CASES]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].__name__)
def test_program(case):
    check(*case, ulps=100_000, scale=1, wider=True)
