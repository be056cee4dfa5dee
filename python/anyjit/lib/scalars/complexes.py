"""Functions of NumPy's complex scalars."""

import numpy as np

from anyjit.lib import primitives as p

EXACT_ARITHMETIC = True

_LN2 = 0.6931471805599453


def _quotient_parts(a, b):
    """Smith's method, which avoids overflow in the denominator."""
    is_flat = abs(b.real) >= abs(b.imag)
    large, small = p.select(is_flat, b.real, b.imag), p.select(is_flat, b.imag, b.real)
    ratio = small / large
    real = p.select(is_flat, a.real + a.imag * ratio, a.real * ratio + a.imag)
    imag = p.select(is_flat, a.imag - a.real * ratio, a.imag * ratio - a.real)
    return real, imag, large + small * ratio


def divide(a, b):
    real, imag, denominator = _quotient_parts(a, b)
    by_zero = p.make_complex(a.real / abs(b.real), a.imag / abs(b.real))
    return p.select(b == 0, by_zero, scaled(p.make_complex(real, imag), 1 / denominator))


def sign(z):
    x, y, size = z.real, z.imag, abs(z)
    if np.isinf(size):
        if np.isinf(x) & np.isinf(y):
            return p.make_complex(x - x, y - y)
        return (
            p.make_complex(np.sign(x), 0) if np.isinf(x) else p.make_complex(p.cast(0, x.dtype), np.sign(y))
        )
    return p.select(size == 0, 0, p.make_complex(x / size, y / size))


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
    x, y = z.real, z.imag
    # Near overflow the size is applied in two halves, as each part may still be finite.
    is_huge = x > (88 if x.dtype.itemsize == 4 else 709)
    size = np.exp(p.select(is_huge, x / 2, x))
    again = p.select(is_huge, size, 1)
    value = p.make_complex(size * np.cos(y) * again, p.select(y == 0, y, size * np.sin(y) * again))
    return p.select(np.isinf(x) & ~np.isfinite(y), p.select(x < 0, 0, p.make_complex(x, np.nan)), value)


def log(z):
    large, small = np.maximum(abs(z.real), abs(z.imag)), np.minimum(abs(z.real), abs(z.imag))
    size = abs(z)
    # Near the unit circle, the logarithm of the rounded size would lose all its digits.
    if 0.71 < size < 1.73:
        real = 0.5 * np.log1p(p.fma(small, small, (large - 1) * (large + 1)))
    else:
        # The size of finite parts may overflow, and that of subnormal ones has few digits.
        shift = p.cast(p.select(large > 1e30, -1, p.select(large < 1e-30, 60, 0)), size.dtype)
        real = np.log(abs(scaled(z, np.exp2(shift)))) - shift * _LN2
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


def python_divide(a, b):
    """Python divides by the denominator, where NumPy multiplies by its reciprocal."""
    real, imag, denominator = _quotient_parts(a, b)
    return p.make_complex(real / denominator, imag / denominator)


def scaled(z, factor):
    return p.make_complex(z.real * factor, z.imag * factor)


def exp2(z):
    return exp(scaled(z, _LN2))


def log2(z):
    return scaled(log(z), 1 / _LN2)


def log10(z):
    return scaled(log(z), 0.4342944819032518)


def expm1(z):
    half = np.sin(z.imag / 2)
    real = np.expm1(z.real) * np.cos(z.imag) - 2 * half * half
    return p.make_complex(real, np.exp(z.real) * np.sin(z.imag))


def log1p(z):
    return p.make_complex(np.log(np.hypot(z.real + 1, z.imag)), np.arctan2(z.imag, z.real + 1))


def _times_i(z):
    return p.make_complex(-z.imag, z.real)


def _over_i(z):
    return p.make_complex(z.imag, -z.real)


