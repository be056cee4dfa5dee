"""The peers on NVIDIA's GPUs. Each gives a function that runs to its end, and one that fetches its answer."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from on_device.sources import SOURCES


def cupy_ports(name: str, arrays: list[np.ndarray]) -> Iterator[tuple[Callable, Callable]]:
    import cupy

    there = [cupy.asarray(array) for array in arrays]
    yield lambda: (SOURCES[name](*there), cupy.cuda.Device().synchronize()), there[-1].get


def numba_ports(name: str, arrays: list[np.ndarray]) -> Iterator[tuple[Callable, Callable]]:
    from numba import cuda, float32

    def saxpy(x, y):
        i = cuda.grid(1)
        y[i] += float32(2.5) * x[i]

    def stencil(a, b):
        j, i = cuda.grid(2)
        around = a[i, j + 1] + a[i + 2, j + 1] + a[i + 1, j] + a[i + 1, j + 2]
        b[i + 1, j + 1] = float32(0.2) * (a[i + 1, j + 1] + around)

    def options(spot, strike, years, call):
        i = cuda.grid(1)
        spread, half, scale = float32(0.3) * math.sqrt(years[i]), float32(0.5), float32(-math.sqrt(0.5))
        d = (math.log(spot[i] / strike[i]) + float32(0.065) * years[i]) / spread
        paid = strike[i] * math.exp(float32(-0.02) * years[i]) * math.erfc(scale * (d - spread))
        call[i] = half * (spot[i] * math.erfc(scale * d) - paid)

    n = len(arrays[0])
    launches = {
        "saxpy": (saxpy, (n // 256, 256)),
        "stencil": (stencil, ((n // 32, n // 8), (32, 8))),
        "options": (options, (n // 256, 256)),
    }
    if name in launches and cuda.is_available():
        kernel, there = cuda.jit(launches[name][0])[launches[name][1]], list(map(cuda.to_device, arrays))
        yield lambda: (kernel(*there), cuda.synchronize()), there[-1].copy_to_host
