"""Loop port of `science.held_out.optics`."""

import math

import numpy as np
from anyjit import prange
from science.held_out.optics import RINGS, WIDEST

# Rays cross each surface in bundles that fit the first cache. A bundle's rows lie at fixed distances in one
# flat array, so the compiler can see that they do not overlap.
BUNDLE = 256
X, Y, Z, DX, DY, DZ, POWER, INDEX, COLOUR = range(0, 9 * BUNDLE, BUNDLE)
CHUNKS = 8


def cross_surface(rays, count, curvature, radius, thickness, a, b):
    """A ray that is stopped goes on along the axis with no power, which keeps it finite without a branch."""
    for i in range(count):
        x, y, z = rays[X + i], rays[Y + i], rays[Z + i]
        dx, dy, dz = rays[DX + i], rays[DY + i], rays[DZ + i]
        offset = curvature * (x * x + y * y + z * z) - 2 * z
        slope = dz - curvature * (x * dx + y * dy + z * dz)
        discriminant = slope * slope - curvature * offset
        cos_in = math.sqrt(abs(discriminant))
        distance = offset / (slope + cos_in)
        x, y, z = x + distance * dx, y + distance * dy, z + distance * dz
        clear = 1.0 if (discriminant > 0) & (x * x + y * y < radius * radius) else 0.0

        behind = a + b * rays[COLOUR + i]
        ratio = rays[INDEX + i] / behind
        cos_out = math.sqrt(max(1 - ratio * ratio * (1 - discriminant), 0.0))
        # Fresnel's two transmittances, over one denominator.
        across, along = (ratio * cos_in + cos_out) ** 2, (cos_in + ratio * cos_out) ** 2
        passed = 2 * ratio * cos_in * cos_out * (across + along) / (across * along)
        bend = cos_out - ratio * cos_in
        rays[X + i], rays[Y + i], rays[Z + i] = clear * x, clear * y, clear * z - thickness
        rays[DX + i] = clear * (ratio * dx - bend * curvature * x)
        rays[DY + i] = clear * (ratio * dy - bend * curvature * y)
        rays[DZ + i] = clear * (ratio * dz + bend * (1 - curvature * z)) + (1 - clear)
        rays[POWER + i] *= clear * passed
        rays[INDEX + i] = behind


def trace_lens(pupil, wavelength, surfaces, angle):
    n = len(pupil)
    sin, cos = math.sin(angle), math.cos(angle)
    spot_x, spot_y, power = np.empty(n), np.empty(n), np.empty(n)
    total = sum_x = sum_y = 0.0
    for bundle in prange((n + BUNDLE - 1) // BUNDLE):
        first = bundle * BUNDLE
        count, rays = min(BUNDLE, n - first), np.empty(9 * BUNDLE)
        for i in range(count):
            rays[X + i], rays[Y + i], rays[Z + i] = pupil[first + i, 0], pupil[first + i, 1], 0.0
            rays[DX + i], rays[DY + i], rays[DZ + i] = 0.0, sin, cos
            rays[POWER + i], rays[INDEX + i], rays[COLOUR + i] = 1 / n, 1.0, 1 / wavelength[first + i] ** 2
        for s in range(len(surfaces)):
            row = surfaces[s]
            cross_surface(rays, count, row[0], row[1], row[2], row[3], row[4])
        light = moment_x = moment_y = 0.0
        for i in range(count):
            back, weight = rays[Z + i] / rays[DZ + i], rays[POWER + i]
            x, y = rays[X + i] - back * rays[DX + i], rays[Y + i] - back * rays[DY + i]
            spot_x[first + i], spot_y[first + i], power[first + i] = x, y, weight
            light, moment_x, moment_y = light + weight, moment_x + weight * x, moment_y + weight * y
        total += light
        sum_x += moment_x
        sum_y += moment_y
    centre_x, centre_y = sum_x / total, sum_y / total

    # One more ring takes the rays that fall outside.
    rings, spread = np.zeros((CHUNKS, RINGS + 1)), 0.0
    for chunk in prange(CHUNKS):
        squares = 0.0
        for i in range(chunk * n // CHUNKS, (chunk + 1) * n // CHUNKS):
            square = (spot_x[i] - centre_x) ** 2 + (spot_y[i] - centre_y) ** 2
            squares += power[i] * square
            rings[chunk, min(int(math.sqrt(square) * (RINGS / WIDEST)), RINGS)] += power[i]
        spread += squares
    encircled, inside = np.empty(RINGS), 0.0
    for ring in range(RINGS):
        for part in range(CHUNKS):
            inside += rings[part, ring]
        encircled[ring] = inside
    return np.array([centre_x, centre_y]), math.sqrt(spread / total), encircled
