"""Loop ports of `science.algebra`.

Inner loops run from zero over views, so that Numba drops its test for a negative index and vectorises them.
"""

import math

import numpy as np
from anyjit import prange


def lu(a):
    n = len(a)
    order = np.arange(n)
    for k in range(n - 1):
        pivot, largest = k, abs(a[k, k])
        for i in range(k + 1, n):
            if abs(a[i, k]) > largest:
                pivot, largest = i, abs(a[i, k])
        if pivot != k:
            for j in range(n):
                a[k, j], a[pivot, j] = a[pivot, j], a[k, j]
            order[k], order[pivot] = order[pivot], order[k]
        top, diagonal = a[k, k + 1 :], a[k, k]
        for i in prange(k + 1, n):
            factor = a[i, k] / diagonal
            a[i, k] = factor
            row = a[i, k + 1 :]
            for j in range(row.size):
                row[j] -= factor * top[j]
    lower, upper = np.empty((n, n)), np.empty((n, n))
    for i in prange(n):
        for j in range(n):
            lower[i, j] = a[i, j] if j < i else 0.0
            upper[i, j] = 0.0 if j < i else a[i, j]
        lower[i, i] = 1.0
    return order, lower, upper


def cholesky(a):
    n = len(a)
    lower = np.zeros((n, n))
    for j in range(n):
        square = a[j, j]
        for k in range(j):
            square -= lower[j, k] * lower[j, k]
        if square <= 0:
            raise ValueError("the matrix is not positive definite")
        diagonal = math.sqrt(square)
        lower[j, j] = diagonal
        for i in prange(j + 1, n):
            total = 0.0
            for k in range(j):
                total += lower[i, k] * lower[j, k]
            lower[i, j] = (a[i, j] - total) / diagonal
    return lower


def gram_schmidt(a):
    """Works on the transpose, where each column is contiguous."""
    m, n = a.shape
    q, r = a.T.copy(), np.zeros((n, n))
    for k in range(n):
        unit, square = q[k], 0.0
        for i in range(m):
            square += unit[i] * unit[i]
        norm = math.sqrt(square)
        r[k, k] = norm
        for i in range(m):
            unit[i] /= norm
        for j in prange(k + 1, n):
            column, along = q[j], 0.0
            for i in range(m):
                along += unit[i] * column[i]
            r[k, j] = along
            for i in range(m):
                column[i] -= along * unit[i]
    return q.T, r


def sparse_product(matrix, x):
    starts, columns, values = matrix
    y = np.empty(starts.size - 1)
    for row in prange(y.size):
        total = 0.0
        for at in range(starts[row], starts[row + 1]):
            total += values[at] * x[columns[at]]
        y[row] = total
    return y


def conjugate_gradients(a, b, tolerance=1e-11, limit=200):
    n = b.size
    x = np.zeros(n)
    residual = b - np.dot(a, x)
    direction = residual.copy()
    square = np.dot(residual, residual)
    for _ in range(limit):
        image = np.dot(a, direction)
        step = square / np.dot(direction, image)
        previous, square = square, 0.0
        for i in range(n):
            x[i] += step * direction[i]
            residual[i] -= step * image[i]
            square += residual[i] * residual[i]
        if math.sqrt(square) < tolerance:
            return x
        for i in range(n):
            direction[i] = residual[i] + square / previous * direction[i]
    raise RuntimeError("no convergence")


def page_rank(sources, targets, n, damping=0.85):
    degree = np.zeros(n, np.int64)
    for edge in range(sources.size):
        degree[sources[edge]] += 1
    rank, shares = np.full(n, 1 / n), np.empty(n)
    # Each half of the edges adds into a row of its own.
    received = np.zeros((2, n))
    for _ in range(20):
        stranded = 0.0
        for i in prange(n):
            shares[i] = rank[i] / max(degree[i], 1)
            stranded += rank[i] if degree[i] == 0 else 0.0
        for half in prange(2):
            for edge in range(half * sources.size // 2, (half + 1) * sources.size // 2):
                received[half, targets[edge]] += shares[sources[edge]]
        base = (1 - damping) / n + damping * stranded / n
        for i in prange(n):
            rank[i] = base + damping * (received[0, i] + received[1, i])
            received[0, i] = received[1, i] = 0.0
    return rank


def correlation(data):
    n, m = data.shape
    mean = np.zeros(m)
    for i in range(n):
        for j in range(m):
            mean[j] += data[i, j]
    for j in range(m):
        mean[j] /= n
    centred = np.empty_like(data)
    for i in prange(n):
        for j in range(m):
            centred[i, j] = data[i, j] - mean[j]
    covariance = np.dot(centred.T, centred)
    inverse = np.empty(m)
    for j in range(m):
        deviation = math.sqrt(covariance[j, j] / (n - 1))
        inverse[j] = 1.0 if deviation < 1e-12 else 1 / deviation
    matrix, strongest = np.empty((m, m)), 0.0
    for i in range(m):
        for j in range(m):
            covariance[i, j] /= n - 1
            matrix[i, j] = covariance[i, j] * inverse[i] * inverse[j]
        matrix[i, i] = 1.0
        for j in range(i):
            strongest = max(strongest, abs(matrix[i, j]))
    return covariance, matrix, strongest
