"""`scipy.linalg`, for single matrices. `overwrite_a` and its kin only permit a change, and none is made."""

import numpy as np
from numpy.linalg import LinAlgError
from scipy import linalg

from anyjit.lib import primitives as p
from anyjit.lib.linalg.lapack import eigensystem
from anyjit.lib.operands import FLOAT64, INT32, anywhere, conjugated, kind, real_type
from anyjit.lib.scipy.arguments import checked, real_array, require_default
from anyjit.lib.scipy.lapack import columns, run, working_type, workspace
from anyjit.lib.table import override


def _matrix(a, check_finite):
    a = checked(a, check_finite)
    if a.ndim != 2:
        p.refuse("in compiled code this takes one matrix", "loop over a stack, or use np.linalg")
    return a


def _square(a, check_finite):
    a = _matrix(a, check_finite)
    if a.shape[0] != a.shape[1]:
        raise ValueError("expected square matrix")
    return a


def _sides(b, a, check_finite):
    """A copy of the right-hand sides for LAPACK to solve in, and their count."""
    b = checked(b, check_finite)
    if b.ndim not in (1, 2):
        p.refuse("the right-hand side must be a vector or a matrix", "loop over a stack")
    if b.shape[0] != a.shape[1]:
        raise ValueError(f"incompatible dimensions ({a.shape} and {b.shape})")
    return columns(b, working_type(a, b)), 1 if b.ndim == 1 else b.shape[1]


def _rows(a):
    """The leading dimension, which LAPACK wants to be positive."""
    return max(a.shape[0], 1)


def _triangle(lower):
    return "L" if lower else "U"


def _transposition(trans):
    if isinstance(trans, str):
        trans = "NTC".index(trans)
    if not 0 <= trans <= 2:
        raise ValueError("trans must be 0, 1 or 2")
    return np.full(1, (ord("N"), ord("T"), ord("C"))[trans], np.uint8)


@override(linalg.solve)
def solve(
    a,
    b,
    lower=False,
    overwrite_a=False,
    overwrite_b=False,
    check_finite=True,
    assume_a=None,
    transposed=False,
):
    a = _square(a, check_finite)
    x, _ = _sides(b, a, check_finite)
    if kind(p.result_type(a, np.asarray(b))) in "biu":
        x = x.astype(p.result_type(x, FLOAT64))
    a = np.asarray(a, x.dtype)
    require_default("transposed", kind(a) != "c" or not transposed)
    if assume_a in ("pos", "positive definite"):
        return np.ascontiguousarray(cho_solve(cho_factor(a, lower, False, False), x, False, False))
    if assume_a in ("sym", "symmetric", "her", "hermitian"):
        mirror = conjugated(a.T) if assume_a in ("her", "hermitian") else a.T
        is_given = p.generate(a.shape, lambda at: at[0] >= at[1] if lower else at[0] <= at[1])
        return np.linalg.solve(np.where(is_given, a, mirror), x)
    require_default("assume_a", assume_a in (None, "gen", "general"))
    return np.linalg.solve(a.T if transposed else a, x)


@override(linalg.solve_triangular)
def solve_triangular(a, b, trans=0, lower=False, unit_diagonal=False, overwrite_b=False, check_finite=True):
    a = _square(a, check_finite)
    x, count = _sides(b, a, check_finite)
    how = _triangle(lower), _transposition(trans), "U" if unit_diagonal else "N"
    if run("trtrs", x.dtype, *how, len(a), count, columns(a, x.dtype), _rows(a), x, _rows(a)):
        raise LinAlgError("singular matrix")
    return x


@override(linalg.solve_banded)
def solve_banded(l_and_u, ab, b, overwrite_ab=False, overwrite_b=False, check_finite=True):
    (below, above), ab = l_and_u, _matrix(ab, check_finite)
    x, count = _sides(b, ab, check_finite)
    n = len(x)
    if below + above + 1 != len(ab) or below < 0 or above < 0:
        raise ValueError("invalid values for the number of lower and upper diagonals")
    if n <= 1:
        p.assign(x, lambda at: p.read(x, at) / ab[above, 0])
        return x
    if below == 1 and above == 1:
        diagonals = [columns(each, x.dtype) for each in (ab[2, :-1], ab[1], ab[0, 1:])]
        status = run("gtsv", x.dtype, n, count, *diagonals, x, n)
    else:
        # Pivoting fills in as many more diagonals as there are below.
        band = np.zeros((n, below + len(ab)), x.dtype).T
        band[below:] = ab
        status = run("gbsv", x.dtype, n, below, above, count, band, len(band), p.alloc((n,), INT32), x, n)
    if status:
        raise LinAlgError("singular matrix")
    return x


@override(linalg.cho_factor)
def cho_factor(a, lower=False, overwrite_a=False, check_finite=True):
    a = _square(a, check_finite)
    c = columns(a, working_type(a))
    if run("potrf", c.dtype, _triangle(lower), len(c), c, _rows(c)):
        raise LinAlgError("a leading minor of the array is not positive definite")
    return c, lower


