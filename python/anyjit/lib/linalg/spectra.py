"""Eigenvalues of Hermitian matrices, singular values, and what is computed from those.

A vector is determined only up to its sign or phase, which may not be the one that LAPACK picks.
"""

import numpy as np
from numpy.linalg._linalg import EighResult, SVDResult

from anyjit.lib import primitives as p
from anyjit.lib.linalg import rows
from anyjit.lib.linalg.rows import EPSILON, answer, answer_type, work_copy
from anyjit.lib.operands import FLOAT32, FLOAT64, conjugated, real_type, transposed
from anyjit.lib.table import override
from anyjit.lib.traversal import in_c_order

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


def _diagonalise(columns, values, vectors):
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


def _eigensystem(a, triangle, wants_vectors):
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    a = rows.square_matrices(a)

    def entry(index):
        row, column = index[-1], index[-2]
        is_given = row >= column if triangle in ("L", "l") else row <= column
        value = p.read(transposed(a), index) if is_given else conjugated(p.read(a, index))
        return p.select(row == column, value.real, value)

    columns, values = work_copy(p.generate(a.shape, entry)), p.alloc(a.shape[:-1], FLOAT64)
    vectors = rows.identities(a.shape if wants_vectors else a.shape[:-1] + (0,), columns.dtype)
    in_c_order(a.shape[:-2], lambda i: _diagonalise(columns[i], values[i], vectors[i]))
    return answer(values, real_type(answer_type(a))), answer(transposed(vectors), answer_type(a))


@override(np.linalg.eigh)
def eigh(a, UPLO="L"):
    return EighResult(*_eigensystem(a, UPLO, True))


@override(np.linalg.eigvalsh)
def eigvalsh(a, UPLO="L"):
    return _eigensystem(a, UPLO, False)[0]


def _orthogonalise(columns, squares, right):
    """Hestenes's one-sided Jacobi method. The rows of `right` are rotated as those of `columns` are."""
    tolerance = EPSILON * np.sqrt(np.float64(columns.shape[1]))
    for _ in range(_MOST_SWEEPS):
        is_settled = True
        for at in range(len(columns)):
            squares[at] = rows.inner(columns[at], columns[at]).real
        for i in range(len(columns)):
            for j in range(i + 1, len(columns)):
                overlap = rows.inner(columns[i], columns[j])
                is_tiny = min(squares[i], squares[j]) < _NEGLIGIBLE_SQUARE
                if is_tiny or abs(overlap) <= tolerance * np.sqrt(squares[i]) * np.sqrt(squares[j]):
                    continue
                is_settled, cotangent = False, (squares[j] - squares[i]) / (2 * abs(overlap))
                tangent = np.copysign(1 / (abs(cotangent) + np.hypot(1.0, cotangent)), cotangent)
                cosine = 1 / np.sqrt(1 + tangent * tangent)
                sine = cosine * tangent * (overlap / abs(overlap))
                rows.rotate(columns[i], columns[j], cosine, sine)
                rows.rotate(right[i], right[j], cosine, sine)
                for at in (i, j):
                    squares[at] = rows.inner(columns[at], columns[at]).real
        if is_settled:
            return
    raise np.linalg.LinAlgError("SVD did not converge")


def _decompose(columns, values, left, right):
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


def _singular_system(a, is_full, wants_vectors):
    """`u`, `s` and `vh` in double precision."""
    batch, is_tall = a.shape[:-2], a.shape[-2] >= a.shape[-1]
    short, long = min(a.shape[-2:]), max(a.shape[-2:])
    columns, values = work_copy(transposed(a) if is_tall else a), p.alloc(batch + (short,), FLOAT64)
    left = rows.identities(
        batch + (0 if not wants_vectors else long if is_full else short, long), columns.dtype
    )
    right = rows.identities(batch + (short, short if wants_vectors else 0), columns.dtype)
    in_c_order(batch, lambda i: _decompose(columns[i], values[i], left[i], right[i]))
    if is_tall:
        return transposed(left), values, conjugated(right)
    return transposed(conjugated(right)), values, left


@override(np.linalg.svd)
def svd(a, full_matrices=True, compute_uv=True):
    a = rows.matrices(a)
    dtype = answer_type(a)
    u, s, vh = _singular_system(a, full_matrices, compute_uv)
    if not compute_uv:
        return answer(s, real_type(dtype))
    return SVDResult(answer(u, dtype), answer(s, real_type(dtype)), answer(vh, dtype))


@override(np.linalg.svdvals)
def svdvals(x, /):
    return svd(x, compute_uv=False)


def _inverted(values, cutoff):
    """The reciprocals of the singular values that are above a fraction of the first, and 0 for the rest."""
    return np.where(values > cutoff * values[..., :1], 1 / values, 0)


@override(np.linalg.lstsq)
def lstsq(a, b, rcond=None):
    a, b = np.asarray(a), np.asarray(b)
    sides = b[:, None] if b.ndim == 1 else b
    for each in (a, sides):
        if each.ndim != 2:
            raise np.linalg.LinAlgError(f"{each.ndim}-dimensional array given. Array must be two-dimensional")
    if len(a) != len(sides):
        raise np.linalg.LinAlgError("Incompatible dimensions")
    if not np.all(np.isfinite(a)):
        raise np.linalg.LinAlgError("SVD did not converge in Linear Least Squares")
    dtype = answer_type(a, b)
    cutoff = EPSILON * max(a.shape) if rcond is None else rcond if 0 < rcond < 1 else EPSILON / 2
    u, s, vh = _singular_system(a, False, True)
    inverses = _inverted(s, cutoff)
    x = np.einsum(
        "ki,kj->ij", conjugated(vh), inverses[:, None] * np.einsum("ki,kj->ij", conjugated(u), sides)
    )
    rank = np.sum(inverses != 0)
    has_residuals = rank == a.shape[1] and a.shape[0] > a.shape[1]
    residuals = np.sum(abs(sides - a @ x) ** 2, axis=0)[: sides.shape[1] if has_residuals else 0]
    solution = answer(x[:, 0] if b.ndim == 1 else x, dtype)
    return solution, answer(residuals, real_type(dtype)), np.int32(rank), answer(s, real_type(dtype))


@override(np.linalg.pinv)
def pinv(a, rcond=None):
    a = rows.matrices(a)
    u, s, vh = _singular_system(a, False, True)
    inverses = _inverted(s, 1e-15 if rcond is None else np.asarray(rcond)[..., None])
    return answer(conjugated(transposed((u * inverses[..., None, :]) @ vh)), answer_type(a))


@override(np.linalg.matrix_rank)
def matrix_rank(A, tol=None):
    a = np.asarray(A)
    if a.ndim < 2:
        return int(np.any(a != 0))
    s = svdvals(a)
    epsilon = 2.0**-23 if s.dtype == FLOAT32 else EPSILON
    limit = s[..., :1] * (max(a.shape[-2:]) * epsilon) if tol is None else np.asarray(tol)[..., None]
    return np.sum(s > limit, axis=-1)


@override(np.linalg.cond)
def cond(x):
    if 0 in np.shape(x)[-2:]:
        raise np.linalg.LinAlgError("cond is not defined on empty arrays")
    values = svdvals(x)
    ratio = values[..., 0] / values[..., -1]
    return np.where(values[..., 0] == 0, np.inf, ratio)[()]
