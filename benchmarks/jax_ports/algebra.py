"""JAX ports of `science.algebra`. The factorisations have none: their slices change shape at each step."""

import jax.numpy as jnp
from jax import jit, lax, ops


@jit
def sparse_product(matrix, x):
    starts, columns, values = matrix
    count = starts.size - 1
    rows = jnp.repeat(jnp.arange(count), jnp.diff(starts), total_repeat_length=values.size)
    return ops.segment_sum(values * x[columns], rows, count, indices_are_sorted=True)


@jit
def conjugate_gradients(a, b, tolerance=1e-11, limit=200):
    def unfinished(state):
        *_, square, count = state
        return (jnp.sqrt(square) >= tolerance) & (count < limit)

    def improve(state):
        x, residual, direction, previous, count = state
        image = a @ direction
        step = previous / (direction @ image)
        residual = residual - step * image
        square = residual @ residual
        return x + step * direction, residual, residual + square / previous * direction, square, count + 1

    x = jnp.zeros_like(b)
    residual = b - a @ x
    return lax.while_loop(unfinished, improve, (x, residual, residual, residual @ residual, 0))[0]


@jit(static_argnames="n")
def page_rank(sources, targets, n, damping=0.85):
    degree = jnp.bincount(sources, length=n)

    def step(_, rank):
        shares = rank / jnp.maximum(degree, 1)
        received = ops.segment_sum(shares[sources], targets, n)
        return (1 - damping) / n + damping * (received + jnp.where(degree == 0, rank, 0).sum() / n)

    return lax.fori_loop(0, 20, step, jnp.full(n, 1 / n))


@jit
def correlation(data):
    centred = data - data.mean(axis=0)
    covariance = centred.T @ centred / (len(data) - 1)
    deviation = jnp.sqrt(jnp.diag(covariance))
    deviation = jnp.where(deviation < 1e-12, 1.0, deviation)
    matrix = jnp.fill_diagonal(covariance / jnp.outer(deviation, deviation), 1.0, inplace=False)
    return covariance, matrix, jnp.abs(jnp.triu(matrix, 1)).max()
