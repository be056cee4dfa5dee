"""The filters and convolutions of `scipy.signal`."""

import numpy as np
from scipy import ndimage, signal

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, axes_of, conjugated, is_number, kind, replaced, with_axis
from anyjit.lib.scipy.arguments import checked, floats, real_array, require_default
from anyjit.lib.scipy.borders import correlated, extended
from anyjit.lib.scipy.lengths import next_fast_len
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_BOUNDARIES = {"fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap", "symm": "reflect"}
# About how many products of a direct convolution cost as much as the transforms do for each element.
_DIRECT_TAPS = 200


# Recursive filters.


def _filter_type(*arrays):
    dtype = p.result_type(*arrays)
    return dtype if dtype.kind in "fc" else FLOAT64


def _each_line(x, axis, line):
    """Calls `line(place)`, where `place(k)` is the index of a line's k-th element."""
    others = x.shape[:axis] + x.shape[axis + 1 :]
    if x.ndim == 1:
        line(lambda at: (at,))
    else:
        p.each(others, lambda index: line(lambda at: index[:axis] + (at,) + index[axis:]))


def _normalised(b, a, dtype):
    """Both polynomials with one length, over the denominator's first coefficient."""
    if a.ndim != 1 or b.ndim != 1 or a.size == 0 or b.size == 0:
        raise ValueError("the coefficients must be 1-d arrays that are not empty")
    if a[0] == 0:
        raise ValueError("the first coefficient of the denominator is zero")
    both = np.zeros((2, max(len(a), len(b))), dtype)
    both[0, : len(b)], both[1, : len(a)] = b, a
    both /= both[1, 0]
    return both[0], both[1]


@override(signal.lfilter)
def lfilter(b, a, x, axis=-1, zi=None):
    """The transposed direct form II."""
    b, a, x = np.atleast_1d(b), np.atleast_1d(a), np.asarray(x)
    dtype = _filter_type(b, a, x) if zi is None else _filter_type(b, a, x, np.asarray(zi))
    is_finite = len(a) == 1
    if kind(p.result_type(b, a, x)) not in "fc" and zi is None and not is_finite:
        raise NotImplementedError("a recursive filter of integers is not supported")
    b, a = _normalised(b, a, dtype)
    order = len(b) - 1

    def over(axis):
        if zi is None and is_finite and x.size > 0:
            widths = replaced((None,) * x.ndim, axis, (order, 0))
            taps = b[::-1].reshape(replaced((1,) * x.ndim, axis, order + 1))
            return correlated(
                extended(x, widths, "constant", 0, dtype), taps, np.ones(taps.shape, np.bool_), x.shape
            )
        y, state = p.alloc(x.shape, dtype), np.zeros(replaced(x.shape, axis, order), dtype)
        if zi is not None:
            if np.ndim(zi) != x.ndim or np.shape(zi)[axis] != order:
                raise ValueError("Unexpected shape for zi")
            state[...] = zi

        def line(place):
            # The first delay stays in a register, since each output waits for it.
            head = p.read(state, place(0)) if order else p.cast(0, dtype)
            for at in range(x.shape[axis]):
                given = p.cast(p.read(x, place(at)), dtype)
                made = head + p.read(b, (0,)) * given
                p.write(y, place(at), made)
                # With no feedback, a NaN must not outlast the filter's length.
                fed = p.select(is_finite, 0, made)

                def delay(k, later):
                    return later + given * p.read(b, (k,)) - fed * p.read(a, (k,))  # noqa: B023

                if order == 1:
                    head = delay(1, 0)
                elif order > 1:
                    head = delay(1, p.read(state, place(1)))
                    for k in range(2, order):
                        p.write(state, place(k - 1), delay(k, p.read(state, place(k))))
                    p.write(state, place(order - 1), delay(order, 0))
            if order:
                p.write(state, place(0), head)

        _each_line(x, axis, line)
        return y if zi is None else (y, state)

    return with_axis(axis, x.ndim, over)


