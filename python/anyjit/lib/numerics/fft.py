"""`np.fft`. Every transform is computed in double precision."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines
from anyjit.lib.arrays.creation import dense_copy
from anyjit.lib.arrays.ordering import allocated, generated, order_along
from anyjit.lib.numerics.fft_passes import spectra
from anyjit.lib.operands import (
    COMPLEX128,
    FLOAT64,
    as_shape,
    axes_of,
    check_not_boolean,
    delivered,
    kind,
    real_type,
    replaced,
    with_axis,
)
from anyjit.lib.scalars.complexes import scaled
from anyjit.lib.table import override
from anyjit.overlays import gpu


def _scale(norm, length, is_inverse):
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'Invalid norm value {norm}; should be "backward","ortho" or "forward".')
    if norm == "ortho":
        return 1 / np.sqrt(np.float64(length))
    return 1 / np.float64(length) if (norm == "forward") != is_inverse else np.float64(1)


def _check_axis(axis, ndim):
    if not -ndim <= axis < ndim:
        raise IndexError("tuple index out of range")


def _transformed(a, axis, length, shape, dtype, scale, is_inverse, real_side):
    result = allocated(shape, dtype, order_along(a, axes_of(a.ndim)))
    a = a if kind(a) in "fc" else dense_copy(a, FLOAT64)
    order = axes_of(axis) + axes_of(a.ndim)[axis + 1 :] + (axis,)
    arrays = p.permute(result, order), p.permute(a, order), routines.code_of(dtype), routines.code_of(a.dtype)
    routines.run(
        "transform", 1, p.may_thread(), *arrays, length, int(is_inverse), int(real_side == "input"), scale
    )
    return result


@gpu.device_override(_transformed)
def _transformed_by_passes(a, axis, length, shape, dtype, scale, is_inverse, real_side):
    given, half = a.shape[axis], (length >> 1) + 1

    def signal(index, at):
        is_mirrored = real_side == "output" and at >= half
        at = length - at if is_mirrored else at
        if at >= given:
            return p.cast(0, COMPLEX128)
        value = p.cast(p.read(a, index[:axis] + (at,) + index[axis:]), COMPLEX128)
        if real_side == "output" and (at == 0 or 2 * at == length):
            value = p.cast(value.real, COMPLEX128)
        return np.conjugate(value) if is_mirrored != is_inverse else value

    spectrum = spectra(a.shape[:axis] + a.shape[axis + 1 :], length, signal)

    def element(index):
        value = scaled(spectrum(index[:axis] + index[axis + 1 :], index[axis]), scale)
        if real_side == "output":
            return p.cast(value.real, dtype)
        return p.cast(np.conjugate(value) if is_inverse else value, dtype)

    return generated(shape, element, order_along(a, axes_of(a.ndim)))


def _transform(a, n, axis, norm, out, is_inverse, real_side=None):
    """Where the "input" or the "output" is real, the other side holds only half of the frequencies."""
    a = np.asarray(a)
    _check_axis(axis, a.ndim)
    check_not_boolean(n)
    if real_side == "input" and kind(a) == "c":
        p.refuse("this transform takes real numbers", "use np.fft.fft, or the real part")
    dtype = real_type(p.result_type(a, 1j)) if real_side == "output" else p.result_type(a, 1j)

    def over(axis):
        given = a.shape[axis]
        length = p.index(n) if n is not None else 2 * (given - 1) if real_side == "output" else given
        if length < 1:
            raise ValueError(f"Invalid number of FFT data points ({length}) specified.")
        extent = (length >> 1) + 1 if real_side == "input" else length
        shape, scale = replaced(a.shape, axis, extent), _scale(norm, length, is_inverse)
        return _transformed(a, axis, length, shape, dtype, scale, is_inverse, real_side)

    result = with_axis(axis, a.ndim, over)
    if out is not None and out.shape != result.shape:
        raise ValueError("output array has wrong shape.")
    if out is not None and kind(out) not in ("fc" if real_side == "output" else "c"):
        p.refuse(f"cannot cast the transform to {out.dtype} with the rule 'same_kind'", "leave `out` out")
    return delivered(result, out)


def _define(single, double, general, is_inverse, real_side=None):
    @override(single)
    def along_one_axis(a, n=None, axis=-1, norm=None, out=None):
        return _transform(a, n, axis, norm, out, is_inverse, real_side)

    @override(general)
    def along_axes(a, s=None, axes=None, norm=None):
        a = np.asarray(a)
        axes = as_shape(axes) if axes is not None else tuple(range(-(a.ndim if s is None else len(s)), 0))
        if s is not None and len(s) != len(axes):
            raise ValueError("Shape and axes have different lengths.")
        for axis in axes:
            if not -a.ndim <= axis < a.ndim:
                raise IndexError(f"index {axis} is out of bounds for axis 0 with size {a.ndim}")
        lengths = [None] * len(axes) if s is None else [a.shape[k] if n == -1 else n for n, k in zip(s, axes)]
        order = axes_of(len(axes))
        for at in order if real_side == "output" else order[::-1]:
            side = real_side if at == len(axes) - 1 else None
            a = _transform(a, lengths[at], axes[at], norm, None, is_inverse, side)
        return a

    @override(double)
    def along_two_axes(a, s=None, axes=(-2, -1), norm=None):
        return along_axes(a, s, axes, norm)


_define(np.fft.fft, np.fft.fft2, np.fft.fftn, False)
_define(np.fft.ifft, np.fft.ifft2, np.fft.ifftn, True)
_define(np.fft.rfft, np.fft.rfft2, np.fft.rfftn, False, "input")
_define(np.fft.irfft, np.fft.irfft2, np.fft.irfftn, True, "output")


@override(np.fft.hfft)
def hfft(a, n=None, axis=-1, norm=None):
    return _transform(a, n, axis, norm, None, False, "output")


@override(np.fft.ihfft)
def ihfft(a, n=None, axis=-1, norm=None):
    return _transform(a, n, axis, norm, None, True, "input")


@override(np.fft.fftfreq)
def fftfreq(n, d=1.0):
    check_not_boolean(n)
    spacing, n = 1.0 / (n * d), p.index(n)
    if n < 0:
        raise ValueError("negative dimensions are not allowed")
    return p.generate((n,), lambda i: p.cast(p.select(2 * i[0] < n, i[0], i[0] - n), FLOAT64) * spacing)


@override(np.fft.rfftfreq)
def rfftfreq(n, d=1.0):
    spacing = 1.0 / (n * d)
    return p.generate((max((p.index(n) >> 1) + 1, 0),), lambda i: p.cast(i[0], FLOAT64) * spacing)


def _define_shift(function, direction):
    @override(function)
    def shift(x, axes=None):
        x = np.asarray(x)
        axes = axes_of(x.ndim) if axes is None else as_shape(axes)
        for axis in axes:
            _check_axis(axis, x.ndim)
        return np.roll(x, tuple([direction * (x.shape[axis] >> 1) for axis in axes]), axes)


_define_shift(np.fft.fftshift, 1)
_define_shift(np.fft.ifftshift, -1)
