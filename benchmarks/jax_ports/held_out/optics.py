"""JAX port of `science.held_out.optics`."""

import jax.numpy as jnp
from jax import jit, lax, ops
from science.held_out.optics import RINGS, WIDEST


@jit
def trace_lens(pupil, wavelength, surfaces, angle):
    """A ray that is stopped goes on along the axis with no power."""

    def cross_surface(rays, surface):
        (x, y, z, dx, dy, dz, power, index), (curvature, radius, thickness, a, b) = rays, surface
        offset = curvature * (x * x + y * y + z * z) - 2 * z
        slope = dz - curvature * (x * dx + y * dy + z * dz)
        discriminant = slope**2 - curvature * offset
        cos_in = jnp.sqrt(jnp.abs(discriminant))
        distance = offset / (slope + cos_in)
        x, y, z = x + distance * dx, y + distance * dy, z + distance * dz
        clear = (discriminant > 0) & (x * x + y * y < radius**2)

        behind = a + b / wavelength**2
        ratio = index / behind
        cos_out = jnp.sqrt(jnp.maximum(1 - ratio**2 * (1 - discriminant), 0))
        across, along = (ratio * cos_in + cos_out) ** 2, (cos_in + ratio * cos_out) ** 2
        power *= 2 * ratio * cos_in * cos_out * (across + along) / (across * along)
        bend = cos_out - ratio * cos_in
        dx, dy = ratio * dx - bend * curvature * x, ratio * dy - bend * curvature * y
        dz = jnp.where(clear, ratio * dz + bend * (1 - curvature * z), 1)
        x, y, z, dx, dy, power = (jnp.where(clear, each, 0) for each in (x, y, z, dx, dy, power))
        return (x, y, z - thickness, dx, dy, dz, power, behind), None

    same = (
        jnp.full(len(pupil), each, float)
        for each in (0, 0, jnp.sin(angle), jnp.cos(angle), 1 / len(pupil), 1)
    )
    (x, y, z, dx, dy, dz, power, _), _ = lax.scan(cross_surface, (*pupil.T, *same), surfaces)
    x, y, total = x - z / dz * dx, y - z / dz * dy, power.sum()
    centre = jnp.array([power @ x, power @ y]) / total
    squares = (x - centre[0]) ** 2 + (y - centre[1]) ** 2
    rings = ops.segment_sum(power, (jnp.sqrt(squares) * (RINGS / WIDEST)).astype(int), RINGS)
    return centre, jnp.sqrt(power @ squares / total), jnp.cumsum(rings)
