"""JAX port of `science.held_out.epidemiology`."""

import jax.numpy as jnp
from jax import jit, lax
from science.held_out.epidemiology import DISCHARGE, ONSET, RECOVERY


@jit(static_argnames="days")
def epidemic(population, seeds, contacts, severity, destinations, commuting, beds, days, beta=0.05):
    at_home = 1 - commuting.sum(axis=1, keepdims=True)

    def step(state, day):
        susceptible, exposed, infectious, in_hospital, locked = state
        prevalence = infectious / population
        away = sum(share[:, None] * prevalence[there] for share, there in zip(commuting.T, destinations.T))
        spread = beta * (1 + 0.2 * jnp.cos(2 * jnp.pi * day / 365)) * jnp.where(locked, 0.3, 1.0)
        force = spread[:, None] * ((at_home * prevalence + away) @ contacts.T)
        infected = susceptible * (1 - jnp.exp(-force))
        fallen_ill, removed = ONSET * exposed, RECOVERY * infectious
        in_hospital += removed @ severity - DISCHARGE * in_hospital
        locked = in_hospital > jnp.where(locked, beds / 2, beds)
        stages = susceptible - infected, exposed + infected - fallen_ill, infectious + fallen_ill - removed
        return (*stages, in_hospital, locked), (removed.sum(axis=0) * severity, locked.sum())

    start = population - seeds, jnp.zeros_like(seeds), seeds, jnp.zeros_like(beds), jnp.zeros(len(beds), bool)
    (susceptible, *_), (admissions, lockdowns) = lax.scan(step, start, jnp.arange(days))
    return admissions, lockdowns, 1 - susceptible.sum(axis=1) / population.sum(axis=1)