@override(signal.lfilter_zi)
def lfilter_zi(b, a):
    b, a = floats(np.atleast_1d(b)), floats(np.atleast_1d(a))
    b, a = _normalised(b, a, p.result_type(b, a))
    if a.sum() == 0:
        raise np.linalg.LinAlgError("Singular matrix")
    return np.cumsum((b - b.sum() / a.sum() * a)[:0:-1])[::-1].copy()


def _sections(sos):
    sos = np.atleast_2d(sos)
    if sos.ndim != 2 or sos.shape[1] != 6:
        raise ValueError("sos array must be shape (n_sections, 6)")
    if not np.all(sos[:, 3] == 1):
        raise ValueError("sos[:, 3] should be all ones")
    return sos


@override(signal.sosfilt)
def sosfilt(sos, x, axis=-1, zi=None):
    sos, x = _sections(sos), np.asarray(x)
    dtype = _filter_type(sos, x) if zi is None else _filter_type(sos, x, np.asarray(zi))
    sos = sos.astype(dtype, "C")

    def over(axis):
        y, state = p.alloc(x.shape, dtype), np.zeros((len(sos),) + replaced(x.shape, axis, 2), dtype)
        if zi is not None:
            if np.shape(zi) != state.shape:
                raise ValueError("Invalid zi shape.")
            state[...] = zi

        def line(place):
            for at in range(x.shape[axis]):
                value = p.cast(p.read(x, place(at)), dtype)
                for section in range(len(sos)):
                    b0, b1, b2, a1, a2 = [p.read(sos, (section, k)) for k in (0, 1, 2, 4, 5)]
                    first, second = (section,) + place(0), (section,) + place(1)
                    made = b0 * value + p.read(state, first)
                    p.write(state, first, b1 * value - a1 * made + p.read(state, second))
                    p.write(state, second, b2 * value - a2 * made)
                    value = made
                p.write(y, place(at), value)

        _each_line(x, axis, line)
        return y if zi is None else (y, state)

    return with_axis(axis, x.ndim, over)


@override(signal.sosfilt_zi)
def sosfilt_zi(sos):
    sos = floats(_sections(sos))
    zi, gain = p.alloc((len(sos), 2), sos.dtype), p.cast(1, sos.dtype)
    for at in range(len(sos)):
        zi[at] = gain * lfilter_zi(sos[at, :3], sos[at, 3:])
        gain *= sos[at, :3].sum() / sos[at, 3:].sum()
    return zi


def _both_ways(run, x, axis, padtype, padlen, taps):
    """Filters forwards and then backwards. `run(lines, starts)` begins in the steady state of `starts`."""
    if padtype not in ("odd", "even", "constant", None):
        raise ValueError("padtype must be 'even', 'odd', 'constant', or None.")
    edge = 0 if padtype is None else 3 * taps if padlen is None else p.index(padlen)

    def over(axis):
        lines = np.swapaxes(x, axis, -1)
        n = lines.shape[-1]
        if not 0 <= edge < n:
            raise ValueError(
                f"The length of the input vector x must be greater than padlen, which is {edge}."
            )

        def sample(index):
            at = index[-1] - edge
            nearest = min(max(at, 0), n - 1)
            end, image = (
                p.read(lines, index[:-1] + (nearest,)),
                p.read(lines, index[:-1] + (2 * nearest - at,)),
            )
            return (
                end
                if at == nearest or padtype == "constant"
                else image
                if padtype == "even"
                else 2 * end - image
            )

        padded = p.generate(lines.shape[:-1] + (n + 2 * edge,), sample)
        forward = run(padded, padded[..., :1])
        backward = run(forward[..., ::-1], forward[..., -1:])
        return np.swapaxes(backward[..., ::-1][..., edge : edge + n], axis, -1)

    return with_axis(axis, x.ndim, over)