@override(linalg.cholesky)
def cholesky(a, lower=False, overwrite_a=False, check_finite=True):
    c, _ = cho_factor(a, lower, False, check_finite)
    p.assign(c, lambda at: 0, lambda at: at[0] < at[1] if lower else at[0] > at[1])
    return c


@override(linalg.cho_solve)
def cho_solve(c_and_lower, b, overwrite_b=False, check_finite=True):
    c = _square(c_and_lower[0], check_finite)
    x, count = _sides(b, c, check_finite)
    factor = np.asfortranarray(c, x.dtype)
    run("potrs", x.dtype, _triangle(c_and_lower[1]), len(c), count, factor, _rows(c), x, _rows(c))
    return x


@override(linalg.lu_factor)
def lu_factor(a, overwrite_a=False, check_finite=True):
    a = _matrix(a, check_finite)
    lu, pivots = columns(a, working_type(a)), p.alloc((min(a.shape),), INT32)
    run("getrf", lu.dtype, *lu.shape, lu, _rows(lu), pivots)
    return lu, pivots - 1


@override(linalg.lu_solve)
def lu_solve(lu_and_piv, b, trans=0, overwrite_b=False, check_finite=True):
    lu, pivots = _square(lu_and_piv[0], False), (np.asarray(lu_and_piv[1]) + 1).astype(INT32)
    x, count = _sides(b, lu, check_finite)
    if len(pivots) != len(lu) or anywhere((pivots < 1) | (pivots > len(lu))):
        raise ValueError("the pivots do not fit the matrix")
    factors = np.asfortranarray(lu, x.dtype)
    run("getrs", x.dtype, _transposition(trans), len(lu), count, factors, _rows(lu), pivots, x, _rows(lu))
    return x


@override(linalg.inv)
def inv(a, overwrite_a=False, check_finite=True):
    a = _square(a, check_finite)
    return np.linalg.inv(np.asarray(a, working_type(a)))


@override(linalg.det)
def det(a, overwrite_a=False, check_finite=True):
    a = _square(a, check_finite)
    return np.linalg.det(np.asarray(a, p.result_type(a, FLOAT64)))


@override(linalg.norm)
def norm(a, ord=None, axis=None, keepdims=False, check_finite=True):
    a = checked(a, check_finite)
    result = np.linalg.norm(a, ord, axis, keepdims)
    if a.ndim != 1 or axis is not None or keepdims or ord not in (None, 2) or kind(a) not in "fc":
        return result
    # BLAS's norm of a vector neither overflows nor underflows, and gives a Python float.
    if not 1e-15 < result < np.inf:
        largest = np.max(np.abs(a), initial=0)
        result = largest * np.linalg.norm(a / largest) if 0 < largest < np.inf else result
    return float(result) if a.size else result


@override(linalg.eigh)
def eigh(a, b=None, *, lower=True, eigvals_only=False, check_finite=True, subset_by_index=None):
    a = _square(real_array(a), check_finite)
    n, job, triangle = len(a), "N" if eigvals_only else "V", _triangle(lower)
    dtype = working_type(a) if b is None else working_type(a, real_array(b))
    values, a = p.alloc((n,), dtype), columns(a, dtype)
    indices = p.alloc((3 + 10 * n,), INT32)
    if b is None:
        first, last = (0, n - 1) if subset_by_index is None else subset_by_index
        if subset_by_index is not None and not 0 <= first <= last < n:
            raise ValueError("Requested eigenvalue indices are not valid.")
        vectors = p.alloc((last + 1 - first, n), dtype).T
        how = job, "A" if subset_by_index is None else "I", triangle, n, a, _rows(a)
        found, supports = p.alloc((1,), INT32), p.alloc((2 * n + 2,), INT32)
        outputs = found, values, vectors, _rows(a), supports
        operands = *how, 0.0, 0.0, first + 1, last + 1, 0.0, *outputs
        work = workspace(dtype, lambda *space: run("syevr", dtype, *operands, *space, indices, len(indices)))
        status = run("syevr", dtype, *operands, work, len(work), indices, len(indices))
        values = values[: last + 1 - first]
    else:
        require_default("subset_by_index", subset_by_index is None)
        vectors, b = a, columns(_square(b, check_finite), dtype)
        if b.shape != a.shape:
            raise ValueError(f"wrong b dimensions {b.shape}, should be {a.shape}")
        work = p.alloc((1 + 2 * n if eigvals_only else 1 + 6 * n + 2 * n * n,), dtype)
        spaces = work, len(work), indices, len(indices)
        status = run("sygvd", dtype, 1, job, triangle, n, a, _rows(a), b, _rows(a), values, *spaces)
    if status:
        raise LinAlgError("the eigenvalues did not converge, or b is not positive definite")
    return values if eigvals_only else (values, vectors)


