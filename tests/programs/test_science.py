"""Whole programs in plain NumPy, compiled as they stand."""

import numpy as np
import pytest
from anyjit import device_context, njit
from hardware import device_under_test
from science import SCIENCE

TINY = 0.03


def assert_close(actual, expected):
    """The same types and shapes, and floats as near as re-associated sums leave them."""
    assert type(actual) is type(expected)
    if isinstance(expected, tuple):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            assert_close(*pair)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind in "fc":
        tolerance = 1e-3 if np.finfo(expected.dtype).bits == 32 else 1e-7
        largest = np.abs(expected[np.isfinite(expected)]).max()
        np.testing.assert_allclose(
            actual, expected, rtol=tolerance, atol=tolerance * largest / 100, equal_nan=False
        )
    else:
        np.testing.assert_array_equal(actual, expected)


def outcome(function, program):
    """The result, and the arguments as the call left them."""
    arguments = program.fresh_arguments(TINY)
    return function(*arguments), arguments


@pytest.mark.filterwarnings("ignore::anyjit.OffloadWarning")
@pytest.mark.parametrize("where", ["host", "opencl"])
@pytest.mark.parametrize("name", SCIENCE)
def test_programs_run_unchanged(name, where):
    program = SCIENCE[name]
    with device_context(device_under_test() if where == "opencl" else "host"):
        actual = outcome(njit(program.function, parallel=True), program)
    assert_close(actual, outcome(program.numpy, program))
