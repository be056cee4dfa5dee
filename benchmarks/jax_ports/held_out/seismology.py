"""JAX port of `science.held_out.seismology`."""

import jax.numpy as jnp
from jax import jit, lax


@jit
def kirchhoff_migration(traces, sources, receivers, positions, velocity, aperture, dt=0.004):
    samples = traces.shape[1]
    sharpened = jnp.gradient(traces, dt, axis=1)
    midpoints, vertical = (sources + receivers) / 2, dt * jnp.arange(samples) / 2

    def column(x):
        # A loop over the traces in the aperture does far less work than a mask over them all.
        inside = jnp.abs(midpoints - x) < aperture
        near = jnp.flatnonzero(inside, size=inside.size)

        def add(k, total):
            row = near[k]
            down = jnp.sqrt(vertical**2 + ((sources[row] - x) / velocity) ** 2)
            up = jnp.sqrt(vertical**2 + ((receivers[row] - x) / velocity) ** 2)
            arrival = (down + up) / dt
            before = jnp.minimum(arrival.astype(int), samples - 2)
            share = arrival - before
            amplitude = (1 - share) * sharpened[row, before] + share * sharpened[row, before + 1]
            taper = jnp.cos(0.5 * jnp.pi * (midpoints[row] - x) / aperture) ** 2
            weight = 0.5 * taper * vertical * jnp.sqrt(down + up) / (down * up)
            return total + jnp.where(arrival > samples - 1, 0, weight * amplitude)

        return lax.fori_loop(0, inside.sum(), add, jnp.zeros(samples))

    return lax.map(column, positions)
