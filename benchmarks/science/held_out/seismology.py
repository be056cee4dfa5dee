"""An image of the rock under a seismic line."""

import numpy as np


def kirchhoff_migration(traces, sources, receivers, positions, velocity, aperture, dt=0.004):
    """Prestack time migration: each point sums the traces at the times when its echo would arrive."""
    samples = traces.shape[1]
    # Summing smooths the wavelet, so it is sharpened first.
    sharpened = np.gradient(traces, dt, axis=1)
    midpoints = (sources + receivers) / 2
    vertical = dt * np.arange(samples) / 2
    image = np.zeros((len(positions), samples))
    for column, x in enumerate(positions):
        near = np.flatnonzero(np.abs(midpoints - x) < aperture)
        down = np.sqrt(vertical**2 + ((sources[near, None] - x) / velocity) ** 2)
        up = np.sqrt(vertical**2 + ((receivers[near, None] - x) / velocity) ** 2)
        arrival = (down + up) / dt

        before = np.minimum(arrival.astype(int), samples - 2)
        share = arrival - before
        rows = near[:, None]
        amplitude = (1 - share) * sharpened[rows, before] + share * sharpened[rows, before + 1]
        amplitude[arrival > samples - 1] = 0

        obliquity = 0.5 * (vertical / down + vertical / up)
        taper = np.cos(0.5 * np.pi * (midpoints[near] - x) / aperture) ** 2
        image[column] = np.sum(taper[:, None] * obliquity * amplitude / np.sqrt(down + up), axis=0)
    return image


def survey(rng, traces, samples, columns):
    length = 20.0 * samples
    sources = np.sort(rng.uniform(0, length, traces))
    receivers = sources + rng.uniform(0.005, 0.05, traces) * length
    positions = np.linspace(0.1, 0.9, columns) * length
    velocity = np.linspace(1500, 4000, samples)
    return rng.normal(size=(traces, samples)), sources, receivers, positions, velocity, 0.05 * length