@override(signal.filtfilt)
def filtfilt(b, a, x, axis=-1, padtype="odd", padlen=None, method="pad"):
    require_default("method", method == "pad")
    zi = lfilter_zi(b, a)
    how = np.asarray(x), axis, padtype, padlen, len(zi) + 1
    return _both_ways(lambda lines, starts: lfilter(b, a, lines, -1, zi * starts)[0], *how)


@override(signal.sosfiltfilt)
def sosfiltfilt(sos, x, axis=-1, padtype="odd", padlen=None):
    sos, x = _sections(sos), np.asarray(x)
    zi = sosfilt_zi(sos).reshape((len(sos),) + (1,) * (x.ndim - 1) + (2,))
    taps = 2 * len(sos) + 1 - int(min(np.sum(sos[:, 2] == 0), np.sum(sos[:, 5] == 0)))
    return _both_ways(
        lambda lines, starts: sosfilt(sos, lines, -1, zi * starts)[0], x, axis, padtype, padlen, taps
    )


# Convolutions.


def _operands(in1, in2, mode):
    a, b = np.asarray(in1), np.asarray(in2)
    if a.ndim != b.ndim or a.ndim == 0:
        raise ValueError("in1 and in2 should have the same dimensionality")
    if mode not in ("full", "same", "valid"):
        raise ValueError("acceptable mode flags are 'valid', 'same', or 'full'")
    if kind(p.result_type(a, b)) == "b":
        p.refuse("in compiled code booleans cannot be convolved", "convert with astype")
    if mode == "valid" and not _covers(a.shape, b.shape) and not _covers(b.shape, a.shape):
        raise ValueError("For 'valid' mode, one must be at least as large as the other in every dimension")
    return a, b


def _covers(shape, other):
    return min([n - k for n, k in zip(shape, other)]) >= 0


