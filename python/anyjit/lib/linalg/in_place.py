"""Factorisations of stacks of work arrays, in place: by the runtime's routines, or in a kernel by rows."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines
from anyjit.lib.linalg import device_spectra, rows
from anyjit.lib.operands import INT64
from anyjit.lib.traversal import in_c_order


def eliminate(a, b):
    """Leaves the pivots on the diagonals of `a`, and solutions in `b` where none is 0.

    It returns the signs of the permutations.
    """
    signs = p.alloc(a.shape[:-2], INT64)
    if p.in_kernel():
        in_c_order(signs.shape, lambda i: p.write(signs, i, _solve(a[i], b[i])))
    else:
        routines.run("eliminate", 3, not p.in_region(), a, b, signs, routines.code_of(a.dtype))
    return signs


def factor_definite(a):
    """Leaves the lower Cholesky factors in `a`."""
    verdicts = p.alloc(a.shape[:-2], INT64)
    if p.in_kernel():
        in_c_order(verdicts.shape, lambda i: p.write(verdicts, i, _cholesky(a[i])))
    else:
        routines.run("cholesky", 2, not p.in_region(), a, verdicts, routines.code_of(a.dtype))
    _require_all(verdicts, "Matrix is not positive definite")


def diagonalise(columns, values, vectors):
    """The rows of `vectors` start as the identity's. They are empty if only the values are wanted."""
    batch = columns.shape[:-2]
    if p.in_kernel():
        in_c_order(batch, lambda i: device_spectra.diagonalise(columns[i], values[i], vectors[i]))
    else:
        verdicts, code = p.alloc(batch, INT64), routines.code_of(columns.dtype)
        routines.run("diagonalise", 4, not p.in_region(), columns, values, vectors, verdicts, code)
        _require_all(verdicts, "Eigenvalues did not converge")


def decompose(columns, values, left, right):
    """For tall matrices. The rows of `left` and `right` start as the identity's, and may be left out."""
    batch = columns.shape[:-2]
    if p.in_kernel():
        in_c_order(batch, lambda i: device_spectra.decompose(columns[i], values[i], left[i], right[i]))
    else:
        verdicts, code = p.alloc(batch, INT64), routines.code_of(columns.dtype)
        routines.run("decompose", 5, not p.in_region(), columns, values, left, right, verdicts, code)
        _require_all(verdicts, "SVD did not converge")


def _require_all(verdicts, message):
    def check(index):
        if not p.read(verdicts, index):
            raise np.linalg.LinAlgError(message)

    in_c_order(verdicts.shape, check)


def _eliminate(a, b):
    """Makes `a` upper triangular by row operations, which `b` gets too. It returns their determinant.

    Whether a singular matrix gives a pivot of exactly 0 depends on rounding. To agree with NumPy on small
    ones, an element's changes are summed before they are applied, and a factor comes from a reciprocal.
    """
    sign, changes = 1, p.alloc(a.shape, a.dtype)
    in_c_order(a.shape, lambda i: p.write(changes, i, 0))
    for step in range(len(a)):
        pivot = step
        for row in range(step, len(a)):
            a[row, step] += changes[row, step]
            pivot = row if _weight(a[row, step]) > _weight(a[pivot, step]) else pivot
        if pivot != step:
            sign = -sign
            for table in (a, changes, b):
                rows.swap(table[step], table[pivot])
        for column in range(step + 1, len(a)):
            a[step, column] += changes[step, column]
        inverse = 1 / a[step, step]
        for row in range(step + 1, len(a) if a[step, step] != 0 else 0):
            factor = a[row, step] * inverse if np.isfinite(inverse) else a[row, step] / a[step, step]
            rows.subtract_multiple(changes[row], factor, a[step], step + 1)
            rows.subtract_multiple(b[row], factor, b[step])
    return sign


def _weight(x):
    return abs(x.real) + abs(x.imag)


def _solve(a, b):
    sign = _eliminate(a, b)
    for step in range(len(a) - 1, -1, -1):
        for later in range(step + 1, len(a)):
            rows.subtract_multiple(b[step], a[step, later], b[later])
        rows.divide(b[step], a[step, step])
    return sign


def _cholesky(a):
    for row in range(len(a)):
        for column in range(row):
            known = rows.inner(a[column, :column], a[row])
            a[row, column] = (a[row, column] - known) / a[column, column].real
            a[column, row] = 0
        rest = a[row, row].real - rows.inner(a[row, :row], a[row]).real
        if rest <= 0:
            return False
        a[row, row] = np.sqrt(rest)
    return True
