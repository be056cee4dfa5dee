"""Gaussian elimination by rows, for kernels, which cannot call the runtime's routines."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.linalg import rows
from anyjit.lib.operands import FLOAT64
from anyjit.lib.traversal import in_c_order


def solve_in_place(a, b):
    """Turns a stack of right sides into the solutions, and uses up the matrices."""

    def check(index):
        if p.read(a, index + index[-1:]) == 0:
            raise np.linalg.LinAlgError("Singular matrix")

    in_c_order(a.shape[:-2], lambda i: _solve(a[i], b[i]))
    in_c_order(a.shape[:-1], check)
    return b


def signs_and_logarithms(a):
    work = rows.work_copy(a)
    signs, logarithms = p.alloc(a.shape[:-2], work.dtype), p.alloc(a.shape[:-2], FLOAT64)

    def measure(index):
        sign, logarithm = p.cast(_eliminate(work[index], work[index][:, :0]), work.dtype), np.float64(0)
        for step in range(a.shape[-1]):
            pivot = p.read(work, index + (step, step))
            sign *= np.sign(pivot) if pivot == pivot else 1
            logarithm += np.log(abs(pivot))
        p.write(signs, index, p.select(sign == 0, 0, sign))
        p.write(logarithms, index, p.select(sign == 0, -np.inf, logarithm))

    in_c_order(a.shape[:-2], measure)
    return signs, logarithms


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
        # NumPy's NaN does not divide its column, so a later pivot of 0 still shows.
        divisor = p.select(a[step, step] == a[step, step], a[step, step], 1)
        inverse = 1 / divisor
        for row in range(step + 1, len(a) if divisor != 0 else 0):
            factor = a[row, step] * inverse if np.isfinite(inverse) else a[row, step] / divisor
            rows.subtract_multiple(changes[row], factor, a[step], step + 1)
            rows.subtract_multiple(b[row], factor, b[step])
    return sign


def _weight(x):
    return abs(x.real) + abs(x.imag)


def _solve(a, b):
    _eliminate(a, b)
    for step in range(len(a) - 1, -1, -1):
        for later in range(step + 1, len(a)):
            rows.subtract_multiple(b[step], a[step, later], b[later])
        rows.divide(b[step], a[step, step])
