"""A few of the seeded programs that `support/random_programs.py` writes."""

import anyjit
import pytest
from hardware import device_under_test
from random_programs import try_program


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("where", ["serial", "threads", "opencl"])
def test_a_random_program_agrees_with_python(seed, where):
    with anyjit.device_context(device_under_test() if where == "opencl" else "host"):
        try_program(seed, parallel=where != "serial")
