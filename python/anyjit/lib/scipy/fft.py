"""`scipy.fft`, on the transforms of `np.fft`. `workers` and `overwrite_x` change no result."""

import numpy as np
from scipy import fft

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, as_shape, axes_of, kind, replaced, with_axis
from anyjit.lib.scipy.arguments import floats
from anyjit.lib.table import override


def _inexact(x):
    x = np.asarray(x)
    return x if kind(x) in "fc" else x.astype(FLOAT64)


def _axes(x, s, axes):
    axes = as_shape(axes) if axes is not None else tuple(range(-(x.ndim if s is None else len(s)), 0))
    for at, axis in enumerate(axes):
        if not -x.ndim <= axis < x.ndim:
            raise ValueError("axes exceeds dimensionality of input")
        for other in axes[:at]:
            if (other - axis) % x.ndim == 0:
                raise ValueError("all axes must be unique")
    if s is not None and len(s) != len(axes):
        raise ValueError("when given, axes and shape arguments have to be of the same length")
    return axes


def _of_real(x, s, axes, norm, is_inverse):
    """The whole transform of real numbers, from the half that `rfftn` gives and its mirror image."""
    if is_inverse and norm in (None, "backward", "forward"):
        half = np.fft.rfftn(x, s, axes, "backward" if norm == "forward" else "forward")
    else:
        half = np.fft.rfftn(x, s, axes, norm)

    def over(last):
        n = x.shape[last] if s is None or s[-1] == -1 else p.index(s[-1])
        result, count = p.alloc(replaced(half.shape, last, n), half.dtype), half.shape[last]
        is_mirrored = [max([axis % x.ndim == each for axis in axes]) for each in axes_of(x.ndim)]

        def image(index):
            at = [p.select(m & (k > 0), size - k, k) for m, k, size in zip(is_mirrored, index, half.shape)]
            value = p.read(half, replaced(tuple(at), last, n - count - index[last]))
            return value if is_inverse else np.conjugate(value)

        before = (slice(None),) * last
        result[before + (slice(count),)] = np.conjugate(half) if is_inverse else half
        p.assign(result[before + (slice(count, None),)], image)
        return result

    return with_axis(axes[-1], x.ndim, over)


def _define_fourier(name):
    single, general = getattr(np.fft, name), getattr(np.fft, f"{name}n")
    is_whole = name in ("fft", "ifft")

    @override(getattr(fft, name))
    def along_one_axis(x, n=None, axis=-1, norm=None, overwrite_x=False, workers=None):
        x = _inexact(x)
        if is_whole and kind(x) == "f" and n != -1:
            return _of_real(x, None if n is None else (n,), (axis,), norm, name == "ifft")
        return single(x, n, axis, norm)

    @override(getattr(fft, f"{name}n"))
    def along_axes(x, s=None, axes=None, norm=None, overwrite_x=False, workers=None):
        x = _inexact(x)
        axes = _axes(x, s, axes)
        if is_whole and kind(x) == "f" and len(axes) > 0:
            return _of_real(x, s, axes, norm, name == "ifft")
        return general(x, s, axes, norm)

    @override(getattr(fft, f"{name}2"))
    def along_two_axes(x, s=None, axes=(-2, -1), norm=None, overwrite_x=False, workers=None):
        return along_axes(x, s, axes, norm)


for _name in ("fft", "ifft", "rfft", "irfft"):
    _define_fourier(_name)


@override(fft.fftfreq)
def fftfreq(n, d=1.0):
    return np.fft.fftfreq(n, d)


@override(fft.rfftfreq)
def rfftfreq(n, d=1.0):
    return np.fft.rfftfreq(n, d)


@override(fft.fftshift)
def fftshift(x, axes=None):
    return np.fft.fftshift(x, axes)


@override(fft.ifftshift)
def ifftshift(x, axes=None):
    return np.fft.ifftshift(x, axes)


def _turns(count, start, step):
    """`exp(1j * (start + k * step))`, as products of two short tables, which saves most of the sines."""
    fine = np.exp(1j * (start + step * np.arange(min(count, 256))))
    coarse = np.exp(256j * step * np.arange((count >> 8) + 1))
    fine, coarse = np.ascontiguousarray(fine), np.ascontiguousarray(coarse)
    turns = p.alloc((count,), fine.dtype)
    p.assign(turns, lambda at: p.read(coarse, (at[0] >> 8,)) * p.read(fine, (at[0] & 255,)))
    return turns


def _cosine_2(x, scale):
    """Makhoul's method: a real transform of the even samples and then the odd ones, backwards."""
    n, lines = x.shape[-1], p.alloc(x.shape, FLOAT64)
    evens, half = (n + 1) // 2, n // 2 + 1
    lines[..., :evens], lines[..., evens:] = x[..., ::2], x[..., 1::2][..., ::-1]
    spectrum, turns = np.fft.rfft(lines), _turns(half, 0.0, -np.pi / (2 * n)) * (2 * scale)
    lines[..., :half] = spectrum.real * turns.real - spectrum.imag * turns.imag
    z, w = spectrum[..., 1:evens][..., ::-1], turns[1:evens][::-1]
    lines[..., half:] = -(z.real * w.imag + z.imag * w.real)
    return lines


