"""The distributions of `np.random.Generator` that draw vectors."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.operands import FLOAT64, INT64, anywhere, check_one_axis, everywhere, new_shape, size_of
from anyjit.lib.random.checks import check_not_negative, check_whole
from anyjit.lib.random.correlated import correlated
from anyjit.lib.random.generator import binomial_memo
from anyjit.lib.random.streams import shape_for
from anyjit.lib.traversal import in_c_order

EXACT_ARITHMETIC = True


def _zeros(size, length, dtype):
    return np.zeros((() if size is None else new_shape(size)) + (length,), dtype)


class Vectors:
    """For a record that has `Distributions` too."""

    def multivariate_normal(self, mean, cov, size=None, check_valid="warn", tol=1e-8, *, method="svd"):
        if method not in ("eigh", "svd", "cholesky"):
            raise ValueError("method must be one of {'eigh', 'svd', 'cholesky'}")
        return correlated(
            lambda shape: self.standard_normal(shape), mean, cov, size, check_valid, tol, method
        )

    def multinomial(self, n, pvals, size=None):
        check_whole(n, "n")
        trials, chances = np.asarray(n, INT64), np.asarray(pvals, FLOAT64)
        if chances.ndim == 0 or chances.shape[-1] == 0:
            raise ValueError(
                "pvals must have at least 1 dimension and the last dimension of pvals must be greater than 0."
            )
        if not everywhere((chances >= 0) & (chances <= 1)):
            raise ValueError("pvals < 0, pvals > 1 or pvals contains NaNs")
        if anywhere(np.sum(chances[..., :-1], -1) > 1 + 1e-12):
            raise ValueError(f"sum(pvals[{'...,' if chances.ndim > 1 else ''}:-1]) > 1.0")
        check_not_negative(trials, "n")
        shape, length = shape_for(size, (trials, chances[..., 0])), chances.shape[-1]
        result, memo = _zeros(shape, length, INT64), binomial_memo()
        rows = np.broadcast_to(dense_copy(chances, FLOAT64), result.shape)

        def draw(at):
            counts, row = result[at + (...,)], rows[at + (...,)]
            self._draw("multinomial", None, p.element(trials, at), counts, row, np.int64(length), memo)

        in_c_order(shape, draw)
        return result

    def dirichlet(self, alpha, size=None):
        shapes = np.asarray(alpha, FLOAT64)
        check_one_axis(shapes)
        if anywhere(shapes < 0):
            raise ValueError("alpha < 0")
        result, tails = _zeros(size, len(shapes), FLOAT64), np.cumsum(shapes[::-1])[::-1]

        def by_gammas(vector):
            total = np.float64(0)
            for at in range(len(vector)):
                vector[at] = self._draw("standard_gamma", FLOAT64, shapes[at])
                total += vector[at]
            for at in range(len(vector)):
                vector[at] *= 1 / total

        def by_breaking_sticks(vector):
            rest = np.float64(1)
            for at in range(len(vector) - 1):
                share = self._draw("beta", FLOAT64, shapes[at], tails[at + 1])
                vector[at], rest = rest * share, rest * (1 - share)
                if tails[at + 1] == 0:
                    break
            vector[-1] = rest

        # Gamma variates of small shapes could all be zero.
        if len(shapes) == 0 or not everywhere(shapes < 0.1):
            in_c_order(result.shape[:-1], lambda at: by_gammas(result[at + (...,)]))
        elif tails[0] > 0:
            in_c_order(result.shape[:-1], lambda at: by_breaking_sticks(result[at + (...,)]))
        return result

    def multivariate_hypergeometric(self, colors, nsample, size=None, method="marginals"):
        if method not in ("count", "marginals"):
            raise ValueError('method must be "count" or "marginals".')
        if p.index(nsample) < 0:
            raise ValueError("nsample must be nonnegative.")
        check_whole(colors, "colors")
        counts = dense_copy(np.asarray(colors), INT64)
        if counts.ndim != 1 or anywhere(counts < 0):
            raise ValueError(
                "colors must be a one-dimensional sequence of nonnegative integers "
                "not exceeding 9223372036854775807."
            )
        total = np.sum(counts)
        if method == "marginals" and np.sum(counts, dtype=FLOAT64) >= 10**9:
            raise ValueError('When method is "marginals", sum(colors) must be less than 1000000000.')
        if np.sum(counts, dtype=FLOAT64) >= 2.0**60:
            raise ValueError("When method is 'count', sum(colors) must not exceed 1152921504606846975")
        if nsample > total:
            raise ValueError("nsample > sum(colors)")
        result = _zeros(size, len(counts), INT64)
        operands = (
            total,
            np.int64(len(counts)),
            counts,
            np.int64(nsample),
            np.int64(size_of(result.shape[:-1])),
        )
        if method == "marginals":
            self._draw("multivariate_hypergeometric_marginals", None, *operands, result)
        elif self._draw("multivariate_hypergeometric_count", np.dtype(np.int32), *operands, result):
            raise MemoryError
        return result
