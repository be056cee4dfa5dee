"""The NumPy source, which anyjit and CuPy both take. Each stores its answer in its last argument."""

import numpy as np


def saxpy(x, y):
    y += np.float32(2.5) * x


def total(x, out):
    out[...] = x.sum()


def stencil(a, b):
    b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])


def _normal_cdf(d):
    k = 1 / (1 + 0.2316419 * np.abs(d))
    series = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.3989422804 * np.exp(-0.5 * d * d) * series
    return np.where(d > 0, 1 - tail, tail)


def options(spot, strike, years, call):
    spread = 0.3 * np.sqrt(years)
    d = (np.log(spot / strike) + 0.065 * years) / spread
    call[:] = spot * _normal_cdf(d) - strike * np.exp(-0.02 * years) * _normal_cdf(d - spread)


def product(a, b, c):
    c[:] = a @ b


def arguments(name: str, scale: int) -> list[np.ndarray]:
    """All float32. Each extent is a multiple of 64, which the peers' kernels rely on."""
    shapes = {
        "saxpy": [(scale**2,)] * 2,
        "total": [(scale**2,), (1,)],
        "stencil": [(scale + 2, scale + 2)] * 2,
        "options": [(scale**2 // 4,)] * 4,
        "product": [(scale // 4, scale // 4)] * 3,
    }
    random = np.random.default_rng(0)
    return [random.random(shape, np.float32) + np.float32(0.5) for shape in shapes[name]]


SOURCES = {function.__name__: function for function in (saxpy, total, stencil, options, product)}
