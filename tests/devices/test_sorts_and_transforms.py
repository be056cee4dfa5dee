"""On a GPU, many work-items share one line of a sort or a Fourier transform."""

import numpy as np
import pytest
from anyjit import njit
from array_samples import sample, with_nans
from oracle import compare

pytestmark = pytest.mark.usefixtures("as_gpu")


def test_one_line_is_sorted_stably_with_no_fallback():
    both = njit(lambda a: (np.sort(a), a.argsort(kind="stable")))
    for length in (0, 1, 8, 9, 33, 1000):
        compare(both, np.round(with_nans(sample(length, seed=length))) + 0.5)


def test_one_line_is_transformed():
    transform = njit(lambda a: np.fft.fft(a))
    for length in (1, 4, 90, 29, 512):
        signal = sample(length, "c16")
        np.testing.assert_allclose(transform(signal), np.fft.fft(signal), atol=1e-10)


def test_several_lines_that_are_strided_are_sorted_and_transformed():
    both = njit(lambda a: (a.argsort(axis=0, kind="stable"), np.fft.rfft(a, axis=0)))
    for shape in ((6, 0), (70, 5), (31, 2)):
        a = np.round(sample(shape))[:, ::-1]
        for ours, theirs in zip(both(a), both.py_func(a)):
            np.testing.assert_allclose(ours, theirs, atol=1e-10, strict=True)