def _cosine_3(x, scale):
    n, lines = x.shape[-1], p.alloc(x.shape, FLOAT64)
    evens, turns = (n + 1) // 2, _turns(n // 2 + 1, 0.0, np.pi / (2 * n)) * scale

    def element(at):
        k, image = at[-1], p.read(x, at[:-1] + (min(n - at[-1], n - 1),))
        return p.make_complex(p.read(x, at), p.select(k == 0, 0, -image)) * p.read(turns, (k,))

    mixed = np.fft.irfft(p.generate(x.shape[:-1] + turns.shape, element), n, -1, "forward")
    lines[..., ::2], lines[..., 1::2] = mixed[..., :evens], mixed[..., evens:][..., ::-1]
    return lines


def _cosine(x, type, scale):
    n = x.shape[-1]
    if type == 1:
        if n < 2:
            raise RuntimeError("zero-length FFT requested")
        return np.fft.rfft(np.concatenate((x, x[..., -2:0:-1]), -1)).real * scale
    if type == 4:
        spectrum = np.fft.fft(x * _turns(n, 0.0, -np.pi / (2 * n)), 2 * n)[..., :n]
        return (spectrum * _turns(n, -np.pi / (4 * n), -np.pi / (2 * n))).real * (2 * scale)
    return _cosine_2(x, scale) if type == 2 else _cosine_3(x, scale)


def _sine(x, type, scale):
    n = x.shape[-1]
    if type == 1:
        zero = np.zeros(x.shape[:-1] + (1,))
        return np.fft.rfft(np.concatenate((zero, x, zero, -x[..., ::-1]), -1)).imag[..., 1 : n + 1] * -scale
    signs = p.generate((n,), lambda at: np.float64(1 - 2 * (at[0] & 1)))
    if type == 2:
        return _cosine(x * signs, type, scale)[..., ::-1]
    return _cosine(x[..., ::-1], type, scale) * signs


def _resized(lines, length):
    result, count = np.zeros(lines.shape[:-1] + (length,)), min(length, lines.shape[-1])
    result[..., :count] = lines[..., :count]
    return result


def _real_transform(x, type, n, axis, norm, is_sine, is_inverse):
    x, type = floats(x), p.known(type)
    if not 1 <= type <= 4:
        raise ValueError("invalid DCT type")
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'Invalid norm value {norm}, should be "backward", "ortho" or "forward"')
    if not -x.ndim <= axis < x.ndim:
        raise IndexError("tuple index out of range")
    type = 5 - type if is_inverse and type in (2, 3) else type

    def over(axis):
        lines, length = np.swapaxes(x, axis, -1), x.shape[axis] if n is None else p.index(n)
        if length < 1:
            raise ValueError(f"invalid number of data points ({length}) specified")
        period = np.float64(2 * (length if type > 1 else length + 1 if is_sine else length - 1))
        is_scaled = (norm == "forward") != is_inverse
        scale = 1 / np.sqrt(period) if norm == "ortho" else 1 / period if is_scaled else np.float64(1)

        # An orthogonal transform weighs the samples about which the input or the output is mirrored.
        is_weighted = norm == "ortho" and (type in (2, 3) or (type == 1 and not is_sine))
        ends = (0, -1) if type == 1 else (-1,) if is_sine else (0,)
        if n is not None or (is_weighted and type != 2):
            lines = _resized(lines, length)
            for end in ends:
                lines[..., end] *= 2**0.5 if is_weighted and type != 2 else 1.0
        else:
            lines = np.asarray(lines, FLOAT64)
        result = _sine(lines, type, scale) if is_sine else _cosine(lines, type, scale)
        if is_weighted and type != 3:
            for end in ends:
                result[..., end] *= 0.5**0.5
        return np.ascontiguousarray(np.swapaxes(result, axis, -1), x.dtype)

    return with_axis(axis, x.ndim, over)


def _define_real(name, is_sine, is_inverse):
    @override(getattr(fft, name))
    def along_one_axis(x, type=2, n=None, axis=-1, norm=None, overwrite_x=False, workers=None):
        return _real_transform(x, type, n, axis, norm, is_sine, is_inverse)

    @override(getattr(fft, f"{name}n"))
    def along_axes(x, type=2, s=None, axes=None, norm=None, overwrite_x=False, workers=None):
        x = floats(x)
        axes = _axes(x, s, axes)
        for at in axes_of(len(axes)):
            n = None if s is None else x.shape[axes[at]] if s[at] == -1 else s[at]
            x = _real_transform(x, type, n, axes[at], norm, is_sine, is_inverse)
        return x


for _name in ("dct", "idct", "dst", "idst"):
    _define_real(_name, _name.endswith("st"), _name.startswith("i"))
