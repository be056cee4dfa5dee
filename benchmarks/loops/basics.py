"""Loop ports of `science.basics`."""

import math

import numpy as np
from anyjit import prange


def normal_cdf(x):
    t = 1 / (1 + 0.2316419 * abs(x))
    series = t * (0.31938153 + t * (-0.356563782 + t * (1.781477937 + t * (-1.821255978 + t * 1.330274429))))
    tail = series * math.exp(-0.5 * x * x) * (1 / math.sqrt(2 * math.pi))
    return 1 - tail if x > 0 else tail


def black_scholes(spot, strike, years, rate, volatility):
    call, put = np.empty_like(spot), np.empty_like(spot)
    for i in prange(spot.size):
        spread = volatility * math.sqrt(years[i])
        d1 = (math.log(spot[i] / strike[i]) + (rate + 0.5 * volatility**2) * years[i]) / spread
        discounted = strike[i] * math.exp(-rate * years[i])
        price = spot[i] * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
        call[i] = price
        put[i] = price - spot[i] + discounted
    return call, put


def row_softmax(scores):
    rows, columns = scores.shape
    weights = np.empty_like(scores)
    for i in prange(rows):
        largest = scores[i, 0]
        for j in range(columns):
            largest = max(largest, scores[i, j])
        total = np.float32(0)
        for j in range(columns):
            weight = np.exp(scores[i, j] - largest)
            weights[i, j] = weight
            total += weight
        scale = np.float32(1) / total
        for j in range(columns):
            weights[i, j] *= scale
    return weights


def scaled_sum(a, x, y):
    result = np.empty_like(x)
    for i in prange(x.size):
        result[i] = a * x[i] + y[i]
    return result


def great_circles(lat1, lon1, lat2, lon2):
    distances = np.empty_like(lat1)
    for i in prange(lat1.size):
        north, east = math.sin((lat2[i] - lat1[i]) / 2), math.sin((lon2[i] - lon1[i]) / 2)
        h = north * north + math.cos(lat1[i]) * math.cos(lat2[i]) * east * east
        distances[i] = 2 * 6371.0 * math.atan2(math.sqrt(h), math.sqrt(1 - h))
    return distances


def matrix_product(alpha, a, b, beta, c):
    product = np.dot(a, b)
    for i in prange(c.shape[0]):
        for j in range(c.shape[1]):
            c[i, j] = alpha * product[i, j] + beta * c[i, j]
    return c


def matrix_vector(a, x, y, rounds):
    """Reads each row once for both products."""
    rows, columns = a.shape
    chunks = 8
    x, y = x.copy(), y.copy()
    partial = np.empty((chunks, columns))
    for _ in range(rounds):
        for chunk in prange(chunks):
            mine = partial[chunk]
            mine[:] = 0.0
            for i in range(chunk * rows // chunks, (chunk + 1) * rows // chunks):
                row, weight, total = a[i], y[i], 0.0
                for j in range(columns):
                    total += row[j] * x[j]
                    mine[j] += weight * row[j]
                y[i] = total
        for j in range(columns):
            x[j] = partial[0, j]
        for other in range(1, chunks):
            for j in range(columns):
                x[j] += partial[other, j]
        normalise(x)
        normalise(y)
    return x, y


def normalise(x):
    square = 0.0
    for i in range(x.size):
        square += x[i] * x[i]
    scale = 1 / math.sqrt(square)
    for i in range(x.size):
        x[i] *= scale


def average_neighbours(old, new):
    nx, ny, nz = old.shape
    for i in prange(1, nx - 1):
        for j in range(1, ny - 1):
            for k in range(1, nz - 1):
                across = old[i - 1, j, k] + old[i + 1, j, k] + old[i, j - 1, k] + old[i, j + 1, k]
                new[i, j, k] = (across + old[i, j, k - 1] + old[i, j, k + 1]) * (1 / 6)


def jacobi(u, v, steps):
    for _ in range(steps):
        average_neighbours(u, v)
        average_neighbours(v, u)
    return u, v


def fit_predictor(signal, weights):
    order = weights.size
    spread, direction = np.eye(order), np.empty(order)
    for t in range(signal.size - order):
        scale, error = 1.0, signal[t + order]
        for i in range(order):
            total = 0.0
            for j in range(order):
                total += spread[i, j] * signal[t + j]
            direction[i] = total
            scale += signal[t + i] * total
            error -= weights[i] * signal[t + i]
        inverse = 1 / scale
        for i in range(order):
            gain = direction[i] * inverse
            weights[i] += gain * error
            for j in range(order):
                spread[i, j] -= gain * direction[j]


def adaptive_filter(signals, order):
    weights = np.zeros((signals.shape[0], order))
    for s in prange(signals.shape[0]):
        fit_predictor(signals[s], weights[s])
    return weights
