"""Particles, fields and fractals."""

import numpy as np

from science.sizes import side


def mandelbrot(width, height, limit):
    y, x = np.ogrid[-1.2 : 1.2 : height * 1j, -2.0 : 0.6 : width * 1j]
    c = x + 1j * y
    z = np.zeros_like(c)
    counts = np.zeros(c.shape, dtype=int)
    alive = np.ones(c.shape, dtype=bool)
    for _ in range(limit):
        z[alive] = z[alive] ** 2 + c[alive]
        alive &= np.abs(z) < 2.5
        counts += alive
    return counts


def newton_fractal(n, limit):
    """Which cube root of one each point reaches. Points are dropped as they arrive."""
    x, y = np.meshgrid(np.linspace(-1.45, 1.5, n), np.linspace(-1.4, 1.5, n))
    z = (x + y * 1j).ravel()
    roots = np.exp(2j * np.pi * np.arange(3) / 3)
    places, basin = np.arange(z.size), np.full(z.size, -1)
    for _ in range(limit):
        z -= (z**3 - 1) / (3 * z**2)
        gaps = np.abs(z[:, None] - roots)
        done = gaps.min(axis=1) < 1e-6
        basin[places[done]] = gaps[done].argmin(axis=1)
        z, places = z[~done], places[~done]
        if not z.size:
            break
    return basin.reshape(n, n)


def gravity(position, mass, softening):
    gaps = position[np.newaxis, :, :] - position[:, np.newaxis, :]
    inverse = (np.sum(gaps**2, axis=-1) + softening**2) ** -0.5
    potential = -np.sum(np.triu(np.outer(mass, mass) * inverse, 1))
    return (gaps * (mass * inverse**3)[:, :, None]).sum(axis=1), potential


def star_cluster(position, velocity, mass, steps, dt):
    velocity -= np.average(velocity, axis=0, weights=mass)
    acceleration, potential = gravity(position, mass, softening=0.1)
    energy = np.empty(steps)
    for step in range(steps):
        velocity += acceleration * dt / 2
        position += velocity * dt
        acceleration, potential = gravity(position, mass, softening=0.1)
        velocity += acceleration * dt / 2
        energy[step] = potential + 0.5 * np.sum(mass[:, None] * velocity**2)
    return position, energy


def lennard_jones(position, box, cutoff=2.5):
    i, j = np.triu_indices(len(position), 1)
    gaps = position[i] - position[j]
    gaps -= box * np.round(gaps / box)
    squares = np.einsum("ij,ij->i", gaps, gaps)
    near = squares < cutoff**2
    i, j, gaps, squares = i[near], j[near], gaps[near], squares[near]
    sixth = 1 / squares**3
    pairs = (24 * sixth * (2 * sixth - 1) / squares)[:, None] * gaps
    forces = np.zeros_like(position)
    np.add.at(forces, i, pairs)
    np.subtract.at(forces, j, pairs)
    return forces, 4 * np.sum(sixth**2 - sixth)


def pair_correlation(position, box, bins):
    n = len(position)
    edges = np.linspace(0, box / 2, bins + 1)
    counts = np.zeros(bins)
    for i in range(n - 1):
        gaps = (position[i + 1 :] - position[i] + box / 2) % box - box / 2
        counts += np.histogram(np.linalg.norm(gaps, axis=1), bins=edges)[0]
    shells = 4 / 3 * np.pi * np.diff(edges**3)
    return 0.5 * (edges[1:] + edges[:-1]), 2 * counts * box**3 / (shells * n * (n - 1))


def radial_profile(image, centre, bins):
    y, x = np.indices(image.shape)
    radius = np.hypot(x - centre[0], y - centre[1])
    good = np.isfinite(image) & (image > 0.01)
    totals, edges = np.histogram(radius[good], bins, weights=image[good])
    counts, _ = np.histogram(radius[good], bins)
    return edges, totals / counts.clip(min=1)


def plasma(x, v, cells, steps, dt=0.1):
    """Particles in cells, in one periodic dimension."""
    for _ in range(steps):
        left = np.floor(x).astype(int)
        right, share = (left + 1) % cells, x - left
        density = np.bincount(left, 1 - share, cells) + np.bincount(right, share, cells)
        field = np.cumsum(1 - density * cells / x.size)
        field -= field.mean()
        v -= dt * ((1 - share) * field[left] + share * field[right])
        x = np.mod(x + dt * v, cells)
    return x, v


def ising(spins, noise, beta):
    """Metropolis sweeps over the two colours of a chessboard."""
    rows, columns = np.mgrid[: spins.shape[0], : spins.shape[1]]
    black = (rows + columns) % 2 == 0
    for chances in noise:
        for colour in (black, ~black):
            around = sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
            flips = colour & (chances < np.exp(-2 * beta * spins * around))
            spins[flips] *= -1
    return spins, spins.mean()


def lorenz(state, sigma=10.0, rho=28.0, beta=8 / 3):
    x, y, z = state
    return np.array([sigma * (y - x), x * (rho - z) - y, x * y - beta * z])


def runge_kutta(f, y, dt):
    k1 = f(y)
    k2 = f(y + dt / 2 * k1)
    k3 = f(y + dt / 2 * k2)
    k4 = f(y + dt * k3)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def ensemble_forecast(states, steps):
    for _ in range(steps):
        states = runge_kutta(lorenz, states, 0.005)
    return states.mean(axis=1), np.percentile(states, [5, 50, 95], axis=1)


def crystal(rng, n):
    return 1.1 * np.indices((n, n, n)).reshape(3, -1).T + rng.uniform(0, 0.1, (n**3, 3)), 1.1 * n


CASES = {
    "Mandelbrot set": (mandelbrot, lambda r, s: (side(300, s, 2), side(250, s, 2), 30)),
    "Newton fractal": (newton_fractal, lambda r, s: (side(160, s, 2), 20)),
    "star cluster": (
        star_cluster,
        lambda r, s: (*r.normal(size=(2, side(250, s, 2), 3)), r.random(side(250, s, 2)), 5, 0.001),
    ),
    "Lennard-Jones forces": (lennard_jones, lambda r, s: crystal(r, side(9, s, 4))),
    "pair correlation": (pair_correlation, lambda r, s: (r.uniform(0, 10, (side(500, s), 3)), 10.0, 50)),
    "radial profile": (radial_profile, lambda r, s: (r.random((side(700, s, 2),) * 2), (40.3, 50.7), 64)),
    "particles in cells": (
        plasma,
        lambda r, s: (r.uniform(0, 64, side(60000, s)), r.normal(size=side(60000, s)), 64, 12),
    ),
    "Ising model": (
        ising,
        lambda r, s: (
            r.choice(np.int8([-1, 1]), (side(300, s, 2),) * 2),
            r.random((12, side(300, s, 2), side(300, s, 2))),
            0.4,
        ),
    ),
    "ensemble forecast": (ensemble_forecast, lambda r, s: (r.normal(5, 1, (3, side(6000, s))), 60)),
}
