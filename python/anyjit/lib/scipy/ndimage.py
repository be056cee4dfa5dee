"""The filters of `scipy.ndimage`. As in SciPy, each pass sums in float64 and stores in the output's dtype."""

import numpy as np
from scipy import ndimage

from anyjit.lib import primitives as p
from anyjit.lib.operands import (
    FLOAT64,
    INT64,
    anywhere,
    axes_of,
    is_array,
    is_number,
    replaced,
    with_axis,
)
from anyjit.lib.scipy.arguments import real_array
from anyjit.lib.scipy.borders import check_mode, correlated, extended
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_EPSILON = 2.220446049250313e-16


def output_type(a, output):
    dtype = a.dtype if output is None else output.dtype if is_array(output) else p.as_dtype(output)
    if dtype.kind not in "iuf":
        p.refuse(f"in compiled code this filter does not give {dtype}", "convert with astype")
    return dtype


def delivered(result, output):
    if not is_array(output):
        return result
    if output.shape != result.shape:
        raise RuntimeError("output shape not correct")
    output[...] = result
    return output


def _check_apart(a, output):
    if is_array(output) and np.may_share_memory(a, output):
        raise ValueError("the output overlaps the input, which SciPy would overwrite while it still reads it")


def narrowed(x, dtype):
    return p.cast(x if dtype.kind == "f" else p.cast(x, INT64), dtype)


def for_each_axis(value, ndim):
    if value is None or is_number(value) or isinstance(value, str):
        return (value,) * ndim
    if len(value) != ndim:
        raise RuntimeError("sequence argument must have length equal to input rank")
    return tuple([value[axis] for axis in axes_of(ndim)])


def _widths(size, origin):
    before = size // 2 + origin
    if not 0 <= before < size:
        raise ValueError("invalid origin")
    return before, size - 1 - before


def lines(a, axis, size, origin, mode, cval):
    return extended(a, replaced((None,) * a.ndim, axis, _widths(size, origin)), mode, cval, FLOAT64)


def _correlate_axis(a, weights, axis, dtype, mode, cval, origin, symmetry):
    """A `symmetry` of 1 or -1 says that the weights are even or odd, which halves the products."""
    size = len(weights)
    padded = lines(a, axis, size, origin, mode, cval)

    def element(index):
        def sample(tap):
            return p.read(padded, replaced(index, axis, index[axis] + tap))

        first = size >> 1 if symmetry else size - 1
        total = sample(first) * p.read(weights, (first,))
        for tap in range(first):
            pair = sample(tap) + symmetry * sample(size - 1 - tap) if symmetry else sample(tap)
            total += pair * p.read(weights, (tap,))
        return narrowed(total, dtype)

    return p.generate(a.shape, element)


@override(ndimage.correlate1d)
def correlate1d(input, weights, axis=-1, output=None, mode="reflect", cval=0.0, origin=0):
    a, weights = real_array(input), real_array(weights).astype(FLOAT64)
    if weights.ndim != 1 or len(weights) < 1:
        raise RuntimeError("no filter weights given")
    dtype, half, symmetry = output_type(a, output), len(weights) // 2, 0
    if len(weights) % 2 and not anywhere(abs(weights[:half] - weights[:half:-1]) > _EPSILON):
        symmetry = 1
    elif len(weights) % 2 and not anywhere(abs(weights[:half] + weights[:half:-1]) > _EPSILON):
        symmetry = -1
    how = dtype, mode, cval, origin, symmetry
    return delivered(with_axis(axis, a.ndim, lambda axis: _correlate_axis(a, weights, axis, *how)), output)


@override(ndimage.convolve1d)
def convolve1d(input, weights, axis=-1, output=None, mode="reflect", cval=0.0, origin=0):
    weights = np.asarray(weights)
    return correlate1d(input, weights[::-1], axis, output, mode, cval, len(weights) % 2 - 1 - origin)


def _gaussian(sigma, order, truncate, radius):
    radius = int(truncate * float(sigma) + 0.5) if radius is None else p.index(radius)
    if radius < 0 or order < 0:
        raise ValueError("the radius and the order must not be negative")
    x = np.arange(-radius, radius + 1.0)
    bell = np.exp(-0.5 / (sigma * sigma) * x**2)
    # A derivative is the bell times a Hermite polynomial. It is reversed, for a correlation.
    previous, factor = np.zeros(len(x)), np.ones(len(x))
    for k in range(order):
        previous, factor = factor, (x * factor - k * previous) / (sigma * sigma)
    return factor * (bell / bell.sum())


def _blur_axis(a, sigma, axis, order, dtype, mode, cval, truncate, radius):
    if dtype.kind != "f":
        p.refuse(
            "SciPy truncates a Gaussian filter of integers, so its last digit would differ in compiled code",
            "convert the input with astype(float), or pass output=float",
        )
    weights = _gaussian(sigma, order, truncate, radius)
    return _correlate_axis(a, weights, axis, dtype, mode, cval, 0, 1 - 2 * (order & 1))


@override(ndimage.gaussian_filter1d)
def gaussian_filter1d(
    input, sigma, axis=-1, order=0, output=None, mode="reflect", cval=0.0, truncate=4.0, *, radius=None
):
    a = real_array(input)
    how = order, output_type(a, output), mode, cval, truncate, radius
    return delivered(with_axis(axis, a.ndim, lambda axis: _blur_axis(a, sigma, axis, *how)), output)


@override(ndimage.gaussian_filter)
def gaussian_filter(
    input, sigma, order=0, output=None, mode="reflect", cval=0.0, truncate=4.0, *, radius=None
):
    a = real_array(input)
    dtype = output_type(a, output)
    sigmas, orders, modes, radii = [for_each_axis(each, a.ndim) for each in (sigma, order, mode, radius)]
    for axis in axes_of(a.ndim):
        if sigmas[axis] > 1e-15:
            a = _blur_axis(
                a, sigmas[axis], axis, orders[axis], dtype, modes[axis], cval, truncate, radii[axis]
            )
        else:
            a = a.astype(dtype, "C")
    return delivered(a, output)


