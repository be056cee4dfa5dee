import anyjit
import numpy as np
import pytest
from oracle import check, compare


def noise(*shape):
    return np.random.default_rng(shape).standard_normal((*shape, 2)).view(np.complex128)[..., 0].copy()


def test_lengths_with_small_and_large_factors(mode):
    function = anyjit.njit(lambda z: np.fft.fft(z), cache=False, **mode)
    for length in [*range(1, 33), 58, 97, 360, 1024, 2048, 10007]:
        compare(function, noise(length), ulps=16, scale=length**0.5)
    assert isinstance(compare(function, noise(0)), ValueError)


def test_real_transforms_pad_and_crop():
    function = anyjit.njit(lambda z, n: (np.fft.rfft(z.real, n), np.fft.irfft(z, n, 0)), cache=False)
    for n in (1, 2, 5, 8, 31, 40):
        compare(function, noise(7, 12), n, ulps=32, scale=4)


@pytest.mark.parametrize(
    "function",
    [
        lambda z: np.fft.ifft(z.astype(np.complex64)[::2], axis=1, norm="ortho"),
        lambda z: np.fft.fft2(z.real > 0),
        lambda z: np.fft.ifftn(z.T, (3, 7), (0, 2), "forward"),
        lambda z: np.fft.irfft2(np.fft.rfft2(z[0].real.astype(np.float32))),
        lambda z: (np.fft.hfft(z[0, 0]), np.fft.ihfft(z[:0].imag)),
    ],
)
def test_axes_norms_and_types(function):
    check(function, noise(3, 5, 6), ulps=32, scale=4)


def test_frequencies_and_shifts():
    def helpers(a, n):
        shifts = np.fft.fftshift(a), np.fft.ifftshift(a), np.fft.fftshift(a, -1)
        return np.fft.fftfreq(n), np.fft.fftfreq(n + 1, 0.1), np.fft.rfftfreq(n, d=2), shifts

    check(helpers, noise(4, 5), 7)


def test_errors():
    assert isinstance(check(lambda z: np.fft.fft(z, axis=1), noise(4)), IndexError)
    assert isinstance(check(lambda z: np.fft.fft(z, norm="unit"), noise(4), messages=False), ValueError)
    assert isinstance(check(lambda z: np.fft.fft2(z), noise(4)), IndexError)
    assert isinstance(check(lambda n: np.fft.fftfreq(n), 0), ZeroDivisionError)


@pytest.mark.parametrize("dtype", [np.complex128, np.complex64])
def test_many_lines_along_each_axis(dtype, mode):
    def transforms(z, axis):
        return np.fft.ifft(z, axis=axis), np.fft.irfft(z, axis=axis), np.fft.fft(z.real, 30, axis)

    function = anyjit.njit(transforms, cache=False, **mode)
    for axis in (0, 1):
        compare(function, noise(67, 90).astype(dtype), axis, ulps=32, scale=8)


def test_a_length_beyond_memory():
    with pytest.raises(MemoryError):
        anyjit.njit(lambda z: np.fft.fft(z, 1 << 50), cache=False)(noise(4))
