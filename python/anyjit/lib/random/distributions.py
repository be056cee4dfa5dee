"""More distributions of `np.random`. Each uses the method, and so the draws, of NumPy's legacy stream."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64
from anyjit.lib.random.checks import check_binomial, check_not_negative, check_poisson_mean, check_positive
from anyjit.lib.random.legacy import default_integer, legacy
from anyjit.lib.random.streams import (
    exp,
    log,
    log1p,
    next_double,
    next_normal,
    power,
    sample,
    sample_normal,
    sample_uniform,
)
from anyjit.lib.scalars.math import log_gamma

EXACT_ARITHMETIC = True


def _exponential_of(stream, unit):
    return -log(stream, 1.0 - unit)


def next_exponential(stream):
    return _exponential_of(stream, next_double(stream))


def _next_above_zero(stream):
    while True:
        value = next_double(stream)
        if value > 0:
            return value


def next_gamma(stream, shape):
    if shape == 1:
        return next_exponential(stream)
    if shape == 0 or shape != shape:
        return shape
    return _next_small_gamma(stream, shape) if shape < 1 else _next_large_gamma(stream, shape)


def _next_small_gamma(stream, shape):
    while True:
        uniform, bound = next_double(stream), next_exponential(stream)
        if uniform > 1 - shape:
            tail = -log(stream, (1 - uniform) / shape)
            uniform, bound = 1 - shape + shape * tail, bound + tail
        value = power(stream, uniform, 1 / shape)
        if value <= bound:
            return value


def _next_large_gamma(stream, shape):
    """Marsaglia and Tsang (2000)."""
    centre = shape - 1 / 3
    spread = 1 / np.sqrt(9 * centre)
    while True:
        normal = next_normal(stream)
        root = 1 + spread * normal
        if root > 0:
            cube, square, uniform = root * root * root, normal * normal, next_double(stream)
            if uniform < 1 - 0.0331 * square * square:
                return centre * cube
            if log(stream, uniform) < 0.5 * square + centre * (1 - cube + log(stream, cube)):
                return centre * cube


def _next_beta(stream, a, b):
    """Jöhnk (1964) for small parameters."""
    if not (a <= 1 and b <= 1):
        first = next_gamma(stream, a)
        return first / (first + next_gamma(stream, b))
    while True:
        u, v = next_double(stream), next_double(stream)
        x, y = power(stream, u, 1 / a), power(stream, v, 1 / b)
        if 0 < x + y <= 1:
            return x / (x + y)
        if x + y == 0:
            x, y = log(stream, u) / a, log(stream, v) / b
            x, y = x - max(x, y), y - max(x, y)
            return exp(stream, x - log(stream, exp(stream, x) + exp(stream, y)))


def next_poisson(stream, mean):
    """Hörmann's transformed rejection (1993) for a large mean."""
    if mean < 10:
        count, limit, product = 0, exp(stream, -mean), next_double(stream) if mean > 0 else np.float64(0)
        while product > limit:
            count, product = count + 1, product * next_double(stream)
        return count
    b = 0.931 + 2.53 * np.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = next_double(stream) - 0.5, next_double(stream)
        margin = 0.5 - abs(u)
        k = np.floor((2 * a / margin + b) * u + mean + 0.43)
        if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return int(k)
        if k >= 0 and (margin >= 0.013 or v <= margin):
            height = (
                log(stream, v)
                + log(stream, 1.1239 + 1.1328 / (b - 3.4))
                - log(stream, a / (margin * margin) + b)
            )
            if height <= -mean + k * log(stream, mean) - log_gamma(k + 1):
                return int(k)


def next_binomial(stream, trials, chance):
    rare = p.select(chance <= 0.5, chance, 1 - chance)
    count = (
        _binomial_by_inversion(stream, trials, rare)
        if trials * rare <= 30
        else _binomial_by_rejection(stream, trials, rare)
    )
    return p.cast(p.select(chance <= 0.5, count, trials - count), INT64)


def _binomial_by_inversion(stream, trials, chance):
    miss, mean = 1 - chance, trials * chance
    most = np.floor(min(trials, mean + 10 * np.sqrt(mean * miss + 1)))
    while True:
        count, mass, rest = np.float64(0), exp(stream, trials * log(stream, miss)), next_double(stream)
        while rest > mass and count <= most:
            count, rest = count + 1, rest - mass
            mass = (trials - count + 1) * chance * mass / (count * miss)
        if count <= most:
            return count


def _binomial_by_rejection(stream, trials, chance):
    """Kachitvichyanukul and Schmeiser's BTPE (1988): a triangle, two parallelograms and two tails."""
    miss, peak = 1 - chance, trials * chance + chance
    mode = np.floor(peak)
    radius = np.floor(2.195 * np.sqrt(trials * chance * miss) - 4.6 * miss) + 0.5
    left, right, height = mode + 0.5 - radius, mode + 0.5 + radius, 0.134 + 20.5 / (15.3 + mode)
    left_rate, right_rate = (peak - left) / (peak - left * chance), (right - peak) / (right * miss)
    left_rate, right_rate = left_rate * (1 + left_rate / 2), right_rate * (1 + right_rate / 2)
    body = radius * (1 + 2 * height)
    with_left_tail = body + height / left_rate
    while True:
        u, v = next_double(stream) * (with_left_tail + height / right_rate), next_double(stream)
        if u <= radius:
            return np.floor(mode + 0.5 - radius * v + u)
        if u <= body:
            x = left + (u - radius) / height
            count, v = np.floor(x), v * height + 1 - abs(mode - x + 0.5) / radius
        elif u <= with_left_tail:
            count, v = np.floor(left + log(stream, v) / left_rate), v * (u - body) * left_rate
        else:
            count, v = np.floor(right - log(stream, v) / right_rate), v * (u - with_left_tail) * right_rate
        if (
            0 <= count <= trials
            and (u > body or v <= 1)
            and _is_under_curve(stream, v, count, mode, trials, chance)
        ):
            return count