def _hyperbolic_times(function, x, factor):
    """`function(x) * factor` for sinh or cosh, which alone may overflow. An exact zero beats NaN and inf."""
    if abs(x) > 20:
        root = np.exp(abs(x) / 2)
        value = (np.copysign(root, x) if function is np.sinh else root) * factor * (root / 2)
    else:
        value = function(x) * factor
    # Where a NaN leaves the zero's sign open, it counts as positive.
    sign = p.select((x < 0) & (function is np.sinh), -1, 1)
    zero = p.select(factor == 0, factor * p.cast(sign, factor.dtype), 0)
    return p.select(np.isnan(value) & ((factor == 0) | ((x == 0) & (function is np.sinh))), zero, value)


def _hyperbolic(z, real_function, imag_function):
    x, y = z.real, z.imag
    real = p.select(np.isinf(x) & ~np.isfinite(y), np.inf, _hyperbolic_times(real_function, x, np.cos(y)))
    return p.make_complex(real, _hyperbolic_times(imag_function, x, np.sin(y)))


def sinh(z):
    return _hyperbolic(z, np.sinh, np.cosh)


def cosh(z):
    return _hyperbolic(z, np.cosh, np.sinh)


def tanh(z):
    x, y = z.real, z.imag
    sine, cosine = np.sin(y), np.cos(y)
    if abs(x) > 20:
        imag = p.select(np.isinf(x) & ~np.isfinite(y), 0, 4 * sine * cosine * np.exp(-2 * abs(x)))
        return p.make_complex(p.select(np.isnan(imag), imag, np.sign(x)), imag)
    stretch = np.sinh(x)
    denominator = stretch * stretch + cosine * cosine
    real = p.select(x == 0, x, stretch * np.cosh(x) / denominator)
    return p.make_complex(real, p.select(y == 0, y, sine * cosine / denominator))


def sin(z):
    return _over_i(sinh(_times_i(z)))


def cos(z):
    return cosh(_times_i(z))


def tan(z):
    return _over_i(tanh(_times_i(z)))


# The inverse functions follow Kahan, "Branch cuts for complex elementary functions" (1987).


def _is_far(z):
    """Whether 1 is lost beside the square of this."""
    return (abs(z.real) > 1e9) | (abs(z.imag) > 1e9)


def _log_of_double(z):
    return np.log(np.hypot(z.real / 2, z.imag / 2)) + 2 * _LN2


def arcsinh(z):
    x, y = z.real, z.imag
    if _is_far(z):
        return p.make_complex(np.copysign(_log_of_double(z), x), np.arctan2(y, abs(x)))
    u, v = sqrt(p.make_complex(1 + y, -x)), sqrt(p.make_complex(1 - y, x))
    imag = p.select(y == 0, y, np.arctan2(y, u.real * v.real - u.imag * v.imag))
    return p.make_complex(np.arcsinh(u.real * v.imag - v.real * u.imag), imag)


def arccosh(z):
    x, y = z.real, z.imag
    if _is_far(z):
        return p.make_complex(_log_of_double(z), np.arctan2(y, x))
    u, v = sqrt(p.make_complex(x - 1, y)), sqrt(p.make_complex(x + 1, y))
    imag = p.select(x == 0, np.copysign(p.cast(np.pi / 2, x.dtype), y), 2 * np.arctan2(u.imag, v.real))
    return p.make_complex(np.arcsinh(u.real * v.real + u.imag * v.imag), imag)


def arctanh(z):
    x, y = abs(z.real), z.imag
    if _is_far(z):
        half = np.hypot(x / 2, y / 2)
        real = p.select(np.isinf(half), 0, x / 4 / half / half)
        imag = np.copysign(np.pi / 2 - p.select(np.isinf(half) & (y == y), 0, abs(y) / 4 / half / half), y)
    else:
        is_pole = (x == 1) & (abs(y) < 1e-9)
        real = (_LN2 - np.log(abs(y))) / 2 if is_pole else np.log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4
        real = p.select(x == 0, x, real)
        imag = np.arctan2(2 * y, (1 - x) * (1 + x) - y * y) / 2
    return p.make_complex(np.copysign(real, z.real), imag)


def arcsin(z):
    return _over_i(arcsinh(_times_i(z)))


def arccos(z):
    w = arccosh(z)
    return p.make_complex(abs(w.imag), -np.copysign(w.real, z.imag))


def arctan(z):
    return _over_i(arctanh(_times_i(z)))
