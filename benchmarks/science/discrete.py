"""Dynamic programming, graphs and bits."""

import numpy as np

from science.sizes import side


def align(a, b, match=2, mismatch=-1, gap=2):
    """Smith and Waterman's best local alignment."""
    score = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int32)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            diagonal = score[i - 1, j - 1] + (match if a[i - 1] == b[j - 1] else mismatch)
            score[i, j] = max(0, diagonal, score[i - 1, j] - gap, score[i, j - 1] - gap)
    return score, np.unravel_index(score.argmax(), score.shape)


def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1, dtype=values.dtype)
    for weight, value in zip(weights, values):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best


def shortest_paths(lengths):
    distance = np.where(lengths > 0, lengths, np.inf)
    np.fill_diagonal(distance, 0)
    for k in range(len(distance)):
        np.minimum(distance, distance[:, k, None] + distance[k], out=distance)
    return distance


def viterbi(transition, emission, seen):
    moves, signs = np.log(transition), np.log(emission)
    best = signs[:, seen[0]]
    origins = np.zeros((len(seen), len(moves)), dtype=np.intp)
    for t, symbol in enumerate(seen[1:], start=1):
        candidates = best[:, None] + moves
        origins[t] = np.argmax(candidates, axis=0)
        best = np.max(candidates, axis=0) + signs[:, symbol]
    path = np.empty(len(seen), dtype=np.intp)
    path[-1] = best.argmax()
    for t in range(len(seen) - 1, 0, -1):
        path[t - 1] = origins[t, path[t]]
    return path, best.max()


def crc32(data):
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = np.where(table & 1, (table >> 1) ^ 0xEDB88320, table >> 1)
    crc = 0xFFFFFFFF
    for byte in data:
        crc = int(table[(crc ^ int(byte)) & 0xFF]) ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


def life(board, generations):
    n, m = board.shape
    for _ in range(generations):
        padded = np.pad(board.astype(np.uint8), 1)
        around = sum(padded[i : i + n, j : j + m] for i in range(3) for j in range(3) if (i, j) != (1, 1))
        board = (around == 3) | (board & (around == 2))
    return board, np.count_nonzero(board)


def prime_gaps(limit):
    is_prime = np.ones(limit, dtype=bool)
    is_prime[:2] = False
    for n in range(2, int(limit**0.5) + 1):
        if is_prime[n]:
            is_prime[n * n :: n] = False
    return np.unique(np.diff(np.flatnonzero(is_prime)), return_counts=True)


def breadth_first(adjacent, start):
    depth = np.full(len(adjacent), -1)
    frontier = np.arange(len(adjacent)) == start
    level = 0
    while frontier.any():
        depth[frontier] = level
        frontier = adjacent[frontier].any(axis=0) & (depth < 0)
        level += 1
    return depth


CASES = {
    "sequence alignment": (align, lambda r, s: tuple(r.integers(0, 4, (2, side(150, s, 2)), np.uint8))),
    "knapsack": (knapsack, lambda r, s: (*r.integers(1, 500, (2, side(600, s, 2))), side(40000, s))),
    "shortest paths": (shortest_paths, lambda r, s: (r.uniform(-4, 1, (side(240, s, 2),) * 2),)),
    "Viterbi": (
        viterbi,
        lambda r, s: (
            r.dirichlet(np.ones(48), 48),
            r.dirichlet(np.ones(20), 48),
            r.integers(0, 20, side(1500, s)),
        ),
    ),
    "CRC-32": (crc32, lambda r, s: (r.integers(0, 256, side(50000, s), np.uint8),)),
    "game of life": (life, lambda r, s: (r.random((side(600, s, 2),) * 2) < 0.3, 40)),
    "prime gaps": (prime_gaps, lambda r, s: (side(5000000, s),)),
    "breadth-first search": (
        breadth_first,
        lambda r, s: (r.integers(0, side(6000, s) // 6, (side(6000, s),) * 2, np.int16) == 0, 0),
    ),
}
