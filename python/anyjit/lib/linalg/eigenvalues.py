"""Eigenvalues and eigenvectors of matrices that need not be Hermitian."""

import numpy as np
from numpy.linalg._linalg import EigResult

from anyjit.lib import primitives as p
from anyjit.lib.alternatives import one_of
from anyjit.lib.linalg import lapack
from anyjit.lib.linalg.rows import answer_type, square_matrices
from anyjit.lib.numpy_versions import EIGENVALUES_MAY_BE_REAL
from anyjit.lib.operands import everywhere, kind
from anyjit.lib.table import override


def _solved(a, wants_vectors, finish, may_be_real=EIGENVALUES_MAY_BE_REAL):
    """`finish(convert, values, vectors)`, where `convert` gives an array the dtype of the results."""
    a = square_matrices(a)
    if not everywhere(np.isfinite(a)):
        raise np.linalg.LinAlgError("Array must not contain infs or NaNs")
    values, vectors = lapack.eigensystem(a, wants_vectors)
    dtype = answer_type(a)
    return one_of(
        may_be_real and kind(a) != "c" and everywhere(values.imag == 0),
        lambda: finish(lambda each: each.real.astype(dtype), values, vectors),
        lambda: finish(lambda each: each.astype(p.result_type(dtype, 1j)), values, vectors),
    )


def real_or_complex_eigenvalues(a):
    """They are real if the matrix is and they all are, as NumPy's roots of most polynomials are."""
    return _solved(a, False, lambda convert, values, _: convert(values), True)


@override(np.linalg.eigvals)
def eigvals(a):
    return _solved(a, False, lambda convert, values, _: convert(values))


@override(np.linalg.eig)
def eig(a):
    return _solved(a, True, lambda convert, values, vectors: EigResult(convert(values), convert(vectors)))
