"""Loop port of `science.held_out.recommending`."""

import math

import numpy as np
from anyjit import prange

# Rows are dealt out in turn to this many tasks, because the popular items lie together.
CHUNKS = 8
# Ratings are gathered this many at a time, with one factor to a row, so that the sums run along rows.
BATCH = 128


def group_by(owners, others, ratings, mean, count):
    """A counting sort."""
    starts = np.zeros(count + 1, np.int64)
    for owner in owners:
        starts[owner + 1] += 1
    for row in range(count):
        starts[row + 1] += starts[row]
    places, grouped, centred = starts.copy(), np.empty(owners.size, np.int32), np.empty(owners.size)
    for i in range(owners.size):
        place = places[owners[i]]
        grouped[place], centred[place] = others[i], ratings[i] - mean
        places[owners[i]] = place + 1
    return starts, grouped, centred


def normal_equations(first, last, others, ratings, fixed, penalty, batch, normal):
    """The lower triangle, with the right-hand side as one more row."""
    rank = fixed.shape[1]
    for a in range(rank + 1):
        for b in range(rank):
            normal[a, b] = penalty * max(last - first, 1) if a == b else 0.0
    for start in range(first, last, BATCH):
        count = min(BATCH, last - start)
        for i in range(count):
            other = others[start + i]
            for a in range(rank):
                batch[a, i] = fixed[other, a]
            batch[rank, i] = ratings[start + i]
        for a in range(rank + 1):
            for b in range(min(a + 1, rank)):
                total = 0.0
                for i in range(count):
                    total += batch[a, i] * batch[b, i]
                normal[a, b] += total


def solve(normal, x):
    """Cholesky's method. Factoring the extra row does the forward substitution."""
    rank = x.size
    for b in range(rank):
        scale = 0.0
        for a in range(b, rank + 1):
            total = normal[a, b]
            for k in range(b):
                total -= normal[a, k] * normal[b, k]
            if a == b:
                scale = 1 / math.sqrt(total)
            normal[a, b] = total * scale
    for a in range(rank - 1, -1, -1):
        x[a] = value = normal[rank, a] / normal[a, a]
        for b in range(a):
            normal[rank, b] -= value * normal[a, b]


def fit_factors(starts, others, ratings, fixed, penalty, factors):
    rows, rank = factors.shape
    for chunk in prange(CHUNKS):
        batch, normal = np.empty((rank + 1, BATCH)), np.empty((rank + 1, rank))
        for row in range(chunk, rows, CHUNKS):
            normal_equations(starts[row], starts[row + 1], others, ratings, fixed, penalty, batch, normal)
            solve(normal, factors[row])


def alternating_least_squares(users, items, ratings, traits, sweeps, penalty=0.05):
    mean, people, rank = ratings.mean(), users.max() + 1, traits.shape[1]
    user_starts, rated, given = group_by(users, items, ratings, mean, people)
    item_starts, raters, received = group_by(items, users, ratings, mean, len(traits))
    tastes, fitted, errors = np.empty((people, rank)), traits.copy(), np.empty(sweeps)
    for sweep in range(sweeps):
        fit_factors(user_starts, rated, given, fitted, penalty, tastes)
        fit_factors(item_starts, raters, received, tastes, penalty, fitted)
        squares = 0.0
        for user in prange(people):
            mine = 0.0
            for i in range(user_starts[user], user_starts[user + 1]):
                item, predicted = rated[i], 0.0
                for a in range(rank):
                    predicted += tastes[user, a] * fitted[item, a]
                mine += (min(max(predicted, 1 - mean), 5 - mean) - given[i]) ** 2
            squares += mine
        errors[sweep] = math.sqrt(squares / ratings.size)
    return tastes, fitted, errors
