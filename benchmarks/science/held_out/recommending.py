"""Tastes and traits that explain a table of ratings."""

import numpy as np


def group_by(owners, others, ratings, count):
    """Each owner's ratings side by side, and where each owner's begin."""
    order = np.argsort(owners, kind="stable")
    return np.searchsorted(owners[order], np.arange(count + 1)), others[order], ratings[order]


def fit_factors(starts, others, ratings, fixed, penalty):
    """A ridge regression for each user, or for each item, with the other side held still."""
    rank = fixed.shape[1]
    factors = np.zeros((len(starts) - 1, rank))
    for row in range(len(factors)):
        mine = slice(starts[row], starts[row + 1])
        rated = fixed[others[mine]]
        if len(rated):
            normal = rated.T @ rated + penalty * len(rated) * np.eye(rank)
            factors[row] = np.linalg.solve(normal, rated.T @ ratings[mine])
    return factors


def alternating_least_squares(users, items, ratings, traits, sweeps, penalty=0.05):
    """Starts from a guess at the items' traits. Returns both factors, and the RMS error after each sweep."""
    mean = ratings.mean()
    by_user = group_by(users, items, ratings - mean, users.max() + 1)
    by_item = group_by(items, users, ratings - mean, len(traits))
    errors = []
    for _ in range(sweeps):
        tastes = fit_factors(*by_user, traits, penalty)
        traits = fit_factors(*by_item, tastes, penalty)
        predicted = np.clip(mean + np.sum(tastes[users] * traits[items], axis=1), 1, 5)
        errors.append(np.sqrt(np.mean((predicted - ratings) ** 2)))
    return tastes, traits, np.array(errors)


def reviews(rng, people, products, n, sweeps, rank=16):
    """One to five stars. A few items get most of them."""
    users, items = rng.integers(0, people, n), (products * rng.random(n) ** 2).astype(int)
    liking = np.sum(rng.normal(size=(people, 3))[users] * rng.normal(size=(products, 3))[items], axis=1)
    ratings = np.clip(np.round(3.5 + 0.5 * liking + rng.normal(0, 0.5, n)), 1, 5)
    return users, items, ratings, rng.normal(0, 0.3, (products, rank)), sweeps
