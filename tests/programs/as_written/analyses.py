import statistics
from dataclasses import dataclass, replace

import numpy as np


def monthly_anomalies(dates, temperature):
    temperature = np.ma.masked_invalid(temperature)
    months = dates.astype("datetime64[M]")
    result = {}
    for month in np.unique(months):
        selected = temperature[months == month]
        if selected.count() >= 5:
            result[str(month)] = float(selected.mean() - temperature.mean())
    gaps = np.diff(dates[~temperature.mask]) / np.timedelta64(1, "D")
    return result, gaps.max()


@dataclass(frozen=True)
class FitOptions:
    degree: int = 2
    clip: float = 3.0
    rounds: int = 5


def continuum(wavelength, flux, options=FitOptions()):
    if len(flux) < 100:
        options = replace(options, degree=1)
    good = np.isfinite(flux)
    for _ in range(options.rounds):
        coefficients = np.polyfit(wavelength[good], flux[good], options.degree)
        residual = flux - np.polyval(coefficients, wavelength)
        sigma = 1.4826 * np.median(np.abs(residual[good]))
        keep = good & (np.abs(residual) < options.clip * sigma)
        if np.array_equal(keep, good):
            break
        good = keep
    return np.trapezoid(1 - flux / np.polyval(coefficients, wavelength), wavelength), int(good.sum())


def compare_groups(labels, values, n_boot, seed):
    report = []
    streams = np.random.default_rng(seed).spawn(len(set(labels)))
    for name, rng in zip(np.unique(labels), streams):
        sample = values[labels == name]
        means = [rng.choice(sample, size=sample.size).mean() for _ in range(n_boot)]
        low, high = np.percentile(means, [2.5, 97.5])
        report.append(f"{name:<8}{statistics.median(sample):6.2f} [{low:.2f}, {high:.2f}]")
    return "\n".join(report)


class Kalman:
    __slots__ = ("F", "H", "P", "Q", "R", "log_likelihood", "x")

    def __init__(self, dt, noise):
        self.F = np.array([[1, dt], [0, 1]])
        self.H = np.array([[1.0, 0.0]])
        self.Q = 0.01 * np.eye(2)
        self.R = np.atleast_2d(noise)
        self.x = np.zeros(2)
        self.P = np.eye(2)
        self.log_likelihood = 0

    def update(self, z):
        self.x = self.F @ self.x
        self.P = self.F @ self.P @ self.F.T + self.Q
        if z is None:
            return
        S = self.H @ self.P @ self.H.T + self.R
        K = self.P @ self.H.T @ np.linalg.inv(S)
        innovation = z - self.H @ self.x
        self.x += K @ innovation
        self.P -= K @ S @ K.T
        self.log_likelihood -= 0.5 * (innovation @ np.linalg.solve(S, innovation) + np.linalg.slogdet(S)[1])


def track(measurements):
    best = None
    for noise in [0.1, 0.5, 2.0]:
        kalman = Kalman(0.5, noise)
        for z in measurements:
            kalman.update(z)
        if best is None or kalman.log_likelihood > best.log_likelihood:
            best = kalman
    return best


def band_powers(signal, rate, bands, window="hann"):
    def segments(length):
        for start in range(0, len(signal) - length + 1, length // 2):
            yield signal[start : start + length].astype(float)

    match window:
        case "hann":
            taper = np.hanning(64)
        case "flat" | None:
            taper = np.ones(64)
        case _:
            raise ValueError("no such window: " + window)
    power = 0
    for n, segment in enumerate(segments(64), 1):
        power += np.abs(np.fft.rfft((segment - segment.mean()) * taper)) ** 2
    power /= n
    f = np.fft.rfftfreq(64, 1 / rate)
    return {name: power[(f >= low) & (f < high)].sum() for name, (low, high) in bands.items()}


_rng = np.random.default_rng(0)
_days = np.arange("2024-01-20", "2024-04-03", dtype="datetime64[D]")
_wavelength = np.linspace(4.0, 7.0, 150)
_line = 0.5 * np.exp(-(((_wavelength - 5.5) / 0.05) ** 2))

CASES = [
    (monthly_anomalies, _days, np.where(_rng.random(74) < 0.2, np.nan, _rng.normal(8, 3, 74))),
    (continuum, _wavelength, 1 + 0.1 * _wavelength - _line + _rng.normal(0, 0.01, 150)),
    (compare_groups, np.array(["control", "treated", "placebo"] * 9), _rng.normal(5, 1, 27), 50, 7),
    (track, [0.1, 0.4, None, 1.6, 2.1, None, 2.9, 3.6, 4.1, 4.4]),
    (band_powers, _rng.normal(size=400).astype(np.float16), 128, {"theta": (4, 8), "alpha": (8, 13.5)}),
]
