"""`np.polynomial`, and the older functions whose coefficients start at the highest power."""

import types

import anyjit
import numpy as np
import pytest
from array_samples import noise
from numpy import polynomial
from numpy.polynomial import Chebyshev, Hermite, Laguerre, Legendre, Polynomial, chebyshev, polyutils
from numpy.polynomial import polynomial as powers
from oracle import check, compare

CLOSE = {"ulps": 500, "scale": 1}
X, Y, WEIGHTS = noise(7), noise(7, 2), np.linspace(0.5, 2, 7)
CUBIC, LINE, CONSTANT = np.array([0.5, 0, 2, -1.5]), np.array([1.5, -2]), np.array([2.5])
SERIES = [CUBIC, LINE, CONSTANT, np.array([0, 1.0, 2, 0]), np.zeros(3), np.zeros(0)]
BASES = {
    "poly": "polynomial",
    "cheb": "chebyshev",
    "leg": "legendre",
    "lag": "laguerre",
    "herm": "hermite",
    "herme": "hermite_e",
}


def functions_of(prefix):
    """A basis's functions, by their names without its prefix."""
    module = getattr(polynomial, BASES[prefix])
    return types.SimpleNamespace(
        **{name.replace(prefix, "", 1): getattr(module, name) for name in module.__all__}
    )


@pytest.mark.parametrize("prefix", BASES)
def test_arithmetic_and_calculus_in_each_basis(prefix):
    f = functions_of(prefix)

    @anyjit.njit(cache=False)
    def results(c, d, x):
        arithmetic = f.add(c, d), f.sub(c, d), f.mul(c, d), f.mulx(c), f.div(c, d), f.pow(c, 3), f.trim(c)
        return arithmetic, f.der(c, 2, 0.5), f.int(c, 2, [1, 2], 1), f.val(x, c), f.roots(c), f.fromroots(c)

    for c in SERIES:
        for d in LINE, CONSTANT, np.zeros(2):
            compare(results, c, d, np.append(X, np.inf) if len(c) == 2 else X, messages=False, **CLOSE)


@pytest.mark.parametrize("prefix", list(BASES)[1:])
def test_quadrature_and_changes_of_basis(prefix):
    f, to_powers = functions_of(prefix), getattr(getattr(polynomial, BASES[prefix]), f"{prefix}2poly")

    @anyjit.njit(cache=False)
    def results(count, c, x):
        return f.gauss(count), f.weight(x), to_powers(c), f.poly2(c), f.companion(c), f.line(1.5, count - 1)

    for count in 1, 2, 7, 0:
        compare(results, count, CUBIC, WEIGHTS / 3, **CLOSE)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128, np.int64])
def test_series_keep_numpys_dtypes(dtype):
    f = functions_of("leg")

    def results(c):
        return (
            f.mul(c, c),
            f.mul(c, c[:1]),
            f.der(c),
            f.int(c),
            f.val(2, c),
            powers.polydiv(c, c[1:]),
            f.roots(c),
        )

    check(results, np.array([1, -2, 3], dtype), **CLOSE)


def test_several_dimensions():
    def results(x, y, m, t):
        values = chebyshev.chebval2d(x, y, m), powers.polyval3d(x, y, x, t), powers.polygrid2d(x, y[:2], m)
        matrices = chebyshev.chebvander2d(x, y, (1, 2)), powers.polyvander3d(x, y, x, [1, 0, 2])
        return values, matrices, powers.polygrid3d(x, 1.0, y, t), powers.polyder(m, axis=1)

    check(results, X, WEIGHTS, noise(3, 4), noise(2, 3, 2), **CLOSE)


def test_points_and_intervals():
    def results(c, x):
        points = chebyshev.chebpts1(5), chebyshev.chebpts2(4), chebyshev.chebinterpolate(np.sin, 4)
        maps = polyutils.getdomain(x), polyutils.mapdomain(x, (0, 2), c[:2]), polyutils.as_series([c, [1, 0]])
        return points, maps, powers.polyvalfromroots(x, c)

    check(results, CUBIC, X, **CLOSE)


def test_fits():
    @anyjit.njit(cache=False)
    def fits(x, y, w, degree):
        older = np.polyfit(x, y, degree, full=True), np.polyfit(x, y[:, 0], degree, w=w, cov=True)
        return older, chebyshev.chebfit(x, y, degree, w=w), powers.polyfit(x, y[:, 1], [0, 3])

    for x, degree in (X, 2), (X, 0), (X, -1), (X[:3], 1), (X[:0], 1):
        compare(fits, x, Y, WEIGHTS, degree, **CLOSE)


def test_the_older_functions():
    @anyjit.njit(cache=False)
    def results(c, d, order):
        arithmetic = np.polyadd(c, d), np.polysub(c, d), np.polymul(c, d), np.polydiv(c, d)
        return arithmetic, np.polyder(c, order), np.polyint(c, order, 2), np.roots(c), np.poly(c)

    for c in *SERIES[:-1], np.array([1.0, 0, 1]), np.array([1, np.nan, 2]):
        for order in 0, 2, -1:
            compare(results, c, LINE, order, **CLOSE)


def test_poly1d():
    @anyjit.njit(cache=False)
    def results(q, x):
        made = np.poly1d(x[:2])
        arithmetic = q * made, q + 1, 2 - q, q / made, 2 / q, q**2, np.float64(2) * q, q(made)
        comparisons = bool(q == made), q != q, q == q.coeffs, type(made) is np.poly1d
        return (
            q,
            q(x),
            q.order,
            q[0],
            q[9],
            q.deriv(),
            q.integ(),
            np.polyval(x, made),
            arithmetic,
            comparisons,
        )

    for c in CUBIC, SERIES[3], CONSTANT:
        compare(results, np.poly1d(c), X, **CLOSE)


def test_the_classes():
    @anyjit.njit(cache=False)
    def results(q, x):
        arithmetic = q * q, q + 1, 2 * q, q - q, q**2, q / 2, q == q
        return q(x), q.deriv(), q.integ(), q.roots(), q.convert(kind=Laguerre), q.cutdeg(1), arithmetic

    for c in CUBIC, SERIES[3], CONSTANT:
        compare(results, Chebyshev(c, [1, 4]), X, **CLOSE)


def test_the_classes_constructors():
    def made(x, y):
        fitted = Polynomial.fit(x, y, 2)
        others = Hermite.fromroots(x[:3]), Legendre.basis(3), Chebyshev.interpolate(np.exp, 4, [0, 1])
        return fitted, fitted.convert().coef, type(fitted) is Polynomial, Chebyshev.identity([0, 2]), others

    check(made, X, WEIGHTS, **CLOSE)


@pytest.mark.parametrize("other", [Chebyshev(LINE), Polynomial(LINE, [0, 1])], ids=["basis", "domain"])
def test_series_that_differ_cannot_be_added(other):
    assert isinstance(check(lambda c, q: Polynomial(c) + q, CUBIC, other), TypeError)