@override(linalg.eigvalsh)
def eigvalsh(a, b=None, *, lower=True, check_finite=True, subset_by_index=None):
    return eigh(
        a, b, lower=lower, eigvals_only=True, check_finite=check_finite, subset_by_index=subset_by_index
    )


@override(linalg.eigvals)
def eigvals(a, *, overwrite_a=False, check_finite=True):
    a = _square(a, check_finite)
    return eigensystem(a, False)[0].astype(p.result_type(working_type(a), 1j))


@override(linalg.svd)
def svd(a, full_matrices=True, compute_uv=True, overwrite_a=False, check_finite=True):
    a = _matrix(real_array(a), check_finite)
    (m, n), k, dtype = a.shape, min(a.shape), working_type(a)
    if not compute_uv:
        return np.linalg.svd(np.asarray(a, dtype), compute_uv=False)
    u = np.eye(m if full_matrices else k, m, dtype=dtype).T
    vh = np.eye(n, n if full_matrices else k, dtype=dtype).T
    s, indices = p.alloc((k,), dtype), p.alloc((8 * k,), INT32)
    how = "A" if full_matrices else "S", m, n, columns(a, dtype), _rows(a)
    operands = *how, s, u, _rows(u), vh, _rows(vh)
    work = workspace(dtype, lambda *space: run("gesdd", dtype, *operands, *space, indices))
    if run("gesdd", dtype, *operands, work, len(work), indices):
        raise LinAlgError("SVD did not converge")
    return u, s, vh


@override(linalg.svdvals)
def svdvals(a, overwrite_a=False, check_finite=True):
    return svd(a, True, False, False, check_finite)


@override(linalg.qr)
def qr(a, overwrite_a=False, lwork=None, mode="full", pivoting=False, check_finite=True):
    require_default("pivoting", not pivoting)
    require_default("mode", mode in ("full", "economic"))
    a = _matrix(a, check_finite)
    q, r = np.linalg.qr(np.asarray(a, working_type(a)), "complete" if mode == "full" else "reduced")
    return q, r


@override(linalg.toeplitz)
def toeplitz(c, r=None):
    c = np.asarray(c)
    r = conjugated(c) if r is None else np.asarray(r)
    if c.ndim != 1 or r.ndim != 1:
        p.refuse("in compiled code toeplitz takes vectors", "loop over a stack")
    values = np.concatenate((c[::-1], r[1:]))
    return p.generate((len(c), len(r)), lambda at: p.read(values, (len(c) - 1 - at[0] + at[1],)))


@override(linalg.block_diag)
def block_diag(*arrs):
    blocks = tuple([_matrix(np.atleast_2d(each), False) for each in arrs])
    shape = sum([each.shape[0] for each in blocks]), sum([each.shape[1] for each in blocks])
    result, row, column = np.zeros(shape, p.result_type(*blocks)), 0, 0
    for block in blocks:
        result[row : row + block.shape[0], column : column + block.shape[1]] = block
        row, column = row + block.shape[0], column + block.shape[1]
    return result


@override(linalg.solveh_banded)
def solveh_banded(ab, b, overwrite_ab=False, overwrite_b=False, lower=False, check_finite=True):
    ab = _matrix(ab, check_finite)
    x, count = _sides(b, ab, check_finite)
    if len(ab) == 0:
        raise ValueError("the band has no diagonals")
    if run(
        "pbsv",
        x.dtype,
        _triangle(lower),
        len(x),
        len(ab) - 1,
        count,
        columns(ab, x.dtype),
        len(ab),
        x,
        _rows(x),
    ):
        raise LinAlgError("a leading minor is not positive definite")
    return x


@override(linalg.lu)
def lu(a, permute_l=False, overwrite_a=False, check_finite=True):
    factors, pivots = lu_factor(a, False, check_finite)
    m, k, rows = len(factors), len(pivots), np.arange(len(factors))
    for at, pivot in enumerate(pivots):
        rows[at], rows[pivot] = rows[pivot], rows[at]
    low, high = np.tril(factors[:, :k], -1) + np.eye(m, k, dtype=factors.dtype), np.triu(factors[:k])
    if permute_l:
        return low[np.argsort(rows)], high
    return (np.arange(m)[:, None] == rows).astype(real_type(factors.dtype)), low, high


@override(linalg.pinv)
def pinv(a, *, atol=None, rtol=None, check_finite=True):
    a = _matrix(a, check_finite)
    u, s, vh = np.linalg.svd(np.asarray(a, working_type(a)), full_matrices=False)
    atol, rtol = 0.0 if atol is None else atol, max(a.shape) * np.finfo(s.dtype).eps if rtol is None else rtol
    if atol < 0 or rtol < 0:
        raise ValueError("atol and rtol values must be positive.")
    rank = int(np.sum(s > atol + np.max(s, initial=0) * rtol))
    return conjugated((u[:, :rank] / s[:rank]) @ vh[:rank]).T


@override(linalg.circulant)
def circulant(c):
    c = np.asarray(c)
    return toeplitz(c, np.concatenate((c[:1], c[:0:-1])))
