"""Rays of white light through a camera lens."""

import numpy as np

# The encircled energy is found at this many radii, up to this one in mm.
RINGS = 50
WIDEST = 0.25


def refract(direction, normal, ratio):
    """Snell's law, and the share of unpolarised light that passes, which is none in total reflection."""
    cos_in = np.sum(direction * normal, axis=1)
    cos_out = np.sqrt(np.maximum(1 - ratio**2 * (1 - cos_in**2), 0))
    across = (ratio * cos_in - cos_out) / (ratio * cos_in + cos_out)
    along = (cos_in - ratio * cos_out) / (cos_in + ratio * cos_out)
    bent = ratio[:, None] * direction + (cos_out - ratio * cos_in)[:, None] * normal
    return bent, 1 - (across**2 + along**2) / 2


def trace_lens(pupil, wavelength, surfaces, angle):
    """The centre, RMS radius and encircled energy of a star's image.

    A row of `surfaces` has a sphere's curvature, its clear radius, the distance to the next one, and Cauchy's
    two coefficients for the glass behind it.
    """
    rays = len(pupil)
    position = np.column_stack([pupil, np.zeros(rays)])
    direction = np.tile([0.0, np.sin(angle), np.cos(angle)], (rays, 1))
    power, index = np.full(rays, 1 / rays), np.ones(rays)

    for curvature, radius, thickness, a, b in surfaces:
        # This root of the quadratic holds for a flat surface too.
        offset = curvature * np.sum(position**2, axis=1) - 2 * position[:, 2]
        slope = direction[:, 2] - curvature * np.sum(position * direction, axis=1)
        discriminant = slope**2 - curvature * offset
        position += (offset / (slope + np.sqrt(np.abs(discriminant))))[:, None] * direction

        clear = (discriminant > 0) & (position[:, 0] ** 2 + position[:, 1] ** 2 < radius**2)
        position, direction = position[clear], direction[clear]
        power, index, wavelength = power[clear], index[clear], wavelength[clear]

        behind = a + b / wavelength**2
        normal = np.array([0.0, 0.0, 1.0]) - curvature * position
        direction, passed = refract(direction, normal, index / behind)
        power *= passed
        index = behind
        position[:, 2] -= thickness

    spots = position[:, :2] - position[:, 2:] / direction[:, 2:] * direction[:, :2]
    centre = np.average(spots, axis=0, weights=power)
    miss = np.linalg.norm(spots - centre, axis=1)
    rings, _ = np.histogram(miss, bins=RINGS, range=(0, WIDEST), weights=power)
    return centre, np.sqrt(np.average(miss**2, weights=power)), np.cumsum(rings)


def triplet(rng, rays):
    """A lens of about 50 mm, whose middle element stops some of the rays."""
    surfaces = np.array(
        [
            [1 / 22.0, 9.0, 3.3, 1.605, 0.0054],
            [-1 / 430.0, 9.0, 6.0, 1.0, 0.0],
            [-1 / 22.2, 5.0, 1.0, 1.594, 0.0089],
            [1 / 20.3, 5.0, 4.7, 1.0, 0.0],
            [1 / 80.0, 7.5, 3.0, 1.605, 0.0054],
            [-1 / 18.4, 7.5, 42.2, 1.0, 0.0],
        ]
    )
    radius, turn = 6 * np.sqrt(rng.random(rays)), rng.uniform(0, 2 * np.pi, rays)
    pupil = np.column_stack([radius * np.cos(turn), radius * np.sin(turn) - 1])
    return pupil, rng.uniform(0.45, 0.65, rays), surfaces, 0.15
