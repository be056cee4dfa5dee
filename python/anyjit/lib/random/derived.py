"""Distributions of `np.random` that are made from others, with the draws of NumPy's legacy stream."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, everywhere, new_shape
from anyjit.lib.random.checks import check_chance, check_not_negative, check_positive, check_triangle
from anyjit.lib.random.distributions import next_binomial, next_exponential, next_gamma, next_poisson
from anyjit.lib.random.legacy import default_integer, legacy
from anyjit.lib.random.streams import (
    exp,
    log,
    next_double,
    next_normal,
    power,
    sample,
)
from anyjit.lib.traversal import in_c_order

EXACT_ARITHMETIC = True


@legacy(np.random.f)
def f(stream, dfnum, dfden, size=None):
    check_positive(dfnum, "dfnum")
    check_positive(dfden, "dfden")
    return sample(
        lambda m, n: 2 * next_gamma(stream, m / 2) * n / (2 * next_gamma(stream, n / 2) * m),
        size,
        dfnum,
        dfden,
    )


@legacy(np.random.gumbel)
def gumbel(stream, loc=0.0, scale=1.0, size=None):
    def draw(loc, scale):
        while True:
            rest = 1.0 - next_double(stream)
            if rest < 1:
                return loc - scale * log(stream, -log(stream, rest))

    check_not_negative(scale, "scale")
    return sample(draw, size, loc, scale)


@legacy(np.random.power)
def power_law(stream, a, size=None):
    check_positive(a, "a")
    return sample(lambda a: power(stream, 1 - exp(stream, -next_exponential(stream)), 1 / a), size, a)


@legacy(np.random.triangular)
def triangular(stream, left, mode, right, size=None):
    def draw(left, mode, right):
        base, drawn = right - left, next_double(stream)
        if drawn <= (mode - left) / base:
            return left + np.sqrt(drawn * ((mode - left) * base))
        return right - np.sqrt((1 - drawn) * ((right - mode) * base))

    check_triangle(left, mode, right)
    return sample(draw, size, left, mode, right)


@legacy(np.random.wald)
def wald(stream, mean, scale, size=None):
    def draw(mean, scale):
        normal = next_normal(stream)
        square = mean * normal * normal
        root = mean + mean / (2 * scale) * (square - np.sqrt(4 * scale * square + square * square))
        return root if next_double(stream) <= mean / (mean + root) else mean * mean / root

    check_positive(mean, "mean")
    check_positive(scale, "scale")
    return sample(draw, size, mean, scale)


def _next_geometric(stream, chance):
    drawn = next_double(stream)
    if chance < 1 / 3:
        return p.cast(np.ceil(np.log1p(-drawn) / log(stream, 1 - chance)), INT64)
    count, mass, total = p.cast(1, INT64), chance, chance
    while drawn > total:
        mass *= 1 - chance
        count, total = count + 1, total + mass
    return count


@legacy(np.random.geometric)
def geometric(stream, p, size=None):
    check_chance(p)
    return sample(lambda chance: _next_geometric(stream, chance), size, p, dtype=default_integer())


@legacy(np.random.negative_binomial)
def negative_binomial(stream, n, p, size=None):
    check_positive(n, "n")
    check_chance(p)
    return sample(
        lambda n, p: next_poisson(stream, (1 - p) / p * next_gamma(stream, n)),
        size,
        n,
        p,
        dtype=default_integer(),
    )


def _vectors(parameters, size, dtype, fill):
    if parameters.ndim != 1:
        p.refuse("this distribution takes a one-dimensional array", "call it for each row")
    result = np.zeros((() if size is None else new_shape(size)) + parameters.shape, dtype)
    in_c_order(result.shape[:-1], lambda index: fill(result[index + (...,)]))
    return result


@legacy(np.random.dirichlet)
def dirichlet(stream, alpha, size=None):
    def fill(vector):
        total = 0.0
        for at in range(len(vector)):
            vector[at] = next_gamma(stream, shapes[at])
            total += vector[at]
        for at in range(len(vector)):
            vector[at] *= 1 / total

    shapes = np.asarray(alpha, FLOAT64)
    check_positive(shapes, "alpha")
    return _vectors(shapes, size, FLOAT64, fill)


@legacy(np.random.multinomial)
def multinomial(stream, n, pvals, size=None):
    def fill(counts):
        left, mass = p.index(n), np.float64(1)
        for at in range(len(counts) - 1):
            if left > 0:
                chance = chances[at] / mass
                counts[at] = next_binomial(stream, np.float64(left), chance) if chance > 0 else 0
                left, mass = left - int(counts[at]), mass - chances[at]
        counts[-1:] = left

    chances = np.asarray(pvals, FLOAT64)
    if not everywhere((chances >= 0) & (chances <= 1)):
        raise ValueError("pvals < 0, pvals > 1 or pvals contains NaNs")
    if np.sum(chances[:-1]) > 1 + 1e-12:
        raise ValueError("sum(pvals[:-1]) > 1.0")
    check_not_negative(n, "n")
    return _vectors(chances, size, default_integer(), fill)