def _part(n, k, mode):
    """The start and the length of a mode's part of the full convolution, along one axis."""
    if mode == "valid":
        return min(n, k) - 1, abs(n - k) + 1
    return (0, n + k - 1) if mode == "full" else ((k - 1) // 2, n)


def _direct(a, b, parts, boundary, value):
    if a.size == 0 or b.size == 0:
        raise ValueError("in compiled code an empty array cannot be convolved directly")
    widths = tuple(
        [(k - 1 - start, start + count - n) for n, k, (start, count) in zip(a.shape, b.shape, parts)]
    )
    padded = extended(a, widths, boundary, value, p.result_type(a, b))
    return correlated(padded, np.flip(b), np.ones(b.shape, np.bool_), tuple([count for _, count in parts]))


@override(signal.fftconvolve, signal.oaconvolve)
def fftconvolve(in1, in2, mode="full", axes=None):
    require_default("axes", axes is None)
    a, b = _operands(in1, in2, mode)
    a, b = [each if kind(each) in "fc" else each.astype(FLOAT64) for each in (a, b)]
    if a.size == 0 or b.size == 0:
        if a.ndim > 1 or p.result_type(a, b) != FLOAT64:
            raise ValueError("in compiled code an empty array cannot be convolved")
        return np.zeros((0,) * a.ndim, p.result_type(a, b))
    lengths, axes = tuple([next_fast_len(n + k - 1, True) for n, k in zip(a.shape, b.shape)]), axes_of(a.ndim)
    if kind(p.result_type(a, b)) == "c":
        full = np.fft.ifftn(np.fft.fftn(a, lengths, axes) * np.fft.fftn(b, lengths, axes), lengths, axes)
    else:
        full = np.fft.irfftn(np.fft.rfftn(a, lengths, axes) * np.fft.rfftn(b, lengths, axes), lengths, axes)
    parts = [_part(n, k, mode) for n, k in zip(a.shape, b.shape)]
    return full[tuple([slice(start, start + count) for start, count in parts])].copy()


@override(signal.convolve)
def convolve(in1, in2, mode="full", method="auto"):
    a, b = _operands(in1, in2, mode)
    if method not in ("auto", "direct", "fft"):
        raise ValueError("Acceptable method flags are 'auto', 'direct', or 'fft'.")
    dtype = p.result_type(a, b)
    if dtype.kind in "fc" and (method == "fft" or (method == "auto" and min(a.size, b.size) > _DIRECT_TAPS)):
        return np.asarray(fftconvolve(a, b, mode), dtype)
    parts = tuple([_part(n, k, mode) for n, k in zip(a.shape, b.shape)])
    if a.ndim == 1 and a.size > 0 and b.size > 0:
        return np.convolve(a, b)[parts[0][0] : parts[0][0] + parts[0][1]]
    return _direct(a, b, parts, "constant", 0) if a.size >= b.size else _direct(b, a, parts, "constant", 0)


@override(signal.correlate)
def correlate(in1, in2, mode="full", method="auto"):
    return convolve(in1, conjugated(np.flip(np.asarray(in2))), mode, method)


def _convolve_images(in1, in2, mode, boundary, value, is_correlation):
    a, b = _operands(in1, in2, mode)
    if a.ndim != 2:
        raise ValueError("the inputs must both be 2-D arrays")
    if boundary not in _BOUNDARIES:
        raise ValueError("Acceptable boundary flags are 'fill', 'circular' (or 'wrap'), and 'symm'.")
    parts = tuple([_part(n, k, mode) for n, k in zip(a.shape, b.shape)])
    if is_correlation:
        # A window of even size has its centre on the other side.
        parts = tuple([(k // 2 if mode == "same" else start, n) for k, (start, n) in zip(b.shape, parts)])
        b = conjugated(np.flip(b))
    if mode == "valid" and not _covers(a.shape, b.shape):
        return _direct(b, a, parts, "constant", 0)
    return _direct(a, b, parts, _BOUNDARIES[boundary], value)


@override(signal.convolve2d)
def convolve2d(in1, in2, mode="full", boundary="fill", fillvalue=0):
    return _convolve_images(in1, in2, mode, boundary, fillvalue, False)


@override(signal.correlate2d)
def correlate2d(in1, in2, mode="full", boundary="fill", fillvalue=0):
    return _convolve_images(in1, in2, mode, boundary, fillvalue, True)


# Others.


@override(signal.medfilt)
def medfilt(volume, kernel_size=None):
    size = 3 if kernel_size is None else kernel_size
    for each in (size,) if is_number(size) else size:
        if each % 2 != 1:
            raise ValueError("Each element of kernel_size should be odd.")
    return ndimage.median_filter(np.atleast_1d(volume), size, mode="constant")


@override(signal.detrend)
def detrend(data, axis=-1, type="linear"):
    x = floats(data)
    if type not in ("linear", "l", "constant", "c"):
        raise ValueError("Trend type must be 'linear' or 'constant'.")
    centred = x - np.mean(x, axis, keepdims=True)
    if type in ("constant", "c"):
        return centred
    checked(x, True)

    def over(axis):
        n = x.shape[axis]
        if n == 0:
            raise ValueError("cannot reshape array of size 0 into shape (0,newaxis)")
        ramp = (np.arange(n) - (n - 1) / 2).reshape(replaced((1,) * x.ndim, axis, n))
        slope = np.sum(centred * ramp, axis, keepdims=True) / max(n * (n * float(n) - 1) / 12, 0.5)
        return (centred - slope * ramp).astype(x.dtype)

    return with_axis(axis, x.ndim, over)


@override(signal.hilbert)
def hilbert(x, N=None, axis=-1):
    def over(axis):
        spectrum = np.fft.fft(floats(real_array(x)), N, axis)
        n = spectrum.shape[axis]

        def element(at):
            # A product with 0 or 1 would spread a NaN.
            own = p.read(spectrum, at)
            changed = p.select(2 * at[axis] < n, own * 2, p.cast(0, spectrum.dtype))
            return p.select((at[axis] == 0) | (2 * at[axis] == n), own, changed)

        return np.fft.ifft(p.generate(spectrum.shape, element), None, axis)

    return with_axis(axis, np.ndim(x), over)
