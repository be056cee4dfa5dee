"""Sums, products and quotients of series, and changes of basis."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.alternatives import one_of
from anyjit.lib.operands import FLOAT64
from anyjit.lib.polynomial.bases import following, for_each_basis, recurrence
from anyjit.lib.polynomial.coefficients import as_series, series, trimmed

EXACT_ARITHMETIC = True


def padded(c, length):
    result = np.zeros(length, c.dtype)
    result[: len(c)] = c
    return result


@for_each_basis("{}add")
def add(basis, c1, c2):
    c1, c2 = as_series((c1, c2))
    total = padded(c1, max(len(c1), len(c2)))
    total[: len(c2)] += c2
    return trimmed(total)


@for_each_basis("{}sub")
def subtract(basis, c1, c2):
    c1, c2 = as_series((c1, c2))
    return add(basis, c1, -c2)


@for_each_basis("{}line")
def line(basis, off, scl):
    def sloping():
        return np.array((off + scl, -scl) if basis == "lag" else (off, scl / 2 if basis == "herm" else scl))

    return one_of(scl != 0, sloping, lambda: np.array((off,)))


def times_x(basis, c):
    """A vector of the same length, so the last coefficient must be zero."""
    result = np.zeros(len(c), c.dtype)
    for n in range(len(c) - 1):
        a, b, before, d = recurrence(basis, n)
        result[n + 1] += c[n] * d / a
        if basis == "lag":
            result[n] -= c[n] * b / a
        if basis != "poly" and n > 0:
            result[n - 1] += c[n] * before / a
    return result


@for_each_basis("{}mulx")
def multiply_by_x(basis, c):
    c = series(c)
    return c if len(c) == 1 and c[0] == 0 else times_x(basis, padded(c, len(c) + 1))


def composed(basis, c, start, multiply):
    """The sum of `c[n] * P[n](y) * start`, where `multiply` takes a series to `y` times that."""
    current = padded(start, len(start) + len(c) - 1)
    previous, total = np.zeros_like(current), current * c[0]
    for n in range(len(c) - 1):
        previous, current = current, following(basis, n, multiply(current), current, previous)
        total += current * c[n + 1]
    return total


def _product(basis, c1, c2):
    if basis == "poly":
        return np.convolve(c1, c2)
    shorter, longer = (c1, c2) if len(c1) < len(c2) else (c2, c1)
    return composed(basis, shorter, longer, lambda c: times_x(basis, c))


def _widened_if(condition, basis, c):
    """In most bases NumPy's product with a constant passes through float64."""
    dtype = p.result_type(c, FLOAT64)
    if basis in ("poly", "cheb") or dtype == c.dtype:
        return c
    return one_of(condition, lambda: c.astype(dtype), lambda: c)


@for_each_basis("{}mul")
def multiply(basis, c1, c2):
    c1, c2 = as_series((c1, c2))
    return _widened_if(min(len(c1), len(c2)) == 1, basis, trimmed(_product(basis, c1, c2)))


@for_each_basis("{}div")
def divide(basis, c1, c2):
    rest, divisor = as_series((c1, c2))
    if divisor[-1] == 0:
        raise ZeroDivisionError
    is_long = 1 < len(divisor) <= len(rest)
    quotient, rest = _divided(basis, rest, divisor)
    return quotient, _widened_if(is_long, basis, rest)


def _divided(basis, rest, divisor):
    if len(rest) < len(divisor):
        return rest[:1] * 0, rest
    if len(divisor) == 1:
        return rest / divisor[0], rest[:1] * 0
    quotient = np.empty(len(rest) - len(divisor) + 1, rest.dtype)
    for degree in range(len(quotient) - 1, -1, -1):
        term = np.zeros(degree + 1, rest.dtype)
        term[degree] = 1
        multiple = _product(basis, term, divisor)
        quotient[degree] = rest[len(multiple) - 1] / multiple[-1]
        rest[: len(multiple)] -= quotient[degree] * multiple
    return quotient, trimmed(rest[: len(divisor) - 1])


@for_each_basis("{}pow")
def power(basis, c, pow, maxpower=...):
    c, maxpower = series(c), maxpower if maxpower is not ... else None if basis == "poly" else 16
    if int(pow) != pow or pow < 0:
        raise ValueError("Power must be a non-negative integer.")
    if maxpower is not None and pow > maxpower:
        raise ValueError("Power is too large")
    result = np.ones(1, c.dtype)
    for _ in range(int(pow)):
        result = _product(basis, result, c)
    return _widened_if(len(c) == 1 and pow > 1, basis, result)


@for_each_basis("{}fromroots")
def from_roots(basis, roots):
    if len(roots) == 0 and p.is_constant(len(roots)):
        return np.ones(1)

    def multiplied():
        ordered = np.sort(as_series((roots,), False)[0])
        ordered = ordered.astype(p.result_type(ordered, FLOAT64))
        factors = [np.asarray(line(basis, -root, 1)) for root in ordered]
        # Pairs of roots that are far apart keep the products' coefficients of one size.
        while len(factors) > 1:
            half = len(factors) // 2
            products = [_product(basis, factors[at], factors[at + half]) for at in range(half)]
            if len(factors) % 2:
                products[0] = _product(basis, products[0], factors[-1])
            factors = products
        return factors[0]

    return one_of(len(roots) == 0, lambda: np.ones(1), multiplied)


def converted(source, target, c):
    return trimmed(composed(source, c, np.ones(1, c.dtype), lambda c: times_x(target, c)))


@for_each_basis("{}2poly")
def to_powers(basis, c):
    return converted(basis, "poly", series(c))


@for_each_basis("poly2{}")
def from_powers(basis, pol):
    c = series(pol)
    return converted("poly", basis, c.astype(p.result_type(c, FLOAT64)))
