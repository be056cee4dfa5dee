"""The values of series, and of their bases' polynomials."""

import numpy as np
from numpy.polynomial import polynomial

from anyjit.lib import primitives as p
from anyjit.lib.operands import is_array, is_number, shape_of
from anyjit.lib.polynomial.bases import following, for_each_basis, recurrence
from anyjit.lib.polynomial.coefficients import inexact_copy
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def _summed(basis, x, count, coefficient):
    """Clenshaw's recurrence, which for powers is Horner's rule."""
    current, later = coefficient(count - 1), p.cast(0, x.dtype)
    if basis == "poly" or count == 1:
        # As in NumPy, an infinite `x` then gives NaN.
        current += x * 0
    for n in range(count - 2, -1, -1):
        if basis == "poly":
            current = coefficient(n) + current * x
        else:
            (a, b, _, d), (_, _, c, next_d) = recurrence(basis, n), recurrence(basis, n + 1)
            factor = x * a + b if basis == "lag" else x * a
            later, current = current, coefficient(n) - later * c / next_d + current * factor / d
    return current


def _against(c, x, tensor):
    """`x`, the coefficients with an axis for each of its own if they are to be crossed, and the shape."""
    x = x if is_number(x) else np.asarray(x)
    c = c[(...,) + (None,) * x.ndim] if is_array(x) and tensor else c
    return x, c, p.broadcast_shapes(c.shape[1:], shape_of(x))


@for_each_basis("{}val")
def value(basis, x, c, tensor=True):
    x, c, shape = _against(inexact_copy(c), x, tensor)
    if len(c) == 0:
        raise IndexError("index -1 is out of bounds for axis 0 with size 0")
    dtype = p.result_type(c, x)

    def element(at):
        point = p.cast(p.element(x, at), dtype)
        return _summed(basis, point, len(c), lambda n: p.cast(p.element(c[n, ...], at), dtype))

    return p.generate(shape, element) if shape else element(())


@override(polynomial.polyvalfromroots)
def value_from_roots(x, r, tensor=True):
    roots = inexact_copy(r)
    if not is_number(x) and not tensor and np.ndim(x) >= roots.ndim:
        raise ValueError("x.ndim must be < r.ndim when tensor == False")
    x, roots, _ = _against(roots, x, tensor)
    return np.prod(x - roots, 0)


def _at_points(basis, c, coordinates):
    coordinates = [np.asarray(each) for each in coordinates]
    for each in coordinates:
        if each.shape != coordinates[0].shape:
            raise ValueError(f"{'x, y, z' if len(coordinates) == 3 else 'x, y'} are incompatible")
    for at, each in enumerate(coordinates):
        c = value(basis, each, c, at == 0)
    return c


@for_each_basis("{}val2d")
def value_2d(basis, x, y, c):
    return _at_points(basis, c, (x, y))


@for_each_basis("{}val3d")
def value_3d(basis, x, y, z, c):
    return _at_points(basis, c, (x, y, z))


@for_each_basis("{}grid2d")
def grid_2d(basis, x, y, c):
    return value(basis, y, value(basis, x, c))


@for_each_basis("{}grid3d")
def grid_3d(basis, x, y, z, c):
    return value(basis, z, grid_2d(basis, x, y, c))


@for_each_basis("{}vander")
def vandermonde(basis, x, deg):
    if p.index(deg) < 0:
        raise ValueError("deg must be non-negative")
    x = np.atleast_1d(x) + 0.0
    values = p.alloc((p.index(deg) + 1, *x.shape), x.dtype)

    def fill(at):
        point = p.read(x, at)
        current, previous = point * 0 + 1, p.cast(0, x.dtype)
        for n in range(len(values)):
            p.write(values, (n, *at), current)
            previous, current = current, following(basis, n, current * point, current, previous)

    p.each(x.shape, fill)
    return np.moveaxis(values, 0, -1)


def _products_of_bases(basis, coordinates, degrees):
    count = len(coordinates)
    if len(degrees) != count:
        raise ValueError(f"Expected {count} dimensions of degrees, got {len(degrees)}")
    points = np.array(coordinates) + 0.0
    result = vandermonde(basis, points[0], degrees[0])
    for at in tuple(range(1, count)):
        pairs = result[..., None] * vandermonde(basis, points[at], degrees[at])[..., None, :]
        result = pairs.reshape((*pairs.shape[:-2], pairs.shape[-2] * pairs.shape[-1]))
    return result


@for_each_basis("{}vander2d")
def vandermonde_2d(basis, x, y, deg):
    return _products_of_bases(basis, (x, y), deg)


@for_each_basis("{}vander3d")
def vandermonde_3d(basis, x, y, z, deg):
    return _products_of_bases(basis, (x, y, z), deg)
