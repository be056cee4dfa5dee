"""Loop port of `science.held_out.seismology`."""

import math

import numpy as np
from anyjit import prange


def kirchhoff_migration(traces, sources, receivers, positions, velocity, aperture, dt=0.004):
    count, samples = traces.shape
    squares, slowness = np.empty(samples), np.empty(samples)
    for t in range(samples):
        squares[t], slowness[t] = (dt * t / 2) ** 2, 1 / velocity[t] ** 2
    image = np.empty((positions.size, samples))
    for column in prange(positions.size):
        x, total = positions[column], image[column]
        # A trace is sharpened when it is used, which costs less than storing them all.
        sharpened, arrival, weight = np.empty(samples), np.empty(samples), np.empty(samples)
        for t in range(samples):
            total[t] = 0.0
        for row in range(count):
            offset = (sources[row] + receivers[row]) / 2 - x
            if abs(offset) >= aperture:
                continue
            trace = traces[row]
            for t in range(1, samples - 1):
                sharpened[t] = (trace[t + 1] - trace[t - 1]) * (0.5 / dt)
            sharpened[0] = (trace[1] - trace[0]) / dt
            sharpened[samples - 1] = (trace[samples - 1] - trace[samples - 2]) / dt
            taper = 0.25 * dt * math.cos(0.5 * math.pi * offset / aperture) ** 2
            to_source, to_receiver = (sources[row] - x) ** 2, (receivers[row] - x) ** 2
            # The roots have a loop of their own, which vectorises.
            for t in range(samples):
                down = math.sqrt(squares[t] + to_source * slowness[t])
                up = math.sqrt(squares[t] + to_receiver * slowness[t])
                arrival[t] = (down + up) * (1 / dt)
                weight[t] = taper * t * math.sqrt(down + up) / (down * up)
            for t in range(samples):
                if arrival[t] <= samples - 1:
                    before = min(int(arrival[t]), samples - 2)
                    early, late = sharpened[before], sharpened[before + 1]
                    total[t] += weight[t] * (early + (arrival[t] - before) * (late - early))
    return image
