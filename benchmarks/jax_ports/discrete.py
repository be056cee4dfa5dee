"""JAX ports of `science.discrete`."""

import jax.numpy as jnp
from jax import jit, lax


@jit
def shortest_paths(lengths):
    def step(k, distance):
        return jnp.minimum(distance, distance[:, k, None] + distance[k])

    direct = jnp.fill_diagonal(jnp.where(lengths > 0, lengths, jnp.inf), 0, inplace=False)
    return lax.fori_loop(0, len(lengths), step, direct)


@jit
def viterbi(transition, emission, seen):
    moves, signs = jnp.log(transition), jnp.log(emission)

    def advance(best, symbol):
        candidates = best[:, None] + moves
        return candidates.max(axis=0) + signs[:, symbol], candidates.argmax(axis=0)

    best, origins = lax.scan(advance, signs[:, seen[0]], seen[1:])
    first, rest = lax.scan(lambda state, origin: (origin[state], state), best.argmax(), origins, reverse=True)
    return jnp.append(first, rest), best.max()


@jit(static_argnames="generations")
def life(board, generations):
    n, m = board.shape

    def step(_, board):
        padded = jnp.pad(board.astype(jnp.uint8), 1)
        around = sum(padded[i : i + n, j : j + m] for i in range(3) for j in range(3) if (i, j) != (1, 1))
        return (around == 3) | (board & (around == 2))

    board = lax.fori_loop(0, generations, step, board)
    return board, jnp.count_nonzero(board)
