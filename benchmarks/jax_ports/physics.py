"""JAX ports of `science.physics`."""

import jax.numpy as jnp
from jax import jit, lax, ops


@jit(static_argnames=("width", "height", "limit"))
def mandelbrot(width, height, limit):
    c = jnp.linspace(-2.0, 0.6, width) + 1j * jnp.linspace(-1.2, 1.2, height)[:, None]

    def inside(z):
        return z.real**2 + z.imag**2 < 6.25

    def step(_, state):
        z, counts = state
        z = jnp.where(inside(z), z * z + c, z)
        return z, counts + inside(z)

    return lax.fori_loop(0, limit, step, (jnp.zeros_like(c), jnp.zeros(c.shape, int)))[1]


def gravity(position, mass, softening):
    gaps = [axis - axis[:, None] for axis in position.T]
    inverse = lax.rsqrt(sum(gap * gap for gap in gaps) + softening**2)
    potential = -0.5 * mass @ (inverse @ mass - mass / softening)
    return jnp.stack([(gap * mass * inverse**3).sum(axis=1) for gap in gaps], axis=1), potential


@jit(static_argnames="steps")
def star_cluster(position, velocity, mass, steps, dt):
    def step(state, _):
        position, velocity, acceleration = state
        velocity += acceleration * dt / 2
        position += velocity * dt
        acceleration, potential = gravity(position, mass, 0.1)
        velocity += acceleration * dt / 2
        return (position, velocity, acceleration), potential + 0.5 * jnp.sum(mass[:, None] * velocity**2)

    start = position, velocity - mass @ velocity / mass.sum(), gravity(position, mass, 0.1)[0]
    (position, _, _), energy = lax.scan(step, start, length=steps)
    return position, energy


@jit(static_argnames=("cells", "steps"), donate_argnames="v")
def plasma(x, v, cells, steps, dt=0.1):
    def step(_, state):
        x, v = state
        left = jnp.floor(x).astype(int)
        right, share = (left + 1) % cells, x - left
        density = ops.segment_sum(1 - share, left, cells) + ops.segment_sum(share, right, cells)
        field = jnp.cumsum(1 - density * cells / x.size)
        field -= field.mean()
        v -= dt * ((1 - share) * field[left] + share * field[right])
        return jnp.mod(x + dt * v, cells), v

    return lax.fori_loop(0, steps, step, (x, v))


@jit(donate_argnames="spins")
def ising(spins, noise, beta):
    black = jnp.indices(spins.shape).sum(axis=0) % 2 == 0

    def sweep(spins, chances):
        for colour in (black, ~black):
            around = sum(jnp.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))
            spins = jnp.where(colour & (chances < jnp.exp(-2 * beta * spins * around)), -spins, spins)
        return spins, None

    spins, _ = lax.scan(sweep, spins, noise)
    return spins, spins.mean(dtype=float)
