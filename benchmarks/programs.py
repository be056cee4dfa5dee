"""The benchmark's programs. Each is written once, and compiled as it stands by anyjit and by Numba."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# The runner rebinds this to each compiler's own.
from anyjit import prange


def option_prices(spot, strike, years, rate, volatility):
    call, put = np.empty_like(spot), np.empty_like(spot)
    for i in prange(spot.size):
        spread = volatility * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + 0.5 * volatility**2) * years[i]) / spread
        d2 = d1 - spread
        discounted = strike[i] * math.exp(-rate * years[i])
        n1 = 0.5 + 0.5 * math.erf(d1 / math.sqrt(2.0))
        n2 = 0.5 + 0.5 * math.erf(d2 / math.sqrt(2.0))
        call[i] = spot[i] * n1 - discounted * n2
        put[i] = call[i] - spot[i] + discounted
    return call, put


def option_prices_numpy(spot, strike, years, rate, volatility):
    from scipy.special import erf

    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * np.exp(-rate * years)
    n1, n2 = (0.5 + 0.5 * erf(d / math.sqrt(2.0)) for d in (d1, d1 - spread))
    call = spot * n1 - discounted * n2
    return call, call - spot + discounted


def pairwise_distances(a, b):
    distances = np.empty((a.shape[0], b.shape[0]))
    for i in prange(a.shape[0]):
        for j in range(b.shape[0]):
            total = 0.0
            for k in range(a.shape[1]):
                gap = a[i, k] - b[j, k]
                total += gap * gap
            distances[i, j] = np.sqrt(total)
    return distances


def squared_distances(a, b):
    return sum((a[:, None, k] - b[None, :, k]) ** 2 for k in range(a.shape[1]))


def kmeans(points, centres, rounds):
    n, k = points.shape[0], centres.shape[0]
    labels = np.empty(n, np.int64)
    for _ in range(rounds):
        for i in prange(n):
            nearest, least = 0, np.inf
            for c in range(k):
                distance = 0.0
                for d in range(points.shape[1]):
                    distance += (points[i, d] - centres[c, d]) ** 2
                if distance < least:
                    nearest, least = c, distance
            labels[i] = nearest
        sums, counts = np.zeros(centres.shape), np.zeros(k)
        for i in range(n):
            counts[labels[i]] += 1
            for d in range(points.shape[1]):
                sums[labels[i], d] += points[i, d]
        for c in range(k):
            if counts[c] > 0:
                centres[c] = sums[c] / counts[c]
    return labels, centres


def kmeans_numpy(points, centres, rounds):
    for _ in range(rounds):
        labels = squared_distances(points, centres).argmin(axis=1)
        for c in np.unique(labels):
            centres[c] = points[labels == c].mean(axis=0)
    return labels, centres


def nearest_neighbours(train, queries, k):
    found = np.empty((queries.shape[0], k), np.int64)
    for q in prange(queries.shape[0]):
        best = np.full(k, np.inf)
        for t in range(train.shape[0]):
            distance = 0.0
            for d in range(train.shape[1]):
                distance += (queries[q, d] - train[t, d]) ** 2
            if distance < best[k - 1]:
                at = k - 1
                while at > 0 and best[at - 1] > distance:
                    best[at], found[q, at] = best[at - 1], found[q, at - 1]
                    at -= 1
                best[at], found[q, at] = distance, t
    return found


def nearest_neighbours_numpy(train, queries, k):
    distances = squared_distances(queries, train)
    nearest = np.argpartition(distances, k, axis=1)[:, :k]
    return np.take_along_axis(nearest, np.take_along_axis(distances, nearest, 1).argsort(axis=1), 1)


def heat_diffusion(u, steps):
    v = u.copy()
    for _ in range(steps):
        v[1:-1, 1:-1] = 0.2 * (u[1:-1, 1:-1] + u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u[1:-1, 1:-1] = 0.2 * (v[1:-1, 1:-1] + v[:-2, 1:-1] + v[2:, 1:-1] + v[1:-1, :-2] + v[1:-1, 2:])
    return u


def nbody_step(position, velocity, mass, dt):
    n = mass.size
    for i in prange(n):
        ax = ay = az = 0.0
        for j in range(n):
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            square = dx * dx + dy * dy + dz * dz + 0.01
            pull = mass[j] / (square * np.sqrt(square))
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
        velocity[i, 0] += dt * ax
        velocity[i, 1] += dt * ay
        velocity[i, 2] += dt * az
    position += dt * velocity
    return position, velocity


def nbody_step_numpy(position, velocity, mass, dt):
    gaps = [position[None, :, axis] - position[:, None, axis] for axis in range(3)]
    square = sum(gap * gap for gap in gaps) + 0.01
    pull = mass / (square * np.sqrt(square))
    velocity += dt * np.stack([(pull * gap).sum(axis=1) for gap in gaps], axis=1)
    position += dt * velocity
    return position, velocity


class Program(NamedTuple):
    function: Callable[..., Any]
    numpy: Callable[..., Any]
    # Takes a random generator and a scale, where 1 is the benchmark's size.
    arguments: Callable[[np.random.Generator, float], tuple[Any, ...]]

    def fresh_arguments(self, scale: float = 1) -> tuple[Any, ...]:
        return self.arguments(np.random.default_rng(7), scale)


PROGRAMS = {
    "option pricing": Program(
        option_prices,
        option_prices_numpy,
        lambda r, s: (*r.uniform(10, 50, (2, int(1e6 * s))), r.uniform(1, 2, int(1e6 * s)), 0.03, 0.25),
    ),
    "pairwise distances": Program(
        pairwise_distances,
        lambda a, b: np.sqrt(squared_distances(a, b)),
        lambda r, s: (r.random((int(2000 * s), 8)), r.random((1500, 8))),
    ),
    "k-means": Program(
        kmeans, kmeans_numpy, lambda r, s: (r.random((int(1e5 * s), 4)), r.random((16, 4)), 5)
    ),
    "nearest neighbours": Program(
        nearest_neighbours,
        nearest_neighbours_numpy,
        lambda r, s: (r.random((4000, 8)), r.random((int(1000 * s), 8)), 5),
    ),
    "heat diffusion": Program(
        heat_diffusion, heat_diffusion, lambda r, s: (r.random((int(500 * s) + 3, 500)), 40)
    ),
    "n-body step": Program(
        nbody_step,
        nbody_step_numpy,
        lambda r, s: (*r.random((2, int(3000 * s), 3)), r.random(int(3000 * s)), 0.001),
    ),
}