def _derivatives(input, sigma, order, mode, cval, truncate):
    a = real_array(input)
    orders = [replaced((0,) * a.ndim, axis, order) for axis in axes_of(a.ndim)]
    return [gaussian_filter(a, sigma, each, None, mode, cval, truncate) for each in orders]


@override(ndimage.gaussian_laplace)
def gaussian_laplace(input, sigma, *, mode="reflect", cval=0.0, truncate=4.0):
    check_mode(mode)
    return sum(_derivatives(input, sigma, 2, mode, cval, truncate))


@override(ndimage.gaussian_gradient_magnitude)
def gaussian_gradient_magnitude(input, sigma, *, mode="reflect", cval=0.0, truncate=4.0):
    check_mode(mode)
    return np.sqrt(sum([each * each for each in _derivatives(input, sigma, 1, mode, cval, truncate)]))


def _average_axis(a, size, axis, dtype, mode, cval, origin):
    """A running sum, as in SciPy, where a NaN reaches the rest of its line."""
    if size < 1:
        raise RuntimeError("incorrect filter size")
    padded, result = lines(a, axis, size, origin, mode, cval), p.alloc(a.shape, dtype)

    def line(index):
        def place(at):
            return index[:axis] + (at,) + index[axis:]

        total = np.float64(0)
        for at in range(size):
            total += p.read(padded, place(at))
        p.write(result, place(0), narrowed(total / size, dtype))
        for at in range(1, a.shape[axis]):
            total += p.read(padded, place(at + size - 1)) - p.read(padded, place(at - 1))
            p.write(result, place(at), narrowed(total / size, dtype))

    if a.size > 0:
        p.each(a.shape[:axis] + a.shape[axis + 1 :], line)
    return result


@override(ndimage.uniform_filter1d)
def uniform_filter1d(input, size, axis=-1, output=None, mode="reflect", cval=0.0, origin=0):
    a = real_array(input)
    how = output_type(a, output), mode, cval, origin
    return delivered(with_axis(axis, a.ndim, lambda axis: _average_axis(a, size, axis, *how)), output)


@override(ndimage.uniform_filter)
def uniform_filter(input, size=3, output=None, mode="reflect", cval=0.0, origin=0):
    a = real_array(input)
    dtype = output_type(a, output)
    sizes, modes, origins = [for_each_axis(each, a.ndim) for each in (size, mode, origin)]
    for axis in axes_of(a.ndim):
        if sizes[axis] > 1:
            a = _average_axis(a, sizes[axis], axis, dtype, modes[axis], cval, origins[axis])
        else:
            a = a.astype(dtype, "C")
    return delivered(a, output)


def _three_points(a, axis, dtype, mode, cval, combine):
    padded = lines(a, axis, 3, 0, mode, cval)

    def element(index):
        samples = [p.read(padded, replaced(index, axis, index[axis] + tap)) for tap in (0, 1, 2)]
        return narrowed(combine(*samples), dtype)

    return p.generate(a.shape, element)


@override(ndimage.laplace)
def laplace(input, output=None, mode="reflect", cval=0.0):
    a = real_array(input)
    dtype, modes = output_type(a, output), for_each_axis(mode, a.ndim)
    _check_apart(a, output)
    terms = [
        _three_points(a, axis, dtype, modes[axis], cval, lambda left, own, right: own * -2 + (left + right))
        for axis in axes_of(a.ndim)
    ]
    return delivered(sum(terms[1:], terms[0]), output)


def _define_gradient(function, centre):
    @override(function)
    def gradient(input, axis=-1, output=None, mode="reflect", cval=0.0):
        a = real_array(input)
        dtype, modes = output_type(a, output), for_each_axis(mode, a.ndim)

        def over(axis):
            result = _three_points(a, axis, dtype, modes[axis], cval, lambda x, y, z: y * 0 + (z - x))
            for other in axes_of(axis) + axes_of(a.ndim)[axis + 1 :]:
                result = _three_points(
                    result, other, dtype, modes[other], cval, lambda x, y, z: y * centre + (x + z)
                )
            return result

        return delivered(with_axis(axis, a.ndim, over), output)


_define_gradient(ndimage.sobel, 2)
_define_gradient(ndimage.prewitt, 1)


def windows(a, shape, origin, mode, cval, dtype):
    if len(shape) != a.ndim or min(shape) < 1:
        raise RuntimeError("filter weights array has incorrect shape.")
    widths = tuple([_widths(size, each) for size, each in zip(shape, for_each_axis(origin, a.ndim))])
    return extended(a, widths, mode, cval, dtype)


@override(ndimage.correlate)
def correlate(input, weights, output=None, mode="reflect", cval=0.0, origin=0):
    a, weights = real_array(input), real_array(weights).astype(FLOAT64)
    dtype, padded = output_type(a, output), windows(a, weights.shape, origin, mode, cval, FLOAT64)
    _check_apart(a, output)
    sums = correlated(padded, weights, abs(weights) > _EPSILON, a.shape)
    return delivered(p.generate(a.shape, lambda at: narrowed(p.read(sums, at), dtype)), output)


@override(ndimage.convolve)
def convolve(input, weights, output=None, mode="reflect", cval=0.0, origin=0):
    weights = np.asarray(weights)
    origins = tuple([n % 2 - 1 - each for n, each in zip(weights.shape, for_each_axis(origin, weights.ndim))])
    return correlate(input, np.flip(weights), output, mode, cval, origins)
