"""JAX ports of `science.basics`."""

import jax.numpy as jnp
from jax import jit, lax, nn, vmap


def normal_cdf(x):
    t = 1 / (1 + 0.2316419 * jnp.abs(x))
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = series * jnp.exp(-0.5 * x * x) / jnp.sqrt(2 * jnp.pi)
    return jnp.where(x > 0, 1 - tail, tail)


@jit
def black_scholes(spot, strike, years, rate, volatility):
    spread = volatility * jnp.sqrt(years)
    d1 = (jnp.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * jnp.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


@jit
def row_softmax(scores):
    return nn.softmax(scores, axis=1)


@jit
def scaled_sum(a, x, y):
    return a * x + y


@jit
def great_circles(lat1, lon1, lat2, lon2):
    h = jnp.sin((lat2 - lat1) / 2) ** 2 + jnp.cos(lat1) * jnp.cos(lat2) * jnp.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * jnp.arctan2(jnp.sqrt(h), jnp.sqrt(1 - h))


@jit(donate_argnames="c")
def matrix_product(alpha, a, b, beta, c):
    return alpha * (a @ b) + beta * c


@jit(static_argnames="rounds")
def matrix_vector(a, x, y, rounds):
    def step(_, vectors):
        x, y = vectors[1] @ a, a @ vectors[0]
        return x / jnp.linalg.norm(x), y / jnp.linalg.norm(y)

    return lax.fori_loop(0, rounds, step, (x, y))


def average_neighbours(old, new):
    across = old[:-2, 1:-1, 1:-1] + old[2:, 1:-1, 1:-1] + old[1:-1, :-2, 1:-1] + old[1:-1, 2:, 1:-1]
    return new.at[1:-1, 1:-1, 1:-1].set((across + old[1:-1, 1:-1, :-2] + old[1:-1, 1:-1, 2:]) / 6)


@jit(static_argnames="steps", donate_argnames=("u", "v"))
def jacobi(u, v, steps):
    def step(_, grids):
        v = average_neighbours(*grids)
        return average_neighbours(v, grids[0]), v

    return lax.fori_loop(0, steps, step, (u, v))


@jit(static_argnames="order")
def adaptive_filter(signals, order):
    def fit(signal):
        def step(t, state):
            weights, spread = state
            window = lax.dynamic_slice(signal, (t - order,), (order,))
            direction = spread @ window
            gain = direction / (1 + window @ direction)
            return weights + gain * (signal[t] - weights @ window), spread - jnp.outer(gain, direction)

        return lax.fori_loop(order, signal.size, step, (jnp.zeros(order), jnp.eye(order)))[0]

    return vmap(fit)(signals)
