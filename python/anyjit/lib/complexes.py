"""Functions of NumPy's complex scalars."""

import numpy as np

from anyjit.lib import primitives as p

EXACT_ARITHMETIC = True


def divide(a, b):
    """Smith's method, which avoids overflow in the denominator."""
    is_flat = abs(b.real) >= abs(b.imag)
    large, small = p.select(is_flat, b.real, b.imag), p.select(is_flat, b.imag, b.real)
    ratio = small / large
    scale = 1 / (large + small * ratio)
    real = p.select(is_flat, a.real + a.imag * ratio, a.real * ratio + a.imag) * scale
    imag = p.select(is_flat, a.imag - a.real * ratio, a.imag * ratio - a.real) * scale
    return p.select(
        b == 0, p.make_complex(a.real / abs(b.real), a.imag / abs(b.real)), p.make_complex(real, imag)
    )


def sign(z):
    size = abs(z)
    return p.select(size == 0, 0, p.make_complex(z.real / size, z.imag / size))


def sqrt(z):
    x, y = z.real, z.imag
    # Scaling by an even power of two keeps the sum below finite, and tiny parts exact.
    size = np.maximum(abs(x), abs(y))
    root_of_scale = p.cast(p.select(size > 1e30, 0.5, p.select(size < 1e-30, 1073741824.0, 1.0)), x.dtype)
    u, v = x * root_of_scale * root_of_scale, y * root_of_scale * root_of_scale
    large = np.sqrt((abs(u) + np.hypot(u, v)) * 0.5) / root_of_scale
    large = p.select(np.isinf(x) & np.isnan(y), np.inf, large)
    small = p.select(large == 0, 0, abs(y) / (2 * large))
    root = p.make_complex(p.select(x < 0, small, large), np.copysign(p.select(x < 0, large, small), y))
    return p.select(np.isinf(y), p.make_complex(abs(y), y), root)


def exp(z):
    size = np.exp(z.real)
    value = p.make_complex(size * np.cos(z.imag), p.select(z.imag == 0, z.imag, size * np.sin(z.imag)))
    return p.select((z.real == -np.inf) & ~np.isfinite(z.imag), 0, value)


def log(z):
    large, small = np.maximum(abs(z.real), abs(z.imag)), np.minimum(abs(z.real), abs(z.imag))
    size = abs(z)
    # Near the unit circle, the logarithm of the rounded size would lose all its digits.
    real = (
        0.5 * np.log1p(p.fma(small, small, (large - 1) * (large + 1))) if 0.71 < size < 1.73 else np.log(size)
    )
    return p.make_complex(real, np.arctan2(z.imag, z.real))


def power(z, exponent):
    """As NumPy does it: by multiplication for a small whole exponent."""
    one = p.cast(1, z.dtype)
    if exponent == 0:
        return one
    if z == 0:
        return p.select(exponent.real > 0, 0, p.make_complex(p.cast(np.nan, z.real.dtype), np.nan))
    if exponent == 1:
        return z
    if exponent == 2:
        return z * z
    if exponent == 3:
        return z * (z * z)
    if exponent.imag != 0 or exponent.real != np.floor(exponent.real) or abs(exponent.real) >= 100:
        return exp(exponent * log(z))
    result, count = one, p.cast(abs(exponent.real), np.dtype(np.int64))
    while count != 0:
        result, z, count = p.select(count & 1, result * z, result), z * z, count >> 1
    return divide(one, result) if exponent.real < 0 else result
