"""JAX port of `science.held_out.finance`."""

import jax.numpy as jnp
from jax import jit, lax


@jit(static_argnames="steps")
def binomial_lattice(spot, strike, expiry, volatility, is_call, steps, rate=0.04, dividend=0.02):
    """Each row is a node. The tree keeps its width, and the rows that fall out of it are never read back."""
    dt = expiry / steps
    jump = volatility * jnp.sqrt(dt)
    up, discount, sign = jnp.exp(jump), jnp.exp(-rate * dt), jnp.where(is_call, 1.0, -1.0)
    chance = (jnp.exp((rate - dividend) * dt) - 1 / up) / (up - 1 / up)
    last_prices = spot * jnp.exp(jump * jnp.arange(-steps, steps + 1, 2)[:, None])

    def back(_, state):
        values, growth = state
        held = discount * (chance * jnp.pad(values[1:], ((0, 1), (0, 0))) + (1 - chance) * values)
        return jnp.maximum(held, sign * (last_prices * growth - strike)), growth * up

    state = lax.fori_loop(1, steps, back, (jnp.maximum(sign * (last_prices - strike), 0), up))
    return back(0, state)[0][0], (state[0][1] - state[0][0]) / (spot * (up - 1 / up))
