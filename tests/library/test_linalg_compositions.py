"""General eigenvalues, and the linear algebra that is built on the rest."""

import anyjit
import numpy as np
import pytest
from array_samples import noise, whole
from numpy import linalg
from oracle import check, compare

CLOSE = {"ulps": 200, "scale": 1}
SQUARE, TURN = noise(3, 3), np.array([[0, 1.0], [-1, 0]])
SYMMETRIC = SQUARE @ SQUARE.T


def test_eigenvalues_have_numpys_order_signs_and_dtype():
    solved = anyjit.njit(lambda a: (linalg.eig(a), linalg.eigvals(a)), cache=False)
    real = SYMMETRIC, TURN, noise(20, 20), np.zeros((0, 0)), noise(2, 3), SQUARE * np.nan
    for a in *real, noise(2, 3, 3, dtype=np.complex128), TURN.astype(np.float32):
        compare(solved, a, **CLOSE)


def test_eigenvalues_of_either_dtype_can_be_used():
    @anyjit.njit(cache=False)
    def spectra(stack):
        radius = np.abs(linalg.eigvals(stack[0])).max()
        return radius, np.array([linalg.eigvals(a) for a in stack])

    for second in TURN, np.eye(2):
        compare(spectra, np.stack((SYMMETRIC[:2, :2], second)), **CLOSE)


def test_eigenvalues_in_a_parallel_loop():
    def radii(stack):
        out = np.empty(len(stack))
        for at in anyjit.prange(len(stack)):
            out[at] = np.abs(linalg.eigvals(stack[at])).max()
        return out

    check(radii, noise(40, 4, 4), parallel=True, **CLOSE)


def test_the_array_apis_spellings():
    def results(t, m, v):
        views = linalg.matrix_transpose(t), t.mT, linalg.diagonal(t, offset=1)
        products = (
            linalg.matmul(v, m),
            linalg.tensordot(t, m),
            linalg.vecdot(m, m, axis=0),
            linalg.outer(v, v),
        )
        norms = linalg.matrix_norm(t, ord=1), linalg.vector_norm(t, axis=(2, 0), keepdims=True)
        return views, products, norms, linalg.trace(t), linalg.cross(m.T, v), linalg.vector_norm(m)

    check(results, whole(2, 3, 4), whole(3, 4), whole(3), **CLOSE)


@pytest.mark.skipif(not hasattr(np, "matvec"), reason="this release of NumPy does not have them")
def test_matvec_and_vecmat():
    products = anyjit.njit(lambda a, v: (np.matvec(a, v), np.vecmat(v, a)), cache=False)
    for length in 3, 4:
        compare(products, whole(2, 3, 3), whole(length, dtype=np.complex128))


def test_chains_and_tensors():
    def results(m, v, t):
        chains = linalg.multi_dot([m, m.T, m]), linalg.multi_dot((v, m, m.T, v))
        return chains, linalg.tensorinv(t), linalg.tensorsolve(t, m[:2, :3])

    check(results, noise(3, 4), noise(3), noise(2, 3, 6), **CLOSE)


def test_tolerances_and_hermitian_matrices():
    def results(a):
        cut = linalg.pinv(a, rtol=0.3), linalg.matrix_rank(a, rtol=0.3)
        return cut, linalg.pinv(a, hermitian=True), linalg.svd(a, compute_uv=False, hermitian=True)

    check(results, SQUARE, **CLOSE)


def test_condition_numbers_in_other_norms():
    numbers = anyjit.njit(
        lambda a: (linalg.cond(a, 1), linalg.cond(a, "fro"), linalg.cond(a, -2)), cache=False
    )
    for a in SQUARE, np.array([[1.0, 2], [0, 0]]), np.zeros((2, 2)), noise(2, 3):
        compare(numbers, a, **CLOSE)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: linalg.outer(m, m[0]),
        lambda m: linalg.cross(m, m),
        lambda m: m[0].mT,
        lambda m: linalg.multi_dot([m]),
        lambda m: linalg.tensorsolve(m, m[0]),
    ],
)
def test_bad_shapes_raise_as_in_numpy(call):
    assert isinstance(check(call, noise(3, 4), messages=False), ValueError)
