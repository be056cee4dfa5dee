"""The older functions, whose coefficients start at the highest power. Given a `poly1d`, most give one.

NumPy calls the coefficients `p`, so this module does without the primitives.
"""

import numpy as np

from anyjit.lib.alternatives import one_of
from anyjit.lib.linalg.eigenvalues import real_or_complex_eigenvalues
from anyjit.lib.operands import COMPLEX128, FLOAT64, everywhere, kind
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def _like(coefficients, *operands):
    is_object = any([isinstance(each, np.poly1d) for each in operands])  # noqa: C419
    return np.poly1d(coefficients) if is_object else coefficients


def without_leading_zeros(c):
    """A view of a vector. With only zeros, it is a new vector of one."""
    start = 0
    while start < len(c) and c[start] == 0:
        start += 1
    return c[start:] if start < len(c) else np.zeros(1, c.dtype)


def _combined(combine, a1, a2):
    first, second = np.atleast_1d(a1), np.atleast_1d(a2)
    length = max(len(first), len(second))
    first, second = [np.concatenate((np.zeros(length - len(c), c.dtype), c)) for c in (first, second)]
    return _like(combine(first, second), a1, a2)


@override(np.polyadd)
def polyadd(a1, a2):
    return _combined(np.add, a1, a2)


@override(np.polysub)
def polysub(a1, a2):
    return _combined(np.subtract, a1, a2)


@override(np.polymul)
def polymul(a1, a2):
    return _like(np.convolve(np.poly1d(a1).coeffs, np.poly1d(a2).coeffs), a1, a2)


@override(np.polydiv)
def polydiv(u, v):
    rest, divisor = np.atleast_1d(u) + 0.0, np.atleast_1d(v) + 0.0
    rest, scale = rest.astype((rest[0] + divisor[0]).dtype), 1.0 / divisor[0]
    quotient = np.zeros(max(len(rest) - len(divisor) + 1, 1), rest.dtype)
    for at in range(len(rest) - len(divisor) + 1):
        quotient[at] = scale * rest[at]
        rest[at : at + len(divisor)] -= quotient[at] * divisor
    start = 0
    while start < len(rest) - 1 and abs(rest[start]) <= 1e-8:
        start += 1
    return _like(quotient, u, v), _like(rest[start:], u, v)


@override(np.polyder)
def polyder(p, m=1):
    c, order = np.asarray(p), int(m)
    if order < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")

    def differentiated():
        result = c.astype(np.result_type(c, np.int64))
        for _ in range(order):
            result = result[:-1] * np.arange(len(result) - 1, 0, -1)
        return result

    return _like(one_of(order == 0, lambda: c, differentiated), p)


@override(np.polyint)
def polyint(p, m=1, k=None):
    c, order = np.asarray(p), int(m)
    if order < 0:
        raise ValueError("Order of integral must be positive (see polyder)")
    constants = np.zeros(1) if k is None else np.atleast_1d(k)
    if len(constants) != 1 and len(constants) < order:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")

    def integrated():
        result = c.astype(np.result_type(c, constants, FLOAT64))
        for step in range(order):
            constant = constants[min(step, len(constants) - 1)]
            result = np.append(result / np.arange(len(result), 0, -1), constant)
        return result

    return _like(one_of(order == 0, lambda: c, integrated), p)


@override(np.roots)
def roots(p):
    c = np.atleast_1d(p)
    if c.ndim != 1:
        raise ValueError("Input must be a rank-1 array.")
    c = without_leading_zeros(c if kind(c) in "fc" else c.astype(FLOAT64))
    degree = len(without_leading_zeros(c[::-1])) - 1

    def eigenvalues():
        companion = np.eye(degree, k=-1, dtype=c.dtype)
        companion[0] = -c[1 : degree + 1] / c[0]
        found = real_or_complex_eigenvalues(companion)
        return np.concatenate((found, np.zeros(len(c) - 1 - degree, found.dtype)))

    return one_of(degree == 0, lambda: np.zeros(len(c) - 1), eigenvalues)


def _from_roots(zeros):
    if len(zeros) == 0:
        raise ValueError("compiled code has no np.poly of no roots, for which NumPy gives the number 1.0")
    zeros = zeros if kind(zeros) in "fc" else zeros.astype(FLOAT64)
    c = np.zeros(len(zeros) + 1, zeros.dtype)
    c[0] = 1
    for count in range(len(zeros)):
        for at in range(count + 1, 0, -1):
            c[at] -= zeros[count] * c[at - 1]
    if kind(c) != "c":
        return c
    wide = zeros.astype(COMPLEX128)
    return one_of(everywhere(np.sort(wide) == np.sort(wide.conj())), lambda: c.real.copy(), lambda: c)


@override(np.poly)
def poly(seq_of_zeros):
    a = np.atleast_1d(seq_of_zeros)
    if a.ndim > 2 or (a.ndim == 2 and (a.shape[0] != a.shape[1] or a.size == 0)):
        raise ValueError("input must be 1d or non-empty square 2d array.")
    return _from_roots(np.linalg.eigvals(a) if a.ndim == 2 else a)
