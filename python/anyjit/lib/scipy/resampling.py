"""`map_coordinates`, `shift` and `zoom` of `scipy.ndimage`, for splines of order 0, 1 and 3."""

import numpy as np
from scipy import ndimage

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, axes_of, highest, lowest, new_shape
from anyjit.lib.scipy.arguments import real_array, require_default
from anyjit.lib.scipy.borders import check_mode, extended, source
from anyjit.lib.scipy.ndimage import delivered, for_each_axis, output_type
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_POLE = 3**0.5 - 2
# After this many samples the pole's powers are below the rounding of float64.
_MEMORY = 40
# SciPy's margin, for the modes in which its prefilter has no exact boundary.
_MARGIN = 12


def _prefilter(c, axis, mode):
    """Turns the samples along an axis into the coefficients of a cubic spline, in place."""
    n = c.shape[axis]

    def line(index):
        def place(at):
            return index[:axis] + (at,) + index[axis:]

        def outside(start, step):
            total = np.float64(0)
            for k in range(_MEMORY, -1, -1):
                total = total * _POLE + p.read(c, place(source(start + k * step, n, mode)))
            return total

        # The filter is the sum of a causal and an anticausal part, which share the sample itself.
        value, last = outside(-1, -1), outside(n, 1)
        if mode in ("reflect", "grid-mirror") and n < _MEMORY:
            # SciPy's sum reads the first sample after overwriting it, which shows in a short line.
            far, partial = _POLE**n, np.float64(0)
            for at in range(n - 1):
                partial += _POLE**at * (p.read(c, place(at)) + far * p.read(c, place(n - 1 - at)))
            value = (partial + _POLE ** (n - 1) * (p.read(c, place(n - 1)) + far * partial)) / (1 - far * far)
        for at in range(n):
            value = p.read(c, place(at)) + _POLE * value
            p.write(c, place(at), value)
        last = value if mode in ("reflect", "grid-mirror") else last
        value = (value + _POLE * last) * (_POLE / (_POLE * _POLE - 1))
        p.write(c, place(n - 1), 6 * value)
        for at in range(n - 2, -1, -1):
            value = _POLE * (value - p.read(c, place(at)))
            p.write(c, place(at), 6 * value)

    if n > 1:
        p.each(c.shape[:axis] + c.shape[axis + 1 :], line)


def _reflected(x, n, mode):
    """SciPy reflects a coordinate before it rounds it, which decides the ties."""
    if mode == "mirror":
        x = np.fmod(x, 2 * n - 2)
        return (x + (2 * n - 2) if x <= 1 - n else -x) if x < 0 else 2 * n - 2 - x if x >= n else x
    x = x if x == -2 * n else np.fmod(x, 2 * n)
    return (x + 2 * n if x < -n else -x - 1) if x < 0 else 2 * n - 1 - x if x >= n else x


def _taps(x, n, order, mode):
    """The positions that a coordinate reads along an axis, each with its weight."""
    x = p.select(abs(x) < 2.0**52, x, 0)
    if mode in ("mirror", "reflect", "grid-mirror") and n > 1 and not 0 <= x <= n - 1:
        x = _reflected(x, n, mode)
    start = np.floor(x + 0.5 if order == 0 else x)
    t, u, first = x - start, 1 - (x - start), p.index(p.cast(start, INT64)) - order // 2
    if order == 3:
        weights = u * u * u / 6, (t * t * (t - 2) * 3 + 4) / 6, (u * u * (u - 2) * 3 + 4) / 6, t * t * t / 6
    else:
        weights = (u, 1 - u) if order == 1 else (1.0,)
    beyond = "mirror" if mode == "constant" else mode
    return tuple([(source(first + k, n, beyond), weight) for k, weight in enumerate(weights)])


def _weighted(c, taps, cval, total, index=(), weights=()):
    if len(index) < c.ndim:
        for at, weight in taps[len(index)]:
            total = _weighted(c, taps, cval, total, index + (at,), weights + (weight,))
        return total
    value = np.float64(cval) if min(index) < 0 else p.cast(p.read(c, index), FLOAT64)
    for weight in weights:
        value *= weight
    return total + value


def _resampled(a, shape, coordinate, output, order, mode, cval, prefilter):
    order, dtype = p.known(order), output_type(a, output)
    require_default("order", order in (0, 1, 3))
    require_default("mode", mode != "wrap")
    check_mode(mode)
    if order == 3 and dtype.kind != "f":
        p.refuse("a cubic spline of integers may round otherwise in compiled code", "pass output=float")
    if a.size == 0 and min(shape) > 0:
        raise ValueError("in compiled code an empty array cannot be resampled")
    margin = _MARGIN if order == 3 and prefilter and mode in ("nearest", "grid-constant") else 0
    c = a
    if order == 3 and prefilter:
        c = extended(a, ((margin, margin),) * a.ndim, mode, cval, FLOAT64)
        for axis in axes_of(a.ndim):
            _prefilter(c, axis, "mirror" if "constant" in mode else "reflect" if mode == "nearest" else mode)

    def element(index):
        xs = tuple([p.cast(coordinate(index, axis), FLOAT64) + margin for axis in axes_of(a.ndim)])
        taps = tuple([_taps(x, n, order, mode) for x, n in zip(xs, c.shape)])
        value = _weighted(c, taps, cval, np.float64(0))
        for x, n in zip(xs, c.shape):
            if mode == "constant":
                value = p.select((x >= 0) & (x <= n - 1), value, cval)
            elif not abs(x) < 2.0**52:
                raise ValueError("in compiled code this mode needs finite coordinates")
        if dtype.kind != "f":
            value = min(max(np.trunc(value + np.copysign(0.5, value)), lowest(dtype)), highest(dtype))
        return p.cast(value, dtype)

    return delivered(p.generate(shape, element), output)


@override(ndimage.map_coordinates)
def map_coordinates(input, coordinates, output=None, order=3, mode="constant", cval=0.0, prefilter=True):
    a, coordinates = real_array(input), real_array(coordinates)
    if a.ndim < 1 or coordinates.ndim < 2:
        raise RuntimeError("input and output rank must be > 0")
    if len(coordinates) != a.ndim:
        raise RuntimeError("invalid shape for coordinate array")
    how = output, order, mode, cval, prefilter
    return _resampled(a, coordinates.shape[1:], lambda at, axis: p.read(coordinates, (axis,) + at), *how)


@override(ndimage.shift)
def shift(input, shift, output=None, order=3, mode="constant", cval=0.0, prefilter=True):
    a = real_array(input)
    shifts = for_each_axis(shift, a.ndim)
    return _resampled(
        a, a.shape, lambda at, axis: at[axis] - shifts[axis], output, order, mode, cval, prefilter
    )


@override(ndimage.zoom)
def zoom(input, zoom, output=None, order=3, mode="constant", cval=0.0, prefilter=True):
    a = real_array(input)
    factors = for_each_axis(zoom, a.ndim)
    shape = new_shape([round(n * factor) for n, factor in zip(a.shape, factors)])
    steps = tuple([(n - 1) / (new - 1) if new > 1 else 1.0 for n, new in zip(a.shape, shape)])
    return _resampled(a, shape, lambda at, axis: at[axis] * steps[axis], output, order, mode, cval, prefilter)
