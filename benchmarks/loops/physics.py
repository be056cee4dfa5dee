"""Loop ports of `science.physics`."""

import math

import numpy as np
from anyjit import prange

# Histograms are filled in this many private copies.
CHUNKS = 8


def mandelbrot(width, height, limit):
    counts = np.empty((height, width), np.int64)
    for i in prange(height):
        y = i * (2.4 / (height - 1)) - 1.2
        for j in range(width):
            x = j * (2.6 / (width - 1)) - 2.0
            real = imaginary = 0.0
            count = 0
            while count < limit:
                real, imaginary = real * real - imaginary * imaginary + x, 2 * real * imaginary + y
                if real * real + imaginary * imaginary >= 6.25:
                    break
                count += 1
            counts[i, j] = count
    return counts


def gravity(position, mass, softening, acceleration):
    n = mass.size
    x, y, z = position[:, 0].copy(), position[:, 1].copy(), position[:, 2].copy()
    potential = 0.0
    for i in prange(n):
        ax = ay = az = depth = 0.0
        for j in range(n):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            inverse = 1 / math.sqrt(dx * dx + dy * dy + dz * dz + softening * softening)
            pull = mass[j] * inverse * inverse * inverse
            ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
            depth += mass[j] * inverse
        acceleration[i, 0], acceleration[i, 1], acceleration[i, 2] = ax, ay, az
        potential -= 0.5 * mass[i] * (depth - mass[i] / softening)
    return potential


def star_cluster(position, velocity, mass, steps, dt):
    n = mass.size
    for d in range(3):
        momentum = total = 0.0
        for i in range(n):
            momentum += mass[i] * velocity[i, d]
            total += mass[i]
        for i in range(n):
            velocity[i, d] -= momentum / total
    acceleration, energy = np.empty((n, 3)), np.empty(steps)
    gravity(position, mass, 0.1, acceleration)
    for step in range(steps):
        for i in range(n):
            for d in range(3):
                velocity[i, d] += acceleration[i, d] * dt / 2
                position[i, d] += velocity[i, d] * dt
        total = gravity(position, mass, 0.1, acceleration)
        for i in range(n):
            for d in range(3):
                velocity[i, d] += acceleration[i, d] * dt / 2
                total += 0.5 * mass[i] * velocity[i, d] ** 2
        energy[step] = total
    return position, energy


def radial_profile(image, centre, bins):
    n, m = image.shape
    cx, cy = centre
    least, most = 1e300, 0.0
    for i in prange(n):
        row_least, row_most = 1e300, 0.0
        for j in range(m):
            if math.isfinite(image[i, j]) and image[i, j] > 0.01:
                square = (j - cx) ** 2 + (i - cy) ** 2
                row_least, row_most = min(row_least, square), max(row_most, square)
        least = min(least, row_least)
        most = max(most, row_most)
    low, high = math.sqrt(least), math.sqrt(most)
    scale = bins / (high - low)
    totals, counts = np.zeros((CHUNKS, bins)), np.zeros((CHUNKS, bins), np.int64)
    for chunk in prange(CHUNKS):
        for i in range(chunk * n // CHUNKS, (chunk + 1) * n // CHUNKS):
            for j in range(m):
                if math.isfinite(image[i, j]) and image[i, j] > 0.01:
                    radius = math.sqrt((j - cx) ** 2 + (i - cy) ** 2)
                    ring = min(int((radius - low) * scale), bins - 1)
                    totals[chunk, ring] += image[i, j]
                    counts[chunk, ring] += 1
    means = np.empty(bins)
    for b in range(bins):
        total, count = 0.0, 0
        for part in range(CHUNKS):
            total += totals[part, b]
            count += counts[part, b]
        means[b] = total / max(count, 1)
    return np.linspace(low, high, bins + 1), means


def plasma(x, v, cells, steps, dt=0.1):
    n = x.size
    x = x.copy()
    # The last cell of each stands for the first, which saves a remainder for each particle.
    density, field = np.empty((CHUNKS, cells + 1)), np.empty(cells + 1)
    for _ in range(steps):
        for chunk in prange(CHUNKS):
            mine = density[chunk]
            mine[:] = 0.0
            for i in range(chunk * n // CHUNKS, (chunk + 1) * n // CHUNKS):
                left = int(x[i])
                share = x[i] - left
                mine[left] += 1 - share
                mine[left + 1] += share
            mine[0] += mine[cells]
        running = mean = 0.0
        for cell in range(cells):
            charge = 0.0
            for part in range(CHUNKS):
                charge += density[part, cell]
            running += 1 - charge * cells / n
            field[cell] = running
            mean += running / cells
        field[cells] = field[0]
        for i in prange(n):
            left = int(x[i])
            share = x[i] - left
            v[i] -= dt * ((1 - share) * field[left] + share * field[left + 1] - mean)
            moved = x[i] + dt * v[i]
            x[i] = moved - cells * np.floor(moved / cells)
    return x, v


def ising(spins, noise, beta):
    """The sides must be even, so that no two neighbours have one colour."""
    n, m = spins.shape
    thresholds = np.empty(9)
    for alignment in range(-4, 5):
        thresholds[alignment + 4] = math.exp(-2 * beta * alignment)
    for sweep in range(len(noise)):
        for colour in range(2):
            for i in prange(n):
                up, down = (i + n - 1) % n, (i + 1) % n
                for j in range((i + colour) % 2, m, 2):
                    spin, right = spins[i, j], j + 1 if j + 1 < m else 0
                    around = spins[up, j] + spins[down, j] + spins[i, j - 1] + spins[i, right]
                    flips = noise[sweep, i, j] < thresholds[spin * around + 4]
                    spins[i, j] = spin - 2 * spin * flips
    return spins, spins.sum() / spins.size
