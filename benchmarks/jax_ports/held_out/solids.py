"""JAX port of `science.held_out.solids`."""

import jax.numpy as jnp
from jax import jit, lax, ops


def cofactors(matrices):
    """With the determinants. Cross products fuse, where `inv` would call LAPACK for each element."""
    a, b, c = matrices[:, 0], matrices[:, 1], matrices[:, 2]
    rows = jnp.stack([jnp.cross(b, c), jnp.cross(c, a), jnp.cross(a, b)], axis=1)
    return rows, jnp.sum(a * rows[:, 0], axis=1)


@jit(static_argnames="steps")
def elastic_body(nodes, elements, displacement, clamped, steps, dt=0.05, mu=1.0, lam=4.0):
    rows, determinant = cofactors(nodes[elements[:, 1:]] - nodes[elements[:, :1]])
    gradients = jnp.concatenate([-rows.sum(axis=1, keepdims=True), rows], axis=1) / determinant[:, None, None]
    volume = jnp.abs(determinant) / 6
    mass = ops.segment_sum(jnp.repeat(volume / 4, 4), elements.ravel(), len(nodes))
    mobility = jnp.where(clamped, 0, dt / mass)[:, None]

    def step(state, _):
        position, velocity = state
        deformation = sum(position[elements[:, a], :, None] * gradients[:, a, None, :] for a in range(4))
        rows, determinant = cofactors(deformation)
        swelling = jnp.log(determinant)
        stress = mu * deformation + ((lam * swelling - mu) / determinant)[:, None, None] * rows
        pull = volume[:, None, None] * sum(stress[:, None, :, j] * gradients[:, :, j, None] for j in range(3))
        velocity -= mobility * jnp.zeros_like(nodes).at[elements].add(pull)
        stored = mu / 2 * (jnp.sum(deformation**2, axis=(1, 2)) - 3) - mu * swelling + lam / 2 * swelling**2
        return (position + dt * velocity, velocity), volume @ stored

    (position, _), energy = lax.scan(step, (nodes + displacement, jnp.zeros_like(nodes)), length=steps)
    return position - nodes, energy
