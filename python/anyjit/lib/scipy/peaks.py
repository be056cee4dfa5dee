"""Smoothing a signal by local polynomials, and finding its peaks."""

import math

import numpy as np
from scipy import ndimage, signal

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, anywhere, is_number, with_axis
from anyjit.lib.scipy.arguments import floats, real_array
from anyjit.lib.table import override


def _fits(size, degree, deriv, delta):
    """Row k has the weights that give the fitted polynomial's derivative at a window's k-th sample."""
    half = max(size // 2, 1)
    points, powers = (np.arange(size) - size // 2) / half, np.arange(degree + 1)
    factors = np.array([float(math.perm(k, deriv)) for k in range(degree + 1)]) / (half * delta) ** deriv
    slopes = factors * points[:, None] ** np.maximum(powers - deriv, 0)
    q, r = np.linalg.qr(points[:, None] ** powers)
    return slopes @ np.linalg.solve(r, q.T)


@override(signal.savgol_filter)
def savgol_filter(x, window_length, polyorder, deriv=0, delta=1.0, axis=-1, mode="interp", cval=0.0):
    x, half = floats(x), window_length // 2
    if mode not in ("mirror", "constant", "nearest", "interp", "wrap"):
        raise ValueError("mode must be 'mirror', 'constant', 'nearest' 'wrap' or 'interp'.")
    if not 0 <= polyorder < window_length:
        raise ValueError("polyorder must be less than window_length.")
    if window_length % 2 == 0:
        raise ValueError("in compiled code window_length must be odd")
    if mode == "interp" and window_length > x.shape[axis]:
        raise ValueError("If mode is 'interp', window_length must be less than or equal to the size of x.")
    fits = _fits(window_length, polyorder, deriv, float(delta))
    y = ndimage.correlate1d(x, fits[half], axis, None, "constant" if mode == "interp" else mode, cval)

    def fit_ends(axis):
        given, made = np.moveaxis(x, axis, -1), np.moveaxis(y, axis, -1)
        first, last = given[..., :window_length], given[..., -window_length:]
        if anywhere(~np.isfinite(first)) or anywhere(~np.isfinite(last)):
            raise ValueError("array must not contain infs or NaNs")
        made[..., :half], made[..., -half:] = first @ fits[:half].T, last @ fits[-half:].T

    if mode == "interp" and half > 0:
        with_axis(axis, x.ndim, fit_ends)
    return y


def _summits(x):
    """The middle of each run of equal samples that is above both its neighbours."""
    found, count, at = p.alloc((len(x) // 2 + 1,), INT64), 0, 1
    while at < len(x) - 1:
        end, height = at, p.read(x, (at,))
        while end + 2 < len(x) and p.read(x, (end + 1,)) == height:
            end += 1
        p.write(found, (count,), (at + end) >> 1)
        count += int((p.read(x, (at - 1,)) < height) & (p.read(x, (end + 1,)) < height))
        at = end + 1
    return found[:count]


def _apart(peaks, heights, distance):
    """Which peaks are left when each, from the highest down, removes its near neighbours."""
    is_kept = np.ones(len(peaks), np.bool_)
    for at in np.argsort(heights, kind="stable")[::-1]:
        for step in (-1, 1):
            other = at + step
            while is_kept[at] and 0 <= other < len(peaks) and abs(peaks[other] - peaks[at]) < distance:
                if is_kept[other] and heights[other] == heights[at]:
                    raise ValueError("near peaks are equally high, and SciPy leaves open which one it keeps")
                is_kept[other] = False
                other += step
    return is_kept


def _is_within(values, bounds):
    low, high = bounds if isinstance(bounds, (tuple, list)) else (bounds, None)
    if not all(each is None or is_number(each) for each in (low, high)):
        p.refuse("in compiled code the bounds of find_peaks are numbers", "filter the peaks afterwards")
    return (values >= (-np.inf if low is None else low)) & (values <= (np.inf if high is None else high))


@override(signal.find_peaks)
def find_peaks(x, height=None, *, distance=None):
    x = np.asarray(real_array(x), FLOAT64)
    if x.ndim != 1:
        raise ValueError("`x` must be a 1-D array")
    if distance is not None and distance < 1:
        raise ValueError("`distance` must be greater or equal to 1")
    peaks = _summits(x)
    if height is not None:
        peaks = peaks[_is_within(x[peaks], height)]
    if distance is not None:
        peaks = peaks[_apart(peaks, x[peaks], distance)]
    return peaks, {} if height is None else {"peak_heights": x[peaks]}
