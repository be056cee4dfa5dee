"""Eigenvalues of Hermitian matrices, singular values, and what is computed from those.

A vector is determined only up to its sign or phase, which may not be the one that LAPACK picks.
"""

import numpy as np
from numpy.linalg._linalg import EighResult, SVDResult

from anyjit.lib import primitives as p
from anyjit.lib.linalg import rows
from anyjit.lib.linalg.in_place import decompose, diagonalise
from anyjit.lib.linalg.rows import EPSILON, answer, answer_type, work_copy
from anyjit.lib.numpy_versions import COND_TAKES_NAN, EMPTY_PINV_KEEPS_INTEGERS
from anyjit.lib.operands import FLOAT32, FLOAT64, conjugated, kind, real_type, transposed
from anyjit.lib.table import override


def _hermitian(a, triangle="L"):
    """The Hermitian matrices that have this triangle."""

    def entry(index):
        row, column = index[-2], index[-1]
        is_given = row >= column if triangle in ("L", "l") else row <= column
        value = p.read(a, index) if is_given else conjugated(p.read(transposed(a), index))
        return p.select(row == column, value.real, value)

    return p.generate(a.shape, entry)


def _matrices(a, is_hermitian):
    return _hermitian(rows.square_matrices(a)) if is_hermitian else rows.matrices(a)


def _eigensystem(a, triangle, wants_vectors):
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    a = rows.square_matrices(a)
    columns, values = work_copy(transposed(_hermitian(a, triangle))), p.alloc(a.shape[:-1], FLOAT64)
    vectors = rows.identities(a.shape if wants_vectors else a.shape[:-1] + (0,), columns.dtype)
    diagonalise(columns, values, vectors)
    return answer(values, real_type(answer_type(a))), answer(transposed(vectors), answer_type(a))


@override(np.linalg.eigh)
def eigh(a, UPLO="L"):
    return EighResult(*_eigensystem(a, UPLO, True))


@override(np.linalg.eigvalsh)
def eigvalsh(a, UPLO="L"):
    return _eigensystem(a, UPLO, False)[0]


def _singular_system(a, is_full, wants_vectors):
    """`u`, `s` and `vh` in double precision."""
    batch, is_tall = a.shape[:-2], a.shape[-2] >= a.shape[-1]
    short, long = min(a.shape[-2:]), max(a.shape[-2:])
    columns, values = work_copy(transposed(a) if is_tall else a), p.alloc(batch + (short,), FLOAT64)
    left = rows.identities(
        batch + (0 if not wants_vectors else long if is_full else short, long), columns.dtype
    )
    right = rows.identities(batch + (short, short if wants_vectors else 0), columns.dtype)
    decompose(columns, values, left, right)
    if is_tall:
        return transposed(left), values, conjugated(right)
    return transposed(conjugated(right)), values, left


@override(np.linalg.svd)
def svd(a, full_matrices=True, compute_uv=True, hermitian=False):
    a = _matrices(a, hermitian)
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
def pinv(a, rcond=None, hermitian=False, *, rtol=1e-15):
    a = _matrices(a, hermitian)
    if EMPTY_PINV_KEEPS_INTEGERS and kind(a) in "biu" and 0 in a.shape[-2:]:
        raise ValueError("compiled code has no pinv of an empty matrix of integers; convert it with astype")
    if rcond is None:
        rcond = max(a.shape[-2:]) * np.finfo(answer_type(a)).eps if rtol is None else rtol
    elif rtol is None or rtol != 1e-15:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    u, s, vh = _singular_system(a, False, True)
    inverses = _inverted(s, np.asarray(rcond)[..., None])
    return answer(conjugated(transposed((u * inverses[..., None, :]) @ vh)), answer_type(a))


@override(np.linalg.matrix_rank)
def matrix_rank(A, tol=None, hermitian=False, *, rtol=None):
    if tol is not None and rtol is not None:
        raise ValueError("`tol` and `rtol` can't be both set.")
    a = np.asarray(A)
    if a.ndim < 2:
        return int(np.any(a != 0))
    s = svdvals(_matrices(a, hermitian))
    epsilon = 2.0**-23 if s.dtype == FLOAT32 else EPSILON
    share = max(a.shape[-2:]) * epsilon if rtol is None else np.asarray(rtol)[..., None]
    limit = s[..., :1] * share if tol is None else np.asarray(tol)[..., None]
    return np.sum(s > limit, axis=-1)


def _condition_by_inverse(a, order):
    """A singular matrix has no inverse, and an infinite condition number."""
    is_singular = np.asarray(np.linalg.slogdet(a)[0] == 0)
    inverse = np.linalg.inv(np.where(is_singular[..., None, None], np.eye(a.shape[-1], dtype=a.dtype), a))
    product = np.linalg.norm(a, order, (-2, -1)) * np.linalg.norm(inverse, order, (-2, -1))
    return np.where(is_singular, np.inf, product)[()]


def _spectral_condition(a, order):
    values = svdvals(a)
    largest, least = values[..., 0], values[..., -1]
    ratio = least / largest if order is not None and order < 0 else largest / least
    return np.where(largest == 0, np.inf, ratio)[()]


@override(np.linalg.cond)
def cond(x, p=None):
    if 0 in np.shape(x)[-2:]:
        raise np.linalg.LinAlgError("cond is not defined on empty arrays")
    a = rows.matrices(x)
    is_spectral = p is None or (not isinstance(p, str) and abs(p) == 2)

    def condition(a):
        return _spectral_condition(a, p) if is_spectral else _condition_by_inverse(rows.square_matrices(a), p)

    if not (COND_TAKES_NAN and a.dtype.kind in "fc" and (is_spectral or (isinstance(p, str) and p == "nuc"))):
        return condition(a)
    # Zeros stand for a matrix that is not finite, since their condition number is infinite too.
    found = condition(np.where(np.isfinite(a).all((-2, -1), keepdims=True), a, 0))
    return np.where(np.isnan(a).any((-2, -1)), np.nan, found)[()]
