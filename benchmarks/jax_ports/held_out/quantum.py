"""JAX port of `science.held_out.quantum`."""

import jax.numpy as jnp
from jax import jit, lax


def rotate(state, target, _, angles):
    """The circuit is data, so an amplitude finds its partner by index and not by a reshape."""
    theta, phi, lam = angles
    cos, sin = jnp.cos(theta / 2), jnp.sin(theta / 2)
    index = jnp.arange(state.size)
    is_one = (index >> target) & 1 == 1
    own = jnp.where(is_one, jnp.exp(1j * (phi + lam)) * cos, cos)
    other = jnp.where(is_one, jnp.exp(1j * phi) * sin, -jnp.exp(1j * lam) * sin)
    return own * state + other * state[index ^ (1 << target)]


def controlled_not(state, target, control, _):
    index = jnp.arange(state.size)
    return state[index ^ (((index >> control) & 1) << target)]


@jit
def run_circuit(state, targets, controls, angles):
    def apply(state, gate):
        return lax.cond(gate[1] < 0, rotate, controlled_not, state, *gate), None

    state, _ = lax.scan(apply, state, (targets, controls, angles))
    probability, chances = state.real**2 + state.imag**2, []
    while probability.size > 1:
        zero, one = probability.reshape(2, -1)
        probability, chances = zero + one, [one.sum(), *chances]
    return state, jnp.array(chances)
