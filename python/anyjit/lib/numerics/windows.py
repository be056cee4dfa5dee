"""Windows that taper a signal."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.numerics.bessel import bessel_i0
from anyjit.lib.operands import FLOAT64, counted
from anyjit.lib.table import override


def _window(count, height):
    """`height(n, last)` for n from `-last` to `last` in steps of two. A lone point is 1."""
    count = p.index(counted(count))
    last = p.cast(count - 1, FLOAT64)
    return p.generate((max(count, 0),), lambda at: p.select(count == 1, 1.0, height(2 * at[0] - last, last)))


@override(np.hanning)
def hanning(M):
    return _window(M, lambda n, last: 0.5 + 0.5 * np.cos(np.pi * n / last))


@override(np.hamming)
def hamming(M):
    return _window(M, lambda n, last: 0.54 + 0.46 * np.cos(np.pi * n / last))


@override(np.blackman)
def blackman(M):
    return _window(
        M, lambda n, last: 0.42 + 0.5 * np.cos(np.pi * n / last) + 0.08 * np.cos(2.0 * np.pi * n / last)
    )


@override(np.bartlett)
def bartlett(M):
    return _window(M, lambda n, last: 1 - abs(n) / last)


@override(np.kaiser)
def kaiser(M, beta):
    middle, peak = np.float64(M - 1) / 2, bessel_i0(beta)

    def height(index):
        return bessel_i0(beta * np.sqrt(1 - ((index[0] - middle) / middle) ** 2)) / peak

    return p.generate((max(p.index(counted(M)), 0),), lambda index: p.select(M == 1, 1.0, height(index)))
