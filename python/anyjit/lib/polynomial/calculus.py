"""Derivatives and integrals of series."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import everywhere, is_number, with_axis
from anyjit.lib.polynomial.bases import antiderivative, for_each_basis
from anyjit.lib.polynomial.coefficients import inexact_copy
from anyjit.lib.polynomial.evaluation import value

EXACT_ARITHMETIC = True


def _along(c, axis, change):
    """`change` takes and gives an array whose first axis is the degree."""
    return with_axis(axis, c.ndim, lambda at: np.moveaxis(change(np.moveaxis(c, at, 0).copy()), 0, at))


def _differentiated(basis, c):
    """It solves the equations of `_integrated`, from the highest degree down."""
    result = np.empty((len(c) - 1, *c.shape[1:]), c.dtype)
    for n in range(len(result) - 1, -1, -1):
        a, b, before = antiderivative(basis, n)
        result[n] = c[n + 1] * a
        if b:
            c[n] -= result[n]
        if before:
            c[n - 1] += c[n + 1] * a / before
    return result


@for_each_basis("{}der")
def derivative(basis, c, m=1, scl=1, axis=0):
    if p.index(m) < 0:
        raise ValueError("The order of derivation must be non-negative")

    def change(c):
        if m > 0 and m >= len(c):
            return c[:1] * 0
        for _ in range(m):
            c *= scl
            c = _differentiated(basis, c)
        return c

    return _along(inexact_copy(c), axis, change)


def _integrated(basis, c):
    result = np.zeros((len(c) + 1, *c.shape[1:]), c.dtype)
    for n in range(len(c)):
        a, b, before = antiderivative(basis, n)
        result[n + 1] = c[n] / a
        if b:
            result[n] += c[n]
        if before:
            result[n - 1] -= c[n] / before
    return result


@for_each_basis("{}int")
def integral(basis, c, m=1, k=(), lbnd=0, scl=1, axis=0):
    constants = np.atleast_1d(k)
    if p.index(m) < 0:
        raise ValueError("The order of integration must be non-negative")
    if len(constants) > m:
        raise ValueError("Too many integration constants")
    for number, name in ((lbnd, "lbnd"), (scl, "scl")):
        if not is_number(number) and np.ndim(number) != 0:
            raise ValueError(f"{name} must be a scalar.")

    def change(c):
        for step in range(m):
            c *= scl
            if len(c) != 1 or not everywhere(c == 0):
                c = _integrated(basis, c)
                c[0] -= value(basis, lbnd, c)
            if step < len(constants):
                c[0] += constants[step]
        return c

    return _along(inexact_copy(c), axis, change)
