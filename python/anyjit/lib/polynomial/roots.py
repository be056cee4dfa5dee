"""The roots of series, and Gauss's quadrature, whose nodes are roots of a basis."""

import numpy as np
from numpy.polynomial import chebyshev

from anyjit.lib import primitives as p
from anyjit.lib.alternatives import one_of
from anyjit.lib.linalg.eigenvalues import real_or_complex_eigenvalues
from anyjit.lib.polynomial.bases import for_each_basis, recurrence
from anyjit.lib.polynomial.coefficients import series
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def _jacobi(basis, n):
    """Row `n` of the symmetric matrix that multiplies by x: its diagonal entry, and the one beside that."""
    (a, b, _, d), (next_a, _, c, _) = recurrence(basis, n), recurrence(basis, n + 1)
    return np.float64(-b) / a + 0.0, np.sqrt(np.float64(d * c) / (a * next_a)) * np.sign(a)


@for_each_basis("{}companion")
def companion(basis, c):
    c = series(c)
    if len(c) < 2:
        raise ValueError("Series must have maximum degree of at least 1.")
    size = len(c) - 1
    matrix, (a, _, _, d) = np.zeros((size, size), c.dtype), recurrence(basis, size - 1)
    # The ratios of the polynomials' norms, which make the rest of the matrix symmetric.
    scale = np.float64(d) / a
    for n in range(size - 1, -1, -1):
        if basis != "poly":
            matrix[n, n], beside = _jacobi(basis, n)
        if n + 1 < size and basis == "poly":
            matrix[n + 1, n] = 1
        elif n + 1 < size:
            a, _, _, d = recurrence(basis, n)
            matrix[n + 1, n], matrix[n, n + 1], scale = beside, beside, scale * d / (a * beside)
        matrix[n, -1] -= c[n] / c[-1] * scale
    return matrix


@for_each_basis("{}roots")
def roots(basis, c):
    c = series(c)

    def few():
        return np.empty(0, c.dtype) if len(c) < 2 else companion(basis, c).ravel()

    def many():
        step = 1 if basis == "poly" else -1
        # In the other bases, NumPy's roots have whatever dtype its eigenvalues have.
        solve = real_or_complex_eigenvalues if basis in ("poly", "lag", "herm") else np.linalg.eigvals
        return np.sort(solve(companion(basis, c)[::step, ::step]))

    return one_of(len(c) <= 2, few, many)


def _orthonormal(basis, count, x):
    """The sum of the squares of the first so many normalised polynomials, and Newton's step for the next."""
    previous, current, below, squares = np.float64(0), np.float64(1), np.float64(0), np.float64(0)
    for n in range(count):
        diagonal, beside = _jacobi(basis, n)
        squares += current * current
        previous, current, below = current, ((x - diagonal) * current - below * previous) / beside, beside
    # By Christoffel and Darboux's formula for the slope at a root.
    return squares, below * current * (previous / squares) if squares < np.inf else np.float64(0)


@for_each_basis("{}gauss")
def gauss(basis, deg):
    count = p.index(deg)
    if count <= 0:
        raise ValueError("deg must be a positive integer")
    if basis == "cheb":
        return np.cos(np.pi * np.arange(1, 2 * count, 2) / (2.0 * count)), np.full(count, np.pi / count)
    last = np.zeros(count + 1)
    last[count] = 1
    nodes, weights = np.linalg.eigvalsh(companion(basis, last)), np.empty(count)
    for at in range(count):
        nodes[at] -= _orthonormal(basis, count, nodes[at])[1]
        squares = _orthonormal(basis, count, nodes[at])[0]
        weights[at] = 1 / squares if squares < np.inf else 0.0
    if basis != "lag":
        nodes, weights = (nodes - nodes[::-1]) / 2, (weights + weights[::-1]) / 2
    whole = {"leg": 2.0, "lag": 1.0, "herm": np.sqrt(np.pi), "herme": np.sqrt(2 * np.pi)}[basis]
    return nodes, weights * (whole / weights.sum())


@for_each_basis("{}weight")
def weight(basis, x):
    if basis == "leg":
        return x * 0.0 + 1.0
    if basis == "cheb":
        return 1.0 / (np.sqrt(1.0 + x) * np.sqrt(1.0 - x))
    return np.exp(-x if basis == "lag" else -(x**2) if basis == "herm" else -0.5 * x**2)


def _count_of_points(count, least):
    if int(count) != count:
        raise ValueError("npts must be integer")
    if count < least:
        raise ValueError(f"npts must be >= {least}")
    return int(count)


@override(chebyshev.chebpts1)
def chebyshev_roots(npts):
    count = _count_of_points(npts, 1)
    return np.sin(0.5 * np.pi / count * np.arange(1 - count, count + 1, 2))


@override(chebyshev.chebpts2)
def chebyshev_extremes(npts):
    return np.cos(np.linspace(-np.pi, 0, _count_of_points(npts, 2)))
