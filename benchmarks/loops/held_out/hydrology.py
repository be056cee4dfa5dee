"""Loop port of `science.held_out.hydrology`."""

import math

import numpy as np
from anyjit import prange


def steepest_descent(elevation, spacing):
    rows, columns = elevation.shape
    receiver, slope = np.empty((rows, columns), np.int32), np.empty((rows, columns))
    for row in prange(rows):
        i = np.int64(row)
        for j in range(columns):
            receiver[i, j], slope[i, j] = i * columns + j, 0.0
        # One neighbour at a time along the row, so that the edges need no tests and the loop vectorises.
        for other in range(max(i - 1, 0), min(i + 2, rows)):
            for dj in range(-1, 2):
                if other == i and dj == 0:
                    continue
                first, last = max(-dj, 0), columns - max(dj, 0)
                here, there = elevation[i, first:last], elevation[other, first + dj : last + dj]
                best, choice = slope[i, first:last], receiver[i, first:last]
                scale = 1 / (spacing * math.sqrt((other - i) ** 2 + dj * dj))
                start = other * columns + first + dj
                for j in range(last - first):
                    fall, steepest, chosen = (here[j] - there[j]) * scale, best[j], choice[j]
                    choice[j] = np.int32(start + j) if fall > steepest else chosen
                    best[j] = max(fall, steepest)
    return receiver.reshape(rows * columns), slope.reshape(rows * columns)


def drainage(elevation, rain, spacing=30.0):
    shape, n = elevation.shape, elevation.size
    receiver, slope = steepest_descent(elevation, spacing)
    flow, waiting = rain.reshape(n) * (spacing * spacing), np.zeros(n, np.int32)
    for cell in range(n):
        # A pit counts as its own donor, so it is never ready.
        waiting[receiver[cell]] += 1
    # Each stream is followed down until it meets a cell that waits for another donor.
    order, done, outlet = np.empty(n, np.int32), 0, np.empty(n, np.int64)
    for source in range(n):
        outlet[source] = cell = source
        while cell <= source and waiting[cell] == 0:
            below = np.int64(receiver[cell])
            flow[below] += flow[cell]
            waiting[below] -= 1
            order[done] = cell
            done += 1
            cell = below
    # Backwards, that order reaches each cell after its receiver.
    for place in range(done - 1, -1, -1):
        outlet[order[place]] = outlet[receiver[order[place]]]
    for i in prange(n):
        slope[i] = math.log(flow[i] / (spacing * max(slope[i], 1e-3)))
    return flow.reshape(shape), outlet.reshape(shape), slope.reshape(shape)
