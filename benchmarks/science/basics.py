"""The short array kernels that larger programs are made of."""

import numpy as np

from science.sizes import side


def normal_cdf(x):
    """Abramowitz and Stegun's polynomial, good to seven places."""
    t = 1 / (1 + 0.2316419 * np.abs(x))
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = series * np.exp(-0.5 * x * x) / np.sqrt(2 * np.pi)
    return np.where(x > 0, 1 - tail, tail)


def black_scholes(spot, strike, years, rate, volatility):
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    discounted = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


def row_softmax(scores):
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def scaled_sum(a, x, y):
    return a * x + y


def great_circles(lat1, lon1, lat2, lon2):
    """Kilometres between pairs of places, by the haversine formula."""
    h = np.sin((lat2 - lat1) / 2) ** 2 + np.cos(lat1) * np.cos(lat2) * np.sin((lon2 - lon1) / 2) ** 2
    return 2 * 6371.0 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))


def matrix_product(alpha, a, b, beta, c):
    c[:] = alpha * a @ b + beta * c
    return c


def matrix_vector(a, x, y, rounds):
    """Power iteration towards the leading pair of singular vectors."""
    for _ in range(rounds):
        x, y = y @ a, a @ x
        x /= np.linalg.norm(x)
        y /= np.linalg.norm(y)
    return x, y


def average_neighbours(old, new):
    new[1:-1, 1:-1, 1:-1] = (
        old[:-2, 1:-1, 1:-1]
        + old[2:, 1:-1, 1:-1]
        + old[1:-1, :-2, 1:-1]
        + old[1:-1, 2:, 1:-1]
        + old[1:-1, 1:-1, :-2]
        + old[1:-1, 1:-1, 2:]
    ) / 6


def jacobi(u, v, steps):
    for _ in range(steps):
        average_neighbours(u, v)
        average_neighbours(v, u)
    return u, v


def adaptive_filter(signals, order):
    """Fits a linear predictor to each signal, a sample at a time, by recursive least squares."""
    weights = np.zeros((signals.shape[0], order))
    for s in range(signals.shape[0]):
        spread = np.eye(order)
        for t in range(order, signals.shape[1]):
            window = signals[s, t - order : t]
            direction = spread @ window
            gain = direction / (1 + window @ direction)
            weights[s] += gain * (signals[s, t] - weights[s] @ window)
            spread -= np.outer(gain, direction)
    return weights


def options(rng, n):
    return *rng.uniform(10, 50, (2, n)), rng.uniform(1, 2, n), 0.03, 0.25


def places(rng, n):
    return tuple(rng.uniform(-limit, limit, n) for limit in (1.5, 3.1, 1.5, 3.1))


def matrices(rng, n):
    a, b, c = rng.random((3, n, n))
    return 1.5, a, b, 0.5, c


def matrix_and_vectors(rng, n, rounds):
    return rng.random((n, n)) - 0.5, *rng.random((2, n)), rounds


CASES = {
    "Black-Scholes": (black_scholes, lambda r, s: options(r, side(300000, s))),
    "softmax": (row_softmax, lambda r, s: (r.random((side(4000, s), 500), np.float32),)),
    "scaled sum": (scaled_sum, lambda r, s: (2.5, *r.random((2, side(3000000, s))))),
    "great circles": (great_circles, lambda r, s: places(r, side(200000, s))),
    "matrix product": (matrix_product, lambda r, s: matrices(r, side(700, s, 2))),
    "matrix and vector": (matrix_vector, lambda r, s: matrix_and_vectors(r, side(1500, s, 2), 10)),
    "Jacobi stencil": (jacobi, lambda r, s: (*r.random((2, *(side(64, s, 3),) * 3)), 5)),
    "adaptive filter": (adaptive_filter, lambda r, s: (r.normal(size=(4, side(500, s, 2))), 8)),
}
