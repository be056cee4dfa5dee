"""Loop ports of `science.discrete`."""

import numpy as np
from anyjit import prange


def align(a, b, match=2, mismatch=-1, gap=2):
    score = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    best = best_i = best_j = 0
    for i in range(len(a)):
        left = 0
        for j in range(len(b)):
            diagonal = score[i, j] + (match if a[i] == b[j] else mismatch)
            left = max(0, diagonal, score[i, j + 1] - gap, left - gap)
            score[i + 1, j + 1] = left
            if left > best:
                best, best_i, best_j = left, i + 1, j + 1
    return score, (best_i, best_j)


def shortest_paths(lengths):
    n = len(lengths)
    distance, onward = np.empty((n, n)), np.empty(n)
    for i in prange(n):
        for j in range(n):
            distance[i, j] = lengths[i, j] if lengths[i, j] > 0 else np.inf
        distance[i, i] = 0.0
    for k in range(n):
        for j in range(n):
            onward[j] = distance[k, j]
        for i in prange(n):
            first = distance[i, k]
            for j in range(n):
                distance[i, j] = min(distance[i, j], first + onward[j])
    return distance


def viterbi(transition, emission, seen):
    states = len(transition)
    moves, signs = np.log(transition), np.log(emission)
    best, reached = signs[:, seen[0]].copy(), np.empty(states)
    origins = np.zeros((len(seen), states), np.intp)
    for t in range(1, len(seen)):
        origin = origins[t]
        for j in range(states):
            reached[j] = best[0] + moves[0, j]
        for i in range(1, states):
            start = best[i]
            for j in range(states):
                candidate = start + moves[i, j]
                better = candidate > reached[j]
                origin[j] = i if better else origin[j]
                reached[j] = candidate if better else reached[j]
        for j in range(states):
            best[j] = reached[j] + signs[j, seen[t]]
    path = np.empty(len(seen), np.intp)
    path[-1] = best.argmax()
    for t in range(len(seen) - 1, 0, -1):
        path[t - 1] = origins[t, path[t]]
    return path, best[path[-1]]


def next_generation(old, new):
    n, m = old.shape
    for i in prange(1, n - 1):
        above, row, below, out = old[i - 1], old[i], old[i + 1], new[i]
        for j in range(m - 2):
            sides = above[j] + row[j] + below[j] + above[j + 2] + row[j + 2] + below[j + 2]
            around = np.uint8(sides + above[j + 1] + below[j + 1])
            out[j + 1] = (around == 3) | ((around == 2) & (row[j + 1] == 1))


def life(board, generations):
    n, m = board.shape
    old, new = np.zeros((n + 2, m + 2), np.uint8), np.zeros((n + 2, m + 2), np.uint8)
    for i in prange(n):
        for j in range(m):
            old[i + 1, j + 1] = board[i, j]
    for _ in range(generations):
        next_generation(old, new)
        old, new = new, old
    final, alive = np.empty((n, m), np.bool_), 0
    for i in prange(n):
        for j in range(m):
            final[i, j] = old[i + 1, j + 1] == 1
            alive += old[i + 1, j + 1] == 1
    return final, alive


def prime_gaps(limit):
    is_prime = np.ones(limit, np.bool_)
    for n in range(2, int(limit**0.5) + 1):
        if is_prime[n]:
            for multiple in range(n * n, limit, n):
                is_prime[multiple] = False
    # No gap between primes of 64 bits is as long as this.
    counts, last = np.zeros(2048, np.int64), 2
    for n in range(3, limit):
        if is_prime[n]:
            counts[n - last] += 1
            last = n
    gaps = np.nonzero(counts)[0]
    return gaps, counts[gaps]
