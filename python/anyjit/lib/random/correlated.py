"""The multivariate normal distribution. Its draws depend on the signs that LAPACK gives a factor."""

import numpy as np

from anyjit.lib.linalg import lapack
from anyjit.lib.operands import FLOAT64, anywhere, new_shape, real_only, size_of
from anyjit.lib.random.basic import standard_normal
from anyjit.lib.random.legacy import legacy

EXACT_ARITHMETIC = True


def _factor(cov, method, is_checked, tol):
    """The matrix that takes rows of independent variates to correlated ones, and whether `cov` is valid."""
    if method == "cholesky":
        return np.linalg.cholesky(cov).T, True
    if method == "eigh":
        values, vectors = lapack.real_eigh(cov)
        return (vectors * np.sqrt(abs(values))).T, not anywhere(values < -tol)
    u, s, vh = lapack.real_svd(cov)
    is_valid = not is_checked or bool(np.allclose((vh.T * s) @ vh, cov, tol, tol))
    return np.sqrt(s)[:, None] * vh if method == "legacy" else (u * np.sqrt(s)).T, is_valid


def correlated(normals, mean, cov, size, check_valid, tol, method):
    """`normals(shape)` draws independent variates."""
    mean, cov = np.asarray(mean), np.asarray(cov)
    real_only(mean, cov)
    if mean.ndim != 1:
        raise ValueError("mean must be 1 dimensional")
    if cov.ndim != 2 or cov.shape[0] != cov.shape[1]:
        raise ValueError("cov must be 2 dimensional and square")
    if len(mean) != len(cov):
        raise ValueError("mean and cov must have same length")
    shape = () if size is None else new_shape(size)
    rows = normals((size_of(shape), len(mean)))
    factor, is_valid = _factor(cov.astype(FLOAT64), method, check_valid == "raise", tol)
    if method != "cholesky" and check_valid not in ("warn", "raise", "ignore"):
        raise ValueError("check_valid must equal 'warn', 'raise', or 'ignore'")
    if check_valid == "raise" and not is_valid:
        raise ValueError("covariance is not symmetric positive-semidefinite.")
    return np.reshape(mean + rows @ factor, shape + mean.shape)


@legacy(np.random.multivariate_normal)
def multivariate_normal(stream, mean, cov, size=None, check_valid="warn", tol=1e-8):
    return correlated(
        lambda shape: standard_normal(stream, shape), mean, cov, size, check_valid, tol, "legacy"
    )
