"""A book of American options."""

import numpy as np


def binomial_lattice(spot, strike, expiry, volatility, is_call, steps, rate=0.04, dividend=0.02):
    """Prices and deltas on Cox, Ross and Rubinstein's tree. Each row is an option, and each column a node."""
    dt = expiry[:, None] / steps
    up = np.exp(volatility[:, None] * np.sqrt(dt))
    chance = (np.exp((rate - dividend) * dt) - 1 / up) / (up - 1 / up)
    discount = np.exp(-rate * dt)
    sign = np.where(is_call, 1.0, -1.0)[:, None]

    prices = spot[:, None] * up ** np.arange(-steps, steps + 1, 2)
    values = np.maximum(sign * (prices - strike[:, None]), 0)
    for step in reversed(range(steps)):
        if step == 0:
            delta = (values[:, 1] - values[:, 0]) / (prices[:, 1] - prices[:, 0])
        prices = prices[:, :-1] * up
        held = discount * (chance * values[:, 1:] + (1 - chance) * values[:, :-1])
        values = np.maximum(held, sign * (prices - strike[:, None]))
    return values[:, 0], delta


def book(rng, n, steps):
    spot, strike = rng.uniform(70, 130, (2, n))
    return spot, strike, rng.uniform(0.1, 2, n), rng.uniform(0.1, 0.5, n), rng.random(n) < 0.5, steps
