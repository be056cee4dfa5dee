"""`scipy.linalg.expm`, by scaling and squaring with a Padé approximant of degree 13."""

import math

import numpy as np
from scipy import linalg

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, kind
from anyjit.lib.table import override

_PADE = tuple(math.comb(13, k) / math.perm(26, k) for k in range(14))
# Up to this norm the approximant's error is below the rounding of float64.
_REACH = 4.25


def _norm(a):
    return np.max(np.abs(a).sum(axis=0), initial=0)


@override(linalg.expm)
def expm(A):
    A = np.asarray(A)
    if A.ndim != 2:
        p.refuse("in compiled code expm takes one matrix", "loop over the stack")
    if A.shape[0] != A.shape[1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    dtype = A.dtype if kind(A) in "fc" else FLOAT64
    a = np.ascontiguousarray(A, p.result_type(A, FLOAT64))
    a2 = a @ a
    a4 = a2 @ a2
    a6 = a4 @ a2
    # The norms of powers are far below that of a matrix which is not normal, and save it needless squarings.
    size = np.maximum(_norm(a4) ** (1 / 4), _norm(a6) ** (1 / 6))
    if not np.isfinite(size):
        raise ValueError("in compiled code expm needs a matrix whose sixth power is finite")
    squarings = int(np.ceil(np.log2(size / _REACH))) if size > _REACH else 0
    step, eye = 0.5**squarings, np.eye(len(a))
    a2, a4, a6 = a2 * step**2, a4 * step**4, a6 * step**6

    def half(c):
        return a6 @ (c[6] * a6 + c[5] * a4 + c[4] * a2) + c[3] * a6 + c[2] * a4 + c[1] * a2 + c[0] * eye

    even, odd = half(_PADE[::2]), (a * step) @ half(_PADE[1::2])
    result = np.linalg.solve(even - odd, even + odd)
    for _ in range(squarings):
        result = result @ result
    return np.asarray(result, dtype)
