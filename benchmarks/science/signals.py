"""Spectra and images."""

import numpy as np

from science.sizes import side


def fft_by_reshapes(x):
    """Radix two, with each level done at once."""
    n = x.size
    spectrum = x.astype(np.complex128).reshape(1, n)
    while spectrum.shape[0] < n:
        rows, half = spectrum.shape[0], spectrum.shape[1] // 2
        twiddle = np.exp(-1j * np.pi * np.arange(rows) / rows).reshape(-1, 1)
        even, odd = spectrum[:, :half], twiddle * spectrum[:, half:]
        spectrum = np.vstack([even + odd, even - odd])
    return spectrum.ravel()


def split_step(psi, potential, steps, dt):
    """The nonlinear Schrödinger equation on a periodic square."""
    k = 2 * np.pi * np.fft.fftfreq(len(psi), d=0.5)
    drift = np.exp(-0.5j * dt * np.add.outer(k**2, k**2))
    for _ in range(steps):
        psi = psi * np.exp(-1j * dt * (potential + (psi * psi.conj()).real))
        psi = np.fft.ifft2(drift * np.fft.fft2(psi))
    return psi / np.linalg.norm(psi)


def welch(signal, size):
    starts = np.arange(0, signal.size - size + 1, size // 2)
    frames = signal[starts[:, None] + np.arange(size)]
    window = np.hanning(size)
    frames = (frames - frames.mean(axis=1)[:, None]) * window
    power = np.mean(np.abs(np.fft.rfft(frames)) ** 2, axis=0) / np.sum(window**2)
    power[1:-1] *= 2
    return np.fft.rfftfreq(size), 10 * np.log10(power)


def blur(image, sigma):
    radius = int(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    taps /= taps.sum()
    for _ in range(2):
        padded = np.pad(image, ((radius, radius), (0, 0)), mode="reflect")
        total = np.zeros(image.shape)
        for offset, tap in enumerate(taps):
            total += tap * padded[offset : offset + image.shape[0]]
        image = total.T
    return image


def corners(photo):
    """Harris's detector, on an image of bytes."""
    grey = photo[..., :3] @ np.array([0.299, 0.587, 0.114]) / 255
    dy, dx = np.gradient(grey)
    xx, xy, yy = blur(dx * dx, 1.0), blur(dx * dy, 1.0), blur(dy * dy, 1.0)
    response = xx * yy - xy**2 - 0.05 * (xx + yy) ** 2
    return response, np.argwhere(response > 0.5 * response.max())


def light_curve(times, flux, periods):
    """Clips outliers, removes the trend and scores each period."""
    deviation = np.abs(flux - np.median(flux))
    kept = deviation < 4 * np.median(deviation)
    flux = np.interp(times, times[kept], flux[kept])
    flux -= np.convolve(flux, np.ones(21) / 21, mode="same")
    phase = 2 * np.pi * times / periods[:, None]
    power = (np.cos(phase) @ flux) ** 2 + (np.sin(phase) @ flux) ** 2
    return periods[power.argmax()], power / (flux.var() * len(flux))


CASES = {
    "FFT by reshapes": (fft_by_reshapes, lambda r, s: (r.normal(size=2 ** side(100000, s).bit_length()),)),
    "split-step waves": (
        split_step,
        lambda r, s: (
            np.exp(1j * r.random((side(128, s, 2),) * 2)),
            r.random((side(128, s, 2),) * 2),
            20,
            0.01,
        ),
    ),
    "Welch's spectrum": (welch, lambda r, s: (r.normal(size=side(600000, s)), 256)),
    "corner detection": (corners, lambda r, s: (r.integers(0, 256, (*(side(450, s, 2),) * 2, 4), np.uint8),)),
    "light curve": (
        light_curve,
        lambda r, s: (
            np.sort(r.uniform(0, 100, side(2000, s))),
            r.standard_t(3, side(2000, s)),
            np.linspace(0.5, 10, 300),
        ),
    ),
}
