"""Loop ports of `science.signals`. Welch's spectrum has none, because Numba lacks `np.fft`."""

import math

import numpy as np
from anyjit import prange


def butterflies(old, new, twiddles, rows):
    middle = old.size // 2
    half = middle // rows
    for row in prange(rows):
        twiddle, source, target = twiddles[row * half], 2 * row * half, row * half
        for j in range(half):
            even, odd = old[source + j], twiddle * old[source + half + j]
            new[target + j], new[middle + target + j] = even + odd, even - odd


def fft_by_reshapes(x):
    n = x.size
    twiddles = np.empty(n // 2, np.complex128)
    for k in prange(n // 2):
        angle = -2 * math.pi * k / n
        twiddles[k] = complex(math.cos(angle), math.sin(angle))
    old, new = x.astype(np.complex128), np.empty(n, np.complex128)
    rows = 1
    while rows < n:
        butterflies(old, new, twiddles, rows)
        old, new = new, old
        rows *= 2
    return old


def gradient_products(grey):
    n, m = grey.shape
    products = np.empty((3, n, m))
    for i in prange(n):
        up, down = max(i - 1, 0), min(i + 1, n - 1)
        scale = 1 / (down - up)
        for j in range(1, m - 1):
            dx, dy = 0.5 * (grey[i, j + 1] - grey[i, j - 1]), scale * (grey[down, j] - grey[up, j])
            products[0, i, j], products[1, i, j], products[2, i, j] = dx * dx, dx * dy, dy * dy
        for j in range(0, m, m - 1):
            dx = grey[i, min(j + 1, m - 1)] - grey[i, max(j - 1, 0)]
            dy = scale * (grey[down, j] - grey[up, j])
            products[0, i, j], products[1, i, j], products[2, i, j] = dx * dx, dx * dy, dy * dy
    return products


def blur_row(image, i, taps, line, out):
    """Blurs down the columns into `line`, reflects its ends, and blurs along it. There are seven taps."""
    n, m = image.shape
    for j in range(m):
        line[j + 3] = taps[3] * image[i, j]
    for k in range(1, 4):
        above, below = image[abs(i - k)], image[n - 1 - abs(n - 1 - i - k)]
        tap = taps[3 + k]
        for j in range(m):
            line[j + 3] += tap * (above[j] + below[j])
    for k in range(1, 4):
        line[3 - k], line[m + 2 + k] = line[3 + k], line[m + 2 - k]
    for j in range(m):
        total = 0.0
        for k in range(7):
            total += taps[k] * line[j + k]
        out[j] = total


def corners(photo):
    n, m, _ = photo.shape
    grey = np.empty((n, m))
    for i in prange(n):
        for j in range(m):
            grey[i, j] = (0.299 * photo[i, j, 0] + 0.587 * photo[i, j, 1] + 0.114 * photo[i, j, 2]) / 255
    products = gradient_products(grey)
    taps, total = np.empty(7), 0.0
    for k in range(7):
        taps[k] = math.exp(-0.5 * (k - 3) ** 2)
        total += taps[k]
    for k in range(7):
        taps[k] /= total
    response = grey
    for i in prange(n):
        line, blurred = np.empty(m + 6), np.empty((3, m))
        for k in range(3):
            blur_row(products[k], np.int64(i), taps, line, blurred[k])
        for j in range(m):
            xx, xy, yy = blurred[0, j], blurred[1, j], blurred[2, j]
            response[i, j] = xx * yy - xy * xy - 0.05 * (xx + yy) ** 2
    return response, np.argwhere(response > 0.5 * response.max())


def light_curve(times, flux, periods):
    n = times.size
    deviation = np.abs(flux - np.median(flux))
    kept = deviation < 4 * np.median(deviation)
    filled = np.interp(times, times[kept], flux[kept])
    level = np.empty(n)
    for i in prange(n):
        total = 0.0
        for j in range(max(i - 10, 0), min(i + 11, n)):
            total += filled[j]
        level[i] = filled[i] - total / 21
    power, scale = np.empty(periods.size), 1 / (level.var() * n)
    for p in prange(periods.size):
        frequency = 2 * math.pi / periods[p]
        even = odd = 0.0
        for i in range(n):
            even += math.cos(frequency * times[i]) * level[i]
            odd += math.sin(frequency * times[i]) * level[i]
        power[p] = (even * even + odd * odd) * scale
    return periods[power.argmax()], power
