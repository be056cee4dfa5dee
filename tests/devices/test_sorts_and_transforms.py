"""On a GPU, many work-items share one line of a sort or a Fourier transform."""

import numpy as np
import pytest
from anyjit import device_context, njit
from array_samples import sample, with_nans
from hardware import device_named, device_under_test
from oracle import compare

pytestmark = pytest.mark.device


@pytest.fixture(autouse=True)
def on_a_gpu():
    device = device_under_test()
    with device_context(device if device.type == "gpu" else device_named(f"{device.language}-as-gpu"), True):
        yield


def test_one_line_is_sorted_stably_with_no_fallback():
    both = njit(lambda a: (np.sort(a), a.argsort(kind="stable")))
    for length in (0, 1, 8, 9, 33, 1000):
        compare(both, np.round(with_nans(sample(length, seed=length))) + 0.5)


def test_one_line_is_transformed():
    transform = njit(lambda a: np.fft.fft(a))
    for length in (1, 4, 90, 29, 512):
        signal = sample(length, "c16")
        np.testing.assert_allclose(transform(signal), np.fft.fft(signal), atol=1e-10)
