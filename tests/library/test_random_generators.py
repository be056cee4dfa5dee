import random

import anyjit
import numpy as np
import pytest
from oracle import check, compare

X = np.array([0.5, 1.0, 2.5])


def then_one_more(draw):
    return lambda rng: (draw(rng), rng.random())


@pytest.mark.parametrize("bits", [np.random.PCG64, np.random.MT19937])
@pytest.mark.parametrize(
    "draw",
    [
        lambda g: (g.random((2, 3)), g.uniform(-1, X), g.standard_normal(), g.normal(X, 2, (9, 3))),
        lambda g: (g.lognormal(), g.exponential(X), g.standard_exponential(4), g.laplace(), g.logistic(X)),
        lambda g: (g.gumbel(), g.rayleigh(X), g.standard_gamma(X), g.gamma(X, 2), g.beta(X, 2), g.pareto(X)),
        lambda g: (g.chisquare(3), g.standard_t(X), g.standard_cauchy(), g.weibull(X), g.poisson(9 * X)),
        lambda g: (g.integers(6), g.integers(-5, 2**50, 7), g.integers(1, 3, (2, 9), endpoint=True)),
        lambda g: (g.geometric(0.2), g.choice(9), g.choice(X, 5), g.permutation(9), g.permutation(np.eye(4))),
    ],
)
def test_a_generator_gives_numpys_stream(draw, bits):
    check(then_one_more(draw), np.random.Generator(bits(7)))


def test_the_callers_generator_moves_on_even_as_a_closure():
    ours, numpys = np.random.default_rng(1), np.random.default_rng(1)
    draw = anyjit.njit(lambda: ours.normal())
    assert [draw(), draw(), ours.normal()] == numpys.normal(size=3).tolist()


@pytest.mark.parametrize(
    "draw", [lambda g: g.normal(0, -1), lambda g: g.integers(3, 3), lambda g: g.beta(0, 1)]
)
def test_bad_parameters_raise(draw):
    assert isinstance(check(draw, np.random.default_rng(0)), ValueError)


def test_a_generator_that_iterations_share_makes_a_loop_serial():
    def fill(a, rng):
        for i in anyjit.prange(len(a)):
            a[i] = rng.random()

    with pytest.warns(anyjit.ParallelWarning):
        check(fill, np.zeros(5000), np.random.default_rng(0), parallel=True)


def rarer_distributions(g, x):
    noncentral = g.noncentral_chisquare(3 * x, 2, 20), g.noncentral_f(3, x, 1), g.f(x, 2), g.wald(x, 2)
    discrete = g.logseries(x, 20), g.zipf(1 + x, 20), g.binomial(40, x), g.negative_binomial(3, x)
    urns = g.hypergeometric(7, 90, 5, 9), g.hypergeometric(200, 90, 60, 9), g.bytes(7)
    return noncentral, discrete, urns, g.vonmises(1, 5 * x, 20), g.power(x), g.triangular(-1, x, 2)


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])
def test_the_rarer_distributions(make):
    draws = anyjit.njit(rarer_distributions, cache=False)
    for x in 0.2, 0.9, 0.0, 1.0, -1.0:
        compare(draws, make(1), x)


def test_dtypes_and_outputs():
    @anyjit.njit(cache=False)
    def draws(g, out):
        singles = (
            g.random(3, np.float32),
            g.standard_normal(3, np.float32),
            g.standard_gamma(2, 3, np.float32),
        )
        return singles, g.standard_exponential(3, method="inv"), g.random(out=out)

    for out in np.zeros((2, 3)).T, np.zeros((2, 4))[:, ::2]:
        compare(draws, np.random.default_rng(1), out)


def test_narrow_integers_share_words_as_in_numpy():
    @anyjit.njit(cache=False)
    def draws(g, state, low, high):
        own = (
            g.integers(low, high, 9, np.int8),
            g.integers(0, 2, 40, bool),
            g.integers(0, 2**64, 2, np.uint64),
        )
        return own, state.randint(low, high, 9, np.int8), state.randint(np.arange(5), 9, dtype=np.uint16)

    for low, high in (-3, 100), (0, 128), (0, 129), (5, 5):
        compare(draws, np.random.default_rng(1), np.random.RandomState(1), low, high)


def test_choices():
    @anyjit.njit(cache=False)
    def draws(g, population, count, m, weights):
        different = g.choice(population, count, False), g.choice(population, count, False, shuffle=False)
        return different, g.choice(m, 2, False, weights), g.choice(m, 2, axis=1), g.choice(["a", "bc"], 3)

    for population, count, total in (10, 5, 1), (20000, 900, 1), (20000, 5, 1), (10, 11, 1), (10, 0, 2):
        compare(draws, np.random.default_rng(1), population, count, np.eye(3, 4), X * total / X.sum())


def test_shuffles_along_axes():
    @anyjit.njit(cache=False)
    def draws(g, m, axis):
        g.shuffle(m, axis)
        return g.permutation(m, axis), g.permuted(m), g.permuted(m, axis=axis)

    for axis in 0, 1, 2:
        compare(draws, np.random.default_rng(1), np.arange(12).reshape(3, 4).T, axis)


def test_vectors_of_counts_and_shares():
    @anyjit.njit(cache=False)
    def draws(g, count, chances):
        shares = g.dirichlet(chances, 2), g.dirichlet(chances / 100)
        return g.multinomial(count, chances, 2), shares, g.multivariate_hypergeometric([3, 4, 5], count)

    for count, chances in (5, X / X.sum()), (5, np.array([0, 1.0, 0])), (50, X / X.sum()), (5, X):
        compare(draws, np.random.default_rng(1), count, chances)


def test_correlated_normals():
    @anyjit.njit(cache=False)
    def draws(g, state, cov):
        own = g.multivariate_normal(X, cov, 4, "raise"), g.multivariate_normal(X, cov, method="eigh")
        return own, state.multivariate_normal(X, cov, (2, 2))

    for cov in np.outer(X, X) + np.diag(X), -np.eye(3), np.eye(2):
        compare(draws, np.random.default_rng(1), np.random.RandomState(1), cov, ulps=50, scale=1)


def test_the_standard_librarys_samples():
    @anyjit.njit(cache=False)
    def draws(population, count):
        random.seed(3)
        weighted = random.choices("abc", X, k=count), random.choices([1, 2, 3], k=count)
        return weighted, random.sample(range(population), count), random.choice(range(2, population, 3))

    for population, count in (10, 3), (1000, 3), (60, 7), (1000, 7), (3, 7), (10, 0):
        compare(draws, population, count)
