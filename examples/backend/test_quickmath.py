"""How a back end tests itself."""

import os

import anyjit
import numpy as np
import pytest
import quickmath
from anyjit.overlays import audit, host_leaks


@pytest.fixture
def context():
    if len(anyjit.devices()) == 1:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no OpenCL runtime is installed")
    with anyjit.device_context("opencl", overlay=quickmath.table) as context:
        yield context


def test_nothing_leaks_into_the_host():
    assert host_leaks(quickmath, generic=True) == []


def test_no_override_is_shadowed():
    assert audit(quickmath.table) == []


def test_the_device_function_and_the_option(context):
    vectors = np.array([[3, 4], [5, 12]], np.float32)
    quickmath.normalise(vectors)
    np.testing.assert_allclose(vectors, [[0.6, 0.8], [5 / 13, 12 / 13]], rtol=1e-6)
    assert context.kernel_launches == 1


def test_the_override_covers_only_float32(context):
    root, x = anyjit.njit(lambda a: np.sqrt(a), parallel=True), np.linspace(0, 9, 10)
    assert "native_rsqrt" in root.inspect(x.astype(np.float32), target="opencl-c")
    np.testing.assert_allclose(root(x.astype(np.float32)), np.sqrt(x), rtol=1e-3)
    np.testing.assert_array_equal(root(x), np.sqrt(x))


def test_the_host_gets_a_clear_error():
    with pytest.raises(anyjit.DeviceOnlyError):
        quickmath.normalise(np.ones((2, 2), np.float32))
