"""Checks that a device's arithmetic is what its description says."""

import numpy as np

from anyjit import prange
from anyjit._devices import DeviceContext
from anyjit.testing._comparing import Array, compare, needs


def _exact(a: Array, b: Array, scale: np.floating) -> Array:
    out = np.empty((4, len(a)), a.dtype)
    for i in prange(len(a)):
        out[0, i], out[1, i] = a[i] / b[i], np.sqrt(a[i])
        # The first is not 0 if it is fused, and the second is subnormal.
        out[2, i], out[3, i] = a[i] * b[i] - np.abs(a[i] * b[i]), a[i] * scale
    return out


def _compare_exactly(context: DeviceContext, dtype: type[np.floating]) -> None:
    a, b = np.random.default_rng(0).uniform(0.01, 1, (2, 4000)).astype(dtype)
    a[0] = np.nan
    compare(context, _exact, a, b, np.finfo(dtype).smallest_normal)


def check_float32(context: DeviceContext) -> None:
    """In float32, division and roots are correctly rounded, nothing is fused, and subnormals are kept."""
    needs(context.device.has_subnormals32)
    _compare_exactly(context, np.float32)


def check_float64(context: DeviceContext) -> None:
    """So it is in float64, on a device that says it has that."""
    needs(context.device.has_float64)
    _compare_exactly(context, np.float64)


def _elementary(a: Array) -> Array:
    out = np.empty((3, len(a)))
    for i in prange(len(a)):
        out[0, i], out[1, i], out[2, i] = np.exp(-a[i]), np.log(a[i]), np.sin(a[i])
    return out


def check_maths(context: DeviceContext) -> None:
    """Elementary functions agree with NumPy's to a few units in the last place."""
    needs(context.device.has_float64)
    compare(context, _elementary, np.append(np.linspace(0.01, 40, 1000), 1e22), ulps=4)
