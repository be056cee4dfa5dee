import anyjit
import numpy as np
import pytest
from oracle import check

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


def test_a_region_is_refused():
    @anyjit.njit(parallel=True)
    def fill(a, rng):
        for i in anyjit.prange(len(a)):
            a[i] = rng.random()

    with pytest.raises(anyjit.TypingError, match="cannot draw in a parallel region"):
        fill(np.zeros(9), np.random.default_rng(0))
