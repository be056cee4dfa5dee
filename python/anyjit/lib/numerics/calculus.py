"""Derivatives and integrals of sampled data."""

import numpy as np

from anyjit.lib.arrays.shaping import on_axis, sliced
from anyjit.lib.numpy_versions import GRADIENT_SUBTRACTS_INTEGERS
from anyjit.lib.operands import (
    FLOAT64,
    UINT64,
    as_shape,
    axes_of,
    everywhere,
    is_number,
    kind,
    normal_axis,
    operand,
    with_axis,
)
from anyjit.lib.table import override


def _inexact(a):
    return a.astype(FLOAT64) if kind(a) in "iu" else a


def _steps_between(coordinates):
    if not GRADIENT_SUBTRACTS_INTEGERS or kind(coordinates) not in "iu":
        return np.diff(_inexact(coordinates))
    # The distance between any two integers of one dtype fits in a uint64.
    before, after = coordinates[:-1].astype(UINT64), coordinates[1:].astype(UINT64)
    falls = coordinates[1:] < coordinates[:-1]
    return np.where(falls, -(before - after).astype(FLOAT64), (after - before).astype(FLOAT64))


def _even_slopes(out, f, step, edge_order):
    """Fills `out` with the derivative of `f`. `out(start, stop)` and `f(start, stop)` are slices of each."""
    out(1, -1)[...] = (f(2, None) - f(0, -2)) / (2.0 * step)
    if edge_order == 1:
        out(0, 1)[...] = (f(1, 2) - f(0, 1)) / step
        out(-1, None)[...] = (f(-1, None) - f(-2, -1)) / step
    else:
        out(0, 1)[...] = -1.5 / step * f(0, 1) + 2.0 / step * f(1, 2) + -0.5 / step * f(2, 3)
        out(-1, None)[...] = 0.5 / step * f(-3, -2) + -2.0 / step * f(-2, -1) + 1.5 / step * f(-1, None)


def _uneven_slopes(out, f, steps, edge_order):
    """The same, through a parabola on each three points. `steps(start, stop)` is a slice too."""
    h, k = steps(0, -1), steps(1, None)
    a, b, c = -k / (h * (h + k)), (k - h) / (h * k), h / (k * (h + k))
    out(1, -1)[...] = a * f(0, -2) + b * f(1, -1) + c * f(2, None)
    if edge_order == 1:
        out(0, 1)[...] = (f(1, 2) - f(0, 1)) / steps(0, 1)
        out(-1, None)[...] = (f(-1, None) - f(-2, -1)) / steps(-1, None)
    else:
        h, k = steps(0, 1), steps(1, 2)
        a, b, c = -(2.0 * h + k) / (h * (h + k)), (h + k) / (h * k), -h / (k * (h + k))
        out(0, 1)[...] = a * f(0, 1) + b * f(1, 2) + c * f(2, 3)
        h, k = steps(-2, -1), steps(-1, None)
        a, b, c = k / (h * (h + k)), -(k + h) / (h * k), (2.0 * k + h) / (k * (h + k))
        out(-1, None)[...] = a * f(-3, -2) + b * f(-2, -1) + c * f(-1, None)


def _slicer(a, axis):
    return lambda start, stop: sliced(a, axis, slice(start, stop))


def _derivative(f, axis, spacing, edge_order):
    if not is_number(spacing):
        if spacing.ndim != 1:
            raise ValueError("distances must be either scalars or 1d")
        if len(spacing) != f.shape[axis]:
            raise ValueError("when 1d, distances must match the length of the corresponding dimension")
    if f.shape[axis] < edge_order + 1:
        raise ValueError(
            "Shape of array too small to calculate a numerical gradient, "
            "at least (edge_order + 1) elements are required."
        )
    result = np.empty_like(f)
    out, values = _slicer(result, axis), _slicer(f, axis)
    if is_number(spacing):
        _even_slopes(out, values, spacing, edge_order)
        return result
    steps = _steps_between(spacing)
    if everywhere(steps == steps[0]):
        _even_slopes(out, values, steps[0], edge_order)
    else:
        _uneven_slopes(out, values, _slicer(on_axis(steps, axis, f.ndim), axis), edge_order)
    return result


@override(np.gradient)
def gradient(f, *varargs, axis=None, edge_order=1):
    f = _inexact(np.asarray(f))
    axes = axes_of(f.ndim) if axis is None else [normal_axis(each, f.ndim) for each in as_shape(axis)]
    for at, each in enumerate(axes):
        if each in axes[:at]:
            raise ValueError("repeated axis")
    spacings = [operand(spacing) for spacing in varargs] if varargs else [1.0]
    if len(spacings) == 1 and is_number(spacings[0]):
        spacings = spacings * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")

    def along(each, spacing):
        return with_axis(each, f.ndim, lambda at: _derivative(f, at, spacing, edge_order))

    slopes = tuple([along(each, spacing) for each, spacing in zip(axes, spacings)])
    return slopes[0] if len(slopes) == 1 else slopes


@override(np.trapezoid)
def trapezoid(y, x=None, dx=1.0, axis=-1):
    y = np.asarray(y)

    def along(at):
        if x is None:
            widths = dx
        else:
            widths = on_axis(np.diff(x), at, y.ndim) if np.ndim(x) == 1 else np.diff(x, axis=axis)
        return (widths * (sliced(y, at, slice(1, None)) + sliced(y, at, slice(-1))) / 2.0).sum(axis)

    return with_axis(axis, y.ndim, along)
