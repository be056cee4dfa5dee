"""Where the rain goes on a map of heights."""

import numpy as np

NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


def steepest_descent(elevation, spacing):
    """The cell that each cell drains to, which for a pit is itself, and the slope down to it."""
    rows, columns = elevation.shape
    walled = np.pad(elevation, 1, constant_values=np.inf)
    slopes = np.empty((8, rows, columns))
    for k, (di, dj) in enumerate(NEIGHBOURS):
        neighbour = walled[1 + di : 1 + di + rows, 1 + dj : 1 + dj + columns]
        slopes[k] = (elevation - neighbour) / (spacing * np.hypot(di, dj))
    offsets = np.array([di * columns + dj for di, dj in NEIGHBOURS])
    slope = slopes.max(axis=0)
    step = np.where(slope > 0, offsets[slopes.argmax(axis=0)], 0)
    return np.arange(elevation.size) + step.ravel(), slope


def accumulate(receiver, runoff):
    """Works down from the ridges. A cell passes its water on once all its donors have."""
    flow = runoff.copy()
    drains = receiver != np.arange(receiver.size)
    waiting = np.bincount(receiver[drains], minlength=receiver.size)
    ready = np.flatnonzero(drains & (waiting == 0))
    while ready.size:
        below = receiver[ready]
        np.add.at(flow, below, flow[ready])
        np.subtract.at(waiting, below, 1)
        ready = np.unique(below[(waiting[below] == 0) & drains[below]])
    return flow


def outlets(receiver):
    """The pit where each cell's water ends. Each pass doubles the distance that has been followed."""
    outlet = receiver
    while True:
        further = outlet[outlet]
        if np.array_equal(further, outlet):
            return outlet
        outlet = further


def drainage(elevation, rain, spacing=30.0):
    """The discharge, the catchment and the topographic wetness index of each cell."""
    receiver, slope = steepest_descent(elevation, spacing)
    discharge = accumulate(receiver, rain.ravel() * spacing**2).reshape(elevation.shape)
    wetness = np.log(discharge / (spacing * np.maximum(slope, 1e-3)))
    return discharge, outlets(receiver).reshape(elevation.shape), wetness


def hills(rng, n):
    y, x = np.ogrid[:n, :n]
    elevation = 1.5 * y + 40 * np.sin(x / 17 + np.sin(y / 29)) + 25 * np.cos(y / 23) + rng.random((n, n))
    return elevation, rng.uniform(0.5, 1.5, (n, n))
