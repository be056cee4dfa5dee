"""Polynomials that are fitted to data by least squares, or that interpolate a function."""

import numpy as np
from numpy.polynomial import chebyshev

from anyjit.lib import primitives as p
from anyjit.lib.operands import anywhere, kind, operand
from anyjit.lib.polynomial.bases import for_each_basis
from anyjit.lib.polynomial.evaluation import vandermonde
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def _checked_data(x, y, degrees):
    x, y = np.asarray(x) + 0.0, np.asarray(y) + 0.0
    if anywhere(degrees < 0):
        raise ValueError("expected deg >= 0")
    if np.ndim(x) != 1:
        raise TypeError("expected 1D vector for x")
    if x.size == 0:
        raise TypeError("expected non-empty vector for x")
    if not 1 <= np.ndim(y) <= 2:
        raise TypeError("expected 1D or 2D array for y")
    if len(x) != len(y):
        raise TypeError("expected x and y to have same length")
    return x, y


def _cutoff(x, rcond):
    return len(x) * np.finfo(x.dtype).eps if rcond is None else rcond


def _solved(terms, y, cutoff, spares_zeros):
    """What `lstsq` gives once the columns are scaled to a length of 1, and then the matrix and the scales."""
    scales = np.sqrt(np.sum(terms * terms if kind(terms) != "c" else abs(terms) ** 2, 0))
    scales = np.where(scales == 0, 1, scales) if spares_zeros else scales
    scaled = terms / scales
    c, residuals, rank, singular = np.linalg.lstsq(scaled, y, cutoff)
    return (c.T / scales).T, residuals, rank, singular, scaled, scales


@for_each_basis("{}fit")
def fit(basis, x, y, deg, rcond=None, full=False, w=None):
    degrees = np.asarray(deg)
    if degrees.ndim > 1 or kind(degrees) not in "iu" or degrees.size == 0:
        raise TypeError("deg must be an int or non-empty 1-D array of int")
    x, y = _checked_data(x, y, degrees)
    terms = vandermonde(basis, x, degrees.max())
    terms = terms[:, np.sort(degrees)] if degrees.ndim else terms
    if w is not None:
        w = np.asarray(w) + 0.0
        if np.ndim(w) != 1:
            raise TypeError("expected 1D vector for w")
        if len(w) != len(x):
            raise TypeError("expected x and w to have same length")
        terms, y = terms * w[:, None], (y.T * w).T
    c, residuals, rank, singular, _, _ = _solved(terms, y, _cutoff(x, rcond), True)
    if degrees.ndim:
        chosen, c = c, np.zeros((degrees.max() + 1, *c.shape[1:]), c.dtype)
        c[np.sort(degrees)] = chosen
    return (c, [residuals, rank, singular, _cutoff(x, rcond)]) if full else c


@override(np.polyfit)
def polyfit(x, y, deg, rcond=None, full=False, w=None, cov=False):
    x, y = _checked_data(x, y, operand(deg))
    terms = np.vander(x, int(deg) + 1)
    if w is not None:
        w = np.asarray(w) + 0.0
        if np.ndim(w) != 1:
            raise TypeError("expected a 1-d array for weights")
        if len(w) != len(y):
            raise TypeError("expected w and y to have the same length")
        terms, y = (terms * w[:, None]).astype(terms.dtype), (y.T * w).T.astype(y.dtype)
    c, residuals, rank, singular, scaled, scales = _solved(terms, y, _cutoff(x, rcond), False)
    if full:
        return c, residuals, rank, singular, _cutoff(x, rcond)
    if not cov:
        return c
    covariance = np.linalg.inv(scaled.T @ scaled) / np.outer(scales, scales)
    if cov != "unscaled" and len(x) <= len(c):
        raise ValueError("the number of data points must exceed order to scale the covariance matrix")
    variance = 1 if cov == "unscaled" else residuals / (len(x) - len(c))
    return c, (covariance if y.ndim == 1 else covariance[:, :, None]) * variance


@override(chebyshev.chebinterpolate)
def interpolate(func, deg, args=()):
    if p.index(deg) < 0:
        raise ValueError("expected deg >= 0")
    points = chebyshev.chebpts1(deg + 1)
    c = np.dot(vandermonde("cheb", points, deg).T, func(points, *args))
    c[0] /= deg + 1
    c[1:] /= 0.5 * (deg + 1)
    return c
