"""The everyday special functions of float64, in a form that fuses, and that devices can run."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import exponentials
from anyjit.lib.elementary.parts import horner
from anyjit.lib.operands import unless_rare

EXACT_ARITHMETIC = True

_ROOT_HALF = 0.7071067811865476
_LOG_ROOT_TWO_PI = 0.9189385332046728
_TINY = 2.2250738585072014e-308

# Wichura's algorithm AS 241: a numerator and a denominator for each range.
# fmt: off
_CENTRE = (
    (3.3871328727963666080, 133.14166789178437745, 1971.5909503065514427, 13731.693765509461125,
     45921.953931549871457, 67265.770927008700853, 33430.575583588128105, 2509.0809287301226727),
    (1.0, 42.313330701600911252, 687.18700749205790830, 5394.1960214247511077,
     21213.794301586595867, 39307.895800092710610, 28729.085735721942674, 5226.4952788528545610),
)
_NEAR_TAIL = (
    (1.42343711074968357734, 4.63033784615654529590, 5.76949722146069140550, 3.64784832476320460504,
     1.27045825245236838258, 0.241780725177450611770, 0.0227238449892691845833, 7.74545014278341407640e-4),
    (1.0, 2.05319162663775882187, 1.67638483018380384940, 0.689767334985100004550,
     0.148103976427480074590, 0.0151986665636164571966, 5.47593808499534494600e-4, 1.05075007164441684324e-9),
)
_FAR_TAIL = (
    (6.65790464350110377720, 5.46378491116411436990, 1.78482653991729133580, 0.296560571828504891230,
     0.0265321895265761230930, 1.24266094738807843860e-3, 2.71155556874348757815e-5,
     2.01033439929228813265e-7),
    (1.0, 0.599832206555887937690, 0.136929880922735805310, 0.0148753612908506148525,
     7.86869131145613259100e-4, 1.84631831751005468180e-5, 1.42151175831644588870e-7,
     2.04426310338993978564e-15),
)
# A Chebyshev fit of `(1 + 2 * x) * exp(x * x) * erfc(x)` in `(x - 4) / (x + 4)`, for x up to 28.
_SCALED_ERFC = (
    1.2329951186255526, -0.1396211168405629, 0.01537965210262074, 0.06809705425473732, -0.10103906603635213,
    0.09373283499679412, -0.06633036581152939, 0.03716751556249286, -0.016197734059115006,
    0.005031969755895426, -0.00075777334141333, -0.00019925550755614952, 0.000150622243948303,
    -2.4403169244974074e-05, -1.1224789135154701e-05, 5.7178872846321855e-06, 3.0135049944875397e-07,
    -8.351619688696847e-07, 6.270727157198311e-08, 1.1534943745754157e-07, -7.71541861441783e-09,
    -1.3670989863347383e-08, -1.8206098680308682e-09,
)
# fmt: on
# The asymptotic series of Mills's ratio, and of the digamma function.
_MILLS = (1.0, -1.0, 3.0, -15.0, 105.0, -945.0, 10395.0, -135135.0, 2027025.0, -34459425.0)
_DIGAMMA = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)
_MAX_TERMS = 100_000


def _platform(name, x):
    return unless_rare(name, True, x, x)


def erf(x):
    return exponentials.erf(x)


def erfc(x):
    size = np.minimum(abs(x), 28)
    square, inverse = size * size, 1 / ((size + 4) * (1 + 2 * size))
    scaled = horner(p.fma(-8 * (1 + 2 * size), inverse, np.float64(1)), _SCALED_ERFC) * ((size + 4) * inverse)
    # `exp` would magnify the rounding of the square, so that is put back.
    tail = np.exp(-square) * p.fma(scaled, -p.fma(size, size, -square), scaled)
    return p.select(x == 0, 1, p.select(x < 0, 2 - tail, tail))


def ndtr(x):
    return 0.5 * erfc(-x * _ROOT_HALF)


def log_ndtr(x):
    if x < -25:
        return np.log(horner(1 / (x * x), _MILLS) / -x) - _LOG_ROOT_TWO_PI - 0.5 * x * x
    tail = ndtr(-abs(x))
    return np.log(tail) if x < 0 else np.log1p(-tail)


def _ratio(x, pair):
    return horner(x, pair[0]) / horner(x, pair[1])


def _quantile(offset, tail):
    """The normal quantile of `0.5 + offset`, whose distance from 0 or 1 is `tail`."""
    root = np.sqrt(-np.log(tail))
    size = p.select(root <= 5, _ratio(root - 1.6, _NEAR_TAIL), _ratio(root - 5, _FAR_TAIL))
    size = np.copysign(p.select(tail == 0, np.inf, size), offset)
    return p.select(abs(offset) <= 0.425, offset * _ratio(0.180625 - offset * offset, _CENTRE), size)


def ndtri(q):
    return _quantile(q - 0.5, np.minimum(q, 1 - q))


def erfinv(y):
    return _quantile(0.5 * y, 0.5 * (1 - abs(y))) * _ROOT_HALF


def erfcinv(y):
    return -ndtri(0.5 * y) * _ROOT_HALF


def expit(x):
    return 1 / (1 + np.exp(-x))


def log_expit(x):
    return np.minimum(x, 0) - np.log1p(np.exp(-abs(x)))


def logit(x):
    # Near a half, the logarithm of the ratio would lose the digits that this keeps.
    return np.log(x / (1 - x)) if (x < 0.3) | (x > 0.65) else np.log1p((2 * x - 1) / (1 - x))


def xlogy(x, y):
    return p.select((x == 0) & (y == y), 0, x * np.log(y))


def xlog1py(x, y):
    return p.select((x == 0) & (y == y), 0, x * np.log1p(y))


def entr(x):
    return p.select(x < 0, -np.inf, p.select(x == 0, 0, -x * np.log(x)))


def rel_entr(x, y):
    if not (x > 0) & (y > 0):
        return np.float64(np.nan if (x != x) | (y != y) else 0.0 if (x == 0) & (y >= 0) else np.inf)
    ratio = x / y
    if 0.5 < ratio < 2:
        return x * np.log1p((x - y) / y)
    return x * (np.log(ratio) if _TINY < ratio < np.inf else np.log(x) - np.log(y))


def kl_div(x, y):
    edge = p.select((x != x) | (y != y), np.nan, p.select((x == 0) & (y >= 0), y, np.inf))
    return p.select((x > 0) & (y > 0), x * np.log(x / y) - x + y, edge)


def huber(delta, r):
    loss = p.select(abs(r) <= delta, 0.5 * r * r, delta * (abs(r) - 0.5 * delta))
    return p.select(delta < 0, np.inf, loss)


def exprel(x):
    return p.select(abs(x) < 2.3e-16, 1, p.select(x > 717, np.inf, np.expm1(x) / x))


def boxcox(x, power):
    return p.select(abs(power) < 1e-19, np.log(x), np.expm1(power * np.log(x)) / power)


# The rest are for devices. The host has SciPy's own.


def gamma(x):
    return _platform("tgamma", x)


def gammaln(x):
    return p.select(np.isinf(x), x, _platform("lgamma", x))


def psi(x):
    if (x <= 0) & (x == np.floor(x)):
        return p.select(x == 0, -1 / x, np.nan)
    total = np.float64(0)
    if x < 0:
        total, x = -np.pi / np.tan(np.pi * (x - np.rint(x))), 1 - x
    while x < 10:
        total, x = total - 1 / x, x + 1
    square = 1 / (x * x)
    return total + (np.log(x) - 0.5 / x - square * horner(square, _DIGAMMA))


def _incomplete_gamma(a, x):
    """Both tails, by the power series below the mean and by Legendre's continued fraction above it."""
    if not (a >= 0) & (x >= 0) or ((a == x) & ((a == 0) | (a == np.inf))):
        return np.float64(np.nan), np.float64(np.nan)
    if (a == 0) | (x == np.inf) | (x == 0) | (a == np.inf):
        return np.float64(x > a), np.float64(x < a)
    factor = np.exp(a * np.log(x) - x - gammaln(a))
    if x < a + 1:
        total = term = 1 / a
        while term > total * 1e-17:
            a += 1
            term *= x / a
            total += term
        return total * factor, 1 - total * factor
    b = x + 1 - a
    c, d = np.float64(1e300), 1 / b
    total = d
    for k in range(1, _MAX_TERMS):
        b += 2
        c, d = b + k * (a - k) / c, 1 / (b + k * (a - k) * d)
        total *= c * d
        if abs(c * d - 1) < 3e-16:
            break
    return 1 - total * factor, total * factor


def gammainc(a, x):
    return _incomplete_gamma(a, x)[0]


def gammaincc(a, x):
    return _incomplete_gamma(a, x)[1]


EVERYWHERE = (
    *(erf, erfc, erfinv, erfcinv, ndtr, log_ndtr, ndtri, expit, log_expit, logit, xlogy, xlog1py),
    *(entr, rel_entr, kl_div, huber, exprel, boxcox, np.log1p, np.expm1, np.cbrt, np.exp2),
)
ON_DEVICES = (gamma, gammaln, psi, gammainc, gammaincc)