def _is_under_curve(stream, height, count, mode, trials, chance):
    """Whether a height is at most the probability of `count` over that of the mode."""
    miss, distance = 1 - chance, abs(count - mode)
    variance, odds = trials * chance * miss, chance / miss
    if distance <= 20 or distance >= variance / 2 - 1:
        ratio = np.float64(1)
        for step in range(int(min(count, mode)) + 1, int(max(count, mode)) + 1):
            factor = odds * (trials + 1) / step - odds
            ratio = ratio * factor if count > mode else ratio / factor
        return height <= ratio
    slack = distance / variance * ((distance * (distance / 3 + 0.625) + 1 / 6) / variance + 0.5)
    normal, level = -distance * distance / (2 * variance), log(stream, height)
    if abs(level - normal) > slack:
        return level < normal
    hits, peak_hits, peak_misses, misses = count + 1, mode + 1, trials + 1 - mode, trials - count + 1
    bound = (mode + 0.5) * log(stream, peak_hits / hits) + (trials - mode + 0.5) * log(
        stream, peak_misses / misses
    )
    bound += (count - mode) * log(stream, misses * chance / (hits * miss))
    return level <= bound + sum([_stirling_term(x) for x in (peak_hits, peak_misses, hits, misses)])


def _stirling_term(x):
    """The series has 13860 where the legacy stream has 13680."""
    square = x * x
    return (13680 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320


@legacy(np.random.standard_exponential)
def standard_exponential(stream, size=None):
    return sample_uniform(stream, lambda unit: _exponential_of(stream, unit), size)


@legacy(np.random.exponential)
def exponential(stream, scale=1.0, size=None):
    check_not_negative(scale, "scale")
    return sample_uniform(stream, lambda unit, scale: scale * _exponential_of(stream, unit), size, scale)


@legacy(np.random.lognormal)
def lognormal(stream, mean=0.0, sigma=1.0, size=None):
    check_not_negative(sigma, "sigma")
    return sample_normal(
        stream, lambda normal, mean, sigma: exp(stream, mean + sigma * normal), size, mean, sigma
    )


@legacy(np.random.standard_gamma)
def standard_gamma(stream, shape, size=None):
    check_not_negative(shape, "shape")
    return sample(lambda shape: next_gamma(stream, shape), size, shape)


@legacy(np.random.gamma)
def gamma(stream, shape, scale=1.0, size=None):
    check_not_negative(shape, "shape")
    check_not_negative(scale, "scale")
    return sample(lambda shape, scale: scale * next_gamma(stream, shape), size, shape, scale)


@legacy(np.random.chisquare)
def chisquare(stream, df, size=None):
    check_positive(df, "df")
    return sample(lambda df: 2 * next_gamma(stream, df / 2), size, df)


@legacy(np.random.standard_t)
def standard_t(stream, df, size=None):
    check_positive(df, "df")
    return sample(
        lambda df: np.sqrt(df / 2) * next_normal(stream) / np.sqrt(next_gamma(stream, df / 2)), size, df
    )


@legacy(np.random.standard_cauchy)
def standard_cauchy(stream, size=None):
    return sample(lambda: next_normal(stream) / next_normal(stream), size)


@legacy(np.random.beta)
def beta(stream, a, b, size=None):
    check_positive(a, "a")
    check_positive(b, "b")
    return sample(lambda a, b: _next_beta(stream, a, b), size, a, b)


@legacy(np.random.weibull)
def weibull(stream, a, size=None):
    check_not_negative(a, "a")
    return sample(lambda a: a if a == 0 else power(stream, next_exponential(stream), 1 / a), size, a)


@legacy(np.random.pareto)
def pareto(stream, a, size=None):
    check_positive(a, "a")
    return sample(lambda a: exp(stream, next_exponential(stream) / a) - 1, size, a)


@legacy(np.random.rayleigh)
def rayleigh(stream, scale=1.0, size=None):
    check_not_negative(scale, "scale")
    return sample(lambda scale: scale * np.sqrt(-2 * log1p(stream, -next_double(stream))), size, scale)


@legacy(np.random.laplace)
def laplace(stream, loc=0.0, scale=1.0, size=None):
    def draw(loc, scale):
        u = _next_above_zero(stream)
        return loc - scale * log(stream, 2 - u - u) if u >= 0.5 else loc + scale * log(stream, u + u)

    check_not_negative(scale, "scale")
    return sample(draw, size, loc, scale)


@legacy(np.random.logistic)
def logistic(stream, loc=0.0, scale=1.0, size=None):
    def draw(loc, scale):
        u = _next_above_zero(stream)
        return loc + scale * log(stream, u / (1 - u))

    check_not_negative(scale, "scale")
    return sample(draw, size, loc, scale)


@legacy(np.random.poisson)
def poisson(stream, lam=1.0, size=None):
    check_poisson_mean(lam)
    return sample(lambda mean: next_poisson(stream, mean), size, lam, dtype=default_integer())


@legacy(np.random.binomial)
def binomial(stream, n, p, size=None):
    check_binomial(n, p)
    return sample(lambda *each: next_binomial(stream, *each), size, n, p, dtype=default_integer())
