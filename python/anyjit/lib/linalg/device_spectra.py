"""Eigenvalues and singular values of one matrix in a kernel, which cannot call the host's routines."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.linalg import rows
from anyjit.lib.linalg.rows import EPSILON
from anyjit.lib.operands import FLOAT64, conjugated

_MOST_SWEEPS = 60
# Beside a largest element of about 1, a squared norm below this is as good as 0.
_NEGLIGIBLE_SQUARE = 1e-280


def _tridiagonalise(columns):
    """Leaves reflectors in the rows of a Hermitian matrix's transpose, and returns their weights."""
    size = len(columns)
    weights, image = p.alloc((max(size - 1, 0),), columns.dtype), p.alloc((size,), columns.dtype)
    for step in range(size - 1):
        v, start = columns[step], step + 1
        weight = weights[step] = rows.make_reflector(v, start)
        coupling, v[start] = v[start], 1
        for row in range(start, size):
            image[row] = weight * rows.inner(columns[row], v, start)
        rows.subtract_multiple(image, 0.5 * weight * rows.inner(image, v, start), v, start)
        for row in range(start, size):
            rows.subtract_multiple(columns[row], conjugated(image[row]), v, start)
            rows.subtract_multiple(columns[row], conjugated(v[row]), image, start)
        v[start] = coupling
    return weights


def _chase_bulge(diagonal, couplings, first, last, vectors):
    """One implicit QR step on a block of a tridiagonal matrix, with Wilkinson's shift."""
    gap, corner = (diagonal[last - 1] - diagonal[last]) / 2, couplings[last - 1]
    shift = diagonal[last] - corner * (corner / (gap + np.copysign(np.hypot(gap, corner), gap)))
    lead, bulge = diagonal[first] - shift, couplings[first]
    for at in range(first, last):
        radius = np.hypot(lead, bulge)
        cosine, sine = p.select(radius == 0, 1, lead / radius), p.select(radius == 0, 0, -bulge / radius)
        if at > first:
            couplings[at - 1] = radius
        mixed = sine * (diagonal[at] - diagonal[at + 1]) + 2 * cosine * couplings[at]
        diagonal[at] -= sine * mixed
        diagonal[at + 1] += sine * mixed
        lead = couplings[at] = cosine * mixed - couplings[at]
        if at + 1 < last:
            bulge = -sine * couplings[at + 1]
            couplings[at + 1] *= cosine
        rows.rotate(vectors[at], vectors[at + 1], cosine, sine)


def diagonalise(columns, values, vectors):
    """The rows of `vectors` start as the identity's. They are empty if only the values are wanted."""
    size, weights = len(columns), _tridiagonalise(columns)
    if vectors.size > 0:
        rows.apply_reflectors(vectors, columns, weights, 1)
    couplings = p.alloc(weights.shape, FLOAT64)
    for at in range(size):
        values[at] = columns[at, at].real
    for at in range(size - 1):
        couplings[at] = columns[at, at + 1].real
    floor = EPSILON**2 * np.maximum(rows.largest(values), rows.largest(couplings))
    last, steps = size - 1, 0
    while last > 0:
        first = last
        while first > 0:
            if (
                abs(couplings[first - 1])
                <= EPSILON / 2 * (abs(values[first - 1]) + abs(values[first])) + floor
            ):
                break
            first -= 1
        if first == last:
            last -= 1
        elif steps > _MOST_SWEEPS * size:
            raise np.linalg.LinAlgError("Eigenvalues did not converge")
        else:
            _chase_bulge(values, couplings, first, last, vectors)
            steps += 1
    rows.sort_rows(values, lambda x, y: x < y, vectors)


def _orthogonalise(columns, squares, right):
    """Hestenes's one-sided Jacobi method. The rows of `right` are rotated as those of `columns` are."""
    tolerance = EPSILON * np.sqrt(np.float64(columns.shape[1]))
    for _ in range(_MOST_SWEEPS):
        has_converged = True
        for at in range(len(columns)):
            squares[at] = rows.inner(columns[at], columns[at]).real
        for i in range(len(columns)):
            for j in range(i + 1, len(columns)):
                overlap = rows.inner(columns[i], columns[j])
                is_tiny = min(squares[i], squares[j]) < _NEGLIGIBLE_SQUARE
                if is_tiny or abs(overlap) <= tolerance * np.sqrt(squares[i]) * np.sqrt(squares[j]):
                    continue
                has_converged, cotangent = False, (squares[j] - squares[i]) / (2 * abs(overlap))
                tangent = np.copysign(1 / (abs(cotangent) + np.hypot(1.0, cotangent)), cotangent)
                cosine = 1 / np.sqrt(1 + tangent * tangent)
                sine = cosine * tangent * (overlap / abs(overlap))
                rows.rotate(columns[i], columns[j], cosine, sine)
                rows.rotate(right[i], right[j], cosine, sine)
                for at in (i, j):
                    squares[at] = rows.inner(columns[at], columns[at]).real
        if has_converged:
            return
    raise np.linalg.LinAlgError("SVD did not converge")


def decompose(columns, values, left, right):
    """For a tall matrix. The rows of `left` and `right` start as the identity's, and may be left out."""
    size = np.float64(0)
    for column in columns:
        size = np.maximum(size, rows.largest(column))
    if not np.isfinite(size):
        raise np.linalg.LinAlgError("SVD did not converge")
    scale = np.ldexp(0.5, np.frexp(size)[1])
    for column in columns:
        rows.divide(column, scale)
    _orthogonalise(columns, values, right)
    for at in range(len(columns)):
        values[at] = rows.length(columns[at]) * scale
    rows.sort_rows(values, lambda x, y: x > y, columns, right)
    if len(left) > 0:
        # Unlike dividing by the values, this gives a whole basis whatever the rank.
        rows.apply_reflectors(left, columns, rows.triangulate(columns))
        for at in range(len(columns)):
            rows.divide(left[at], np.copysign(1.0, columns[at, at].real))
