"""Functions that are another's alias, or its form for more axes."""

import numpy as np
import pytest
from anyjit import njit
from array_samples import LAYOUTS, sample, with_nans
from oracle import assert_same, check


@pytest.mark.parametrize("layout", LAYOUTS)
def test_aliases_and_nan_forms(layout):
    def apply(a, holed):
        converted = np.asanyarray(a), np.ascontiguousarray(a).strides, np.uint16(abs(a)), np.longlong(a)
        return np.amax(a), np.amin(a, 0), converted, np.nancumprod(holed, 1), np.nanquantile(holed, 0.25)

    a = sample((3, 4), layout=layout)
    check(apply, a, with_nans(a), ulps=4)


def test_transforms_and_singular_values_of_several_axes():
    def apply(a):
        spectrum = np.fft.rfftn(a)
        return np.fft.fftn(a), np.fft.ifft2(a), spectrum, np.fft.irfftn(spectrum), np.linalg.svdvals(a[0])

    check(apply, sample((2, 3, 4)), ulps=64, scale=10)


def test_the_older_name_of_random():
    def draw():
        np.random.seed(4)
        return np.random.ranf(3)

    assert_same(njit(draw)(), draw())


def test_a_tie_between_zeros_goes_as_in_numpy(mode):
    check(
        lambda a, b: (1 / np.maximum(a, b), 1 / np.minimum(a, b)),
        np.array([0.0, -0.0]),
        np.array([-0.0, 0.0]),
        **mode,
    )
