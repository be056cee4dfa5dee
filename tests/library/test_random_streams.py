import anyjit
import numpy as np
import pytest
from anyjit.lib.random.philox import philox
from anyjit.lib.random.streams import _scaled
from oracle import check, compare

# The "philox4x32 10" lines of Random123's tests/kat_vectors: counter, key and output.
KNOWN_ANSWERS = """
00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8
ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd
243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1
"""
R = np.random
# The default, `int`, is C's `long`.
WIDE = int if np.dtype(np.long).itemsize == 8 else np.int64


def test_philox_gives_the_published_answers(mode):
    @anyjit.njit(cache=False, **mode)
    def encrypt(w):
        out = np.empty((len(w), 4), np.uint32)
        for i in anyjit.prange(len(w)):
            words = philox((w[i, 0], w[i, 1], w[i, 2], w[i, 3]), (w[i, 4], w[i, 5]))
            out[i, 0], out[i, 1], out[i, 2], out[i, 3] = words
        return out

    words = np.array([int(word, 16) for word in KNOWN_ANSWERS.split()], np.uint32).reshape(3, 10)
    np.testing.assert_array_equal(encrypt(words), words[:, 6:])


def seeded(draw):
    def run(*args):
        np.random.seed(2024)
        # The last draw shows that the stream has moved as far as NumPy's.
        return draw(*args), np.random.random()

    return run


def shuffled(x):
    rows = np.outer(x, x)
    R.shuffle(x)
    R.shuffle(rows)
    return rows


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: (R.random(), R.rand(2, 3), R.uniform(-1, 2), R.uniform(x, 9, (2, 5)), R.random_sample(0)),
        lambda x: (
            R.randn(),
            R.normal(x, 2),
            R.standard_normal((2, 2)),
            R.lognormal(1, x),
            R.standard_cauchy(3),
        ),
        lambda x: (
            R.randint(5),
            R.randint(-3, 2**40, 9, WIDE),
            R.randint(7, 8),
            R.randint(0, 9, (2, 9), np.int32),
        ),
        lambda x: (shuffled(x), R.permutation(9), R.permutation(x)),
        lambda x: (R.exponential(x), R.standard_exponential(), R.weibull(x), R.pareto(x), R.rayleigh(x)),
        lambda x: (R.laplace(1, x, (9, 5)), R.logistic(x), R.chisquare(x), R.standard_t(3, 9)),
        lambda x: (R.gamma(x, 2, (300, 5)), R.standard_gamma(0), R.beta(x, x[:, None], (50, 5, 5))),
        lambda x: (R.poisson(), R.poisson(0), R.poisson(x**3, (2000, 5))),
        lambda x: (
            R.binomial(9, 0.5),
            R.binomial([[0], [20], [200], [9000]], (x - x[0]) / 7.8, (5000, 4, 5)),
        ),
        lambda x: (R.choice(5), R.choice(x), R.choice(x, (2, 3)), R.choice(9, 4, replace=False)),
        lambda x: (
            R.choice(x, p=x / x.sum()),
            R.choice(5, 20, p=x / x.sum()),
            R.choice(x, 5, False, x / x.sum()),
        ),
    ],
)
def test_serial_code_gives_the_legacy_stream(draw):
    check(seeded(draw), np.array([0.25, 0.75, 1, 2.5, 8]))


def many_draws(n):
    doubles = (
        R.random(n),
        R.uniform(-1, np.arange(2.0), (n, 2)),
        R.exponential(2.0, n),
        R.choice(3, n, p=[0.5, 0, 0.5]).astype(WIDE),
    )
    narrow = R.randint(0, 2, n, WIDE), R.randint(-5, 1020, n, np.int32), R.randint(0, 2**32, n, WIDE)
    wider = R.randint(3, 4, n, WIDE), R.randint(0, 2**32 + 1, n, WIDE), R.randint(-(2**63), 2**62, n, WIDE)
    return doubles, narrow, wider, R.permutation(n).astype(WIDE)


@pytest.mark.parametrize("options", [{}, {"promotion": "numba"}])
def test_arrays_of_draws_follow_the_stream_across_blocks(options):
    compiled = anyjit.njit(seeded(many_draws), cache=False, **options)
    for count in (0, 1, 2, 3, 257, 624, 2049, 2050, 100_000):
        assert isinstance(compare(compiled, count), tuple)


def test_a_loop_that_draws_arrays_keeps_its_order():
    def rows(n):
        out = np.empty((n, 300))
        for at in range(n):
            R.random(7)
            out[at] = R.random(300) + R.randint(0, 9, 300)
        return out

    check(seeded(rows), 2000, parallel=True)


@pytest.mark.parametrize(
    "draw",
    [
        lambda n: R.seed(n),
        lambda n: R.normal(0, n),
        lambda n: R.randint(n),
        lambda n: R.rand(n),
        lambda n: R.beta(1, n),
        lambda n: R.poisson(n),
        lambda n: R.binomial(3, n),
        lambda n: R.choice(n),
        lambda n: R.choice(2, p=[n, 2]),
    ],
)
def test_bad_parameters_raise(draw):
    assert isinstance(check(draw, -1), ValueError)


def draws_in_a_region(count):
    np.random.seed(5)
    out = np.empty((5, count))
    for i in anyjit.prange(count):
        out[0, i], out[1, i], out[2, i] = R.random(), R.randint(10), R.normal(3, 2)
        out[3, i], out[4, i] = R.gamma(2.0), R.poisson(30)
    return out


def test_scaling_a_draw_is_exact():
    scaled = anyjit.njit(lambda w, most: _scaled((w[0], w[1], w[2], w[3]), most), cache=False)
    samples = np.random.default_rng(0).integers(0, 2**32, (20, 4), np.uint64)
    for words in [*samples, np.zeros(4, np.uint64), np.full(4, 2**32 - 1, np.uint64)]:
        fraction = sum(int(word) << 32 * at for at, word in enumerate(words))
        for most in (0, 1, 999, 2**32 - 1, 2**32, 3**39, 2**64 - 1):
            assert int(scaled(words, np.uint64(most))) == fraction * (most + 1) >> 128


def test_regions_draw_the_same_on_every_device(region):
    drawn = anyjit.njit(draws_in_a_region, cache=False, parallel=True)(20000)
    with anyjit.device_context("host"):
        on_host = anyjit.njit(draws_in_a_region, cache=False, parallel=True)(20000)
    np.testing.assert_array_equal(drawn[:2], on_host[:2])
    np.testing.assert_allclose(drawn.mean(axis=1), [0.5, 4.5, 3, 2, 30], rtol=0.03)
    np.testing.assert_allclose(drawn.var(axis=1), [1 / 12, 8.25, 4, 2, 30], rtol=0.06)
