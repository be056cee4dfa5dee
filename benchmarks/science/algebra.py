"""Factorisations, solvers and statistics."""

import numpy as np

from science.sizes import side


def lu(a):
    """In place, with partial pivoting."""
    n = len(a)
    order = np.arange(n)
    for k in range(n - 1):
        pivot = k + np.argmax(np.abs(a[k:, k]))
        if pivot != k:
            a[[k, pivot]] = a[[pivot, k]]
            order[k], order[pivot] = order[pivot], order[k]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return order, np.tril(a, -1) + np.eye(n), np.triu(a)


def cholesky(a):
    lower = np.zeros_like(a)
    for j in range(a.shape[0]):
        square = a[j, j] - np.dot(lower[j, :j], lower[j, :j])
        if square <= 0:
            raise ValueError(f"the matrix is not positive definite at column {j}")
        lower[j, j] = np.sqrt(square)
        lower[j + 1 :, j] = (a[j + 1 :, j] - lower[j + 1 :, :j] @ lower[j, :j]) / lower[j, j]
    return lower


def gram_schmidt(a):
    n = a.shape[1]
    q, r = a.copy(), np.zeros((n, n))
    for k in range(n):
        r[k, k] = np.linalg.norm(q[:, k])
        q[:, k] /= r[k, k]
        r[k, k + 1 :] = q[:, k] @ q[:, k + 1 :]
        q[:, k + 1 :] -= q[:, k, None] * r[k, k + 1 :]
    return q, r


def back_substitute(upper, b):
    x = np.zeros_like(b)
    for i in range(len(b) - 1, -1, -1):
        x[i] = (b[i] - upper[i, i + 1 :] @ x[i + 1 :]) / upper[i, i]
    return x


def least_squares(a, b):
    """By Householder reflections."""
    n = a.shape[1]
    work = np.column_stack((a, b))
    for k in range(n):
        v = work[k:, k].copy()
        v[0] += np.copysign(np.linalg.norm(v), v[0])
        v /= np.sqrt(v.dot(v))
        work[k:, k:] -= 2 * np.outer(v, v @ work[k:, k:])
    return back_substitute(work[:n, :n], work[:n, -1])


def sparse_product(matrix, x):
    starts, columns, values = matrix
    y = np.empty(starts.size - 1)
    for row in range(y.size):
        start, stop = starts[row : row + 2]
        y[row] = values[start:stop] @ x[columns[start:stop]]
    return y


def conjugate_gradients(a, b, tolerance=1e-11, limit=200):
    x = np.zeros_like(b)
    residual = b - a @ x
    direction = residual.copy()
    square = residual @ residual
    for _ in range(limit):
        image = a @ direction
        step = square / (direction @ image)
        x += step * direction
        residual -= step * image
        square, previous = residual @ residual, square
        if np.sqrt(square) < tolerance:
            break
        direction = residual + square / previous * direction
    else:
        raise RuntimeError("no convergence")
    return x


def page_rank(sources, targets, n, damping=0.85):
    degree = np.bincount(sources, minlength=n)
    rank = np.full(n, 1 / n)
    for _ in range(20):
        shares = rank / np.maximum(degree, 1)
        received = np.bincount(targets, weights=shares[sources], minlength=n)
        rank = (1 - damping) / n + damping * (received + rank[degree == 0].sum() / n)
    return rank


def correlation(data):
    centred = data - data.mean(axis=0)
    covariance = centred.T @ centred / (len(data) - 1)
    deviation = data.std(axis=0, ddof=1)
    deviation[deviation < 1e-12] = 1.0
    matrix = covariance / np.outer(deviation, deviation)
    np.fill_diagonal(matrix, 1.0)
    return covariance, matrix, np.abs(matrix[np.triu_indices(len(matrix), k=1)]).max()


def principal_components(data, count):
    variances, axes = np.linalg.eigh(np.cov(data, rowvar=False))
    best = np.argsort(variances)[::-1][:count]
    axes = axes[:, best]
    mean = np.mean(data, axis=0, keepdims=True)
    return variances[best] / variances.sum(), (data - mean) @ axes @ axes.T + mean


def kalman_filter(readings, dt):
    motion = np.eye(4) + dt * np.eye(4, k=2)
    sensor = np.array([[1.0, 0, 0, 0], [0, 1.0, 0, 0]])
    drift, noise = 0.01 * np.identity(4), np.diag([0.5, 0.25])
    state, spread = np.zeros(4), np.eye(4)
    track = np.zeros((len(readings), 4))
    for t, reading in enumerate(readings):
        state = motion @ state
        spread = motion @ spread @ motion.T + drift
        gain = spread @ sensor.T @ np.linalg.inv(sensor @ spread @ sensor.T + noise)
        state = state + gain @ (reading - sensor @ state)
        spread = (np.eye(4) - gain @ sensor) @ spread
        track[t] = state
    return track


def positive_definite(rng, n):
    a = rng.random((n, n)) - 0.5
    return a + a.T + 1.2 * np.sqrt(n) * np.eye(n)


def sparse(rng, n, widest=40):
    starts = np.concatenate(([0], np.cumsum(rng.integers(0, widest, n)))).astype(np.int32)
    return (starts, rng.integers(0, n, starts[-1], dtype=np.int32), rng.random(starts[-1])), rng.random(n)


CASES = {
    "LU": (lu, lambda r, s: (r.normal(size=(side(300, s, 2),) * 2),)),
    "Cholesky": (cholesky, lambda r, s: (positive_definite(r, side(700, s)),)),
    "Gram-Schmidt": (gram_schmidt, lambda r, s: (r.normal(size=(side(500, s, 2), side(200, s, 2))),)),
    "triangular solve": (
        back_substitute,
        lambda r, s: (np.triu(positive_definite(r, side(700, s))), r.random((side(700, s), 200))),
    ),
    "least squares": (
        least_squares,
        lambda r, s: (r.normal(size=(side(800, s, 2), side(120, s, 2))), r.random(side(800, s, 2))),
    ),
    "sparse product": (sparse_product, lambda r, s: sparse(r, side(6000, s))),
    "conjugate gradients": (
        conjugate_gradients,
        lambda r, s: (positive_definite(r, side(1600, s)), r.random(side(1600, s))),
    ),
    "PageRank": (
        page_rank,
        lambda r, s: (*r.integers(0, side(50000, s), (2, side(250000, s))), side(50000, s)),
    ),
    "correlation": (correlation, lambda r, s: (r.random((side(3000, s, 2), side(400, s, 2))),)),
    "principal components": (
        principal_components,
        lambda r, s: (
            r.normal(size=(side(15000, s), side(100, s, 2))) / np.arange(1, side(100, s, 2) + 1),
            3,
        ),
    ),
    "Kalman filter": (kalman_filter, lambda r, s: (r.normal(size=(side(600, s), 2)).cumsum(axis=0), 0.1)),
}
