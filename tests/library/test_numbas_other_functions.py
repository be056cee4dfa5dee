"""The rest of what programs written for Numba call."""

import functools
import random

import anyjit
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view
from oracle import check

M = np.array([[3.0, -1, 0, 2.5], [0, 7, -4, 1], [9, 0.5, 2, -8]])
R = np.random


@pytest.mark.parametrize(
    "call",
    [
        lambda m: (np.delete(m, 1), np.delete(m, [0, -1], 1), np.delete(m, slice(1, None), 0)),
        lambda m: (np.insert(m, 2, 9), np.insert(m, 1, m[:, 0], 1), np.insert(m[0], [3, 0, -1], m[:, 1])),
        lambda m: (np.insert(m[0], 4, m[1]), np.insert(m, [1], m[:, :2], -1)),
        lambda m: (np.resize(m, (5, 3)), np.resize(m[:0], 2), [np.rot90(m, k) for k in (-1, 0, 1, 2)]),
        lambda m: np.rot90(m, int(m[0, 0])),
        lambda m: (np.trim_zeros(m[1]), np.trim_zeros(m[0, :3], "b"), np.trim_zeros(0 * m[0])),
        lambda m: (np.extract(m > 1, m), np.select([m > 2, m < 0], [m, -m], 5), np.diagflat(m[:2, :2], 1)),
        lambda m: (np.tril_indices_from(m, 1), np.triu_indices_from(m), np.asarray_chkfinite(m)),
        lambda m: (
            np.union1d(m, m + 1),
            np.intersect1d(m, m + 1),
            np.setdiff1d(m, m + 1),
            np.setxor1d(m, -m),
        ),
        lambda m: (np.angle(m + 1j), np.angle(m, True), np.angle(1j), np.isreal(m * 1j), np.iscomplex(m)),
        lambda m: (np.isposinf(1 / m), np.isneginf(-1 / m), np.sinc(m / 3.3), np.sinc(0)),
        lambda m: (np.ediff1d(m), np.ediff1d(m, 1.0, m[0]), np.unwrap(m), np.unwrap(m, axis=0, period=4.0)),
        lambda m: (np.geomspace(1, 9, 5), np.geomspace(-8.0, -1, 3, False), np.kaiser(9, 6), np.kaiser(1, 2)),
        lambda m: (np.vander(m[0]), np.vander(m[0], 2, True), np.polyval(m[0], m), np.linalg.cond(m)),
        lambda m: (m.view(np.int64), m.T.view("u8"), m.view(np.uint8), m[::2].view(np.complex128)),
        lambda m: (m[0, 0].view(np.int64), np.float32(1).view(np.int32), (m > 0).view(np.uint8)),
        lambda m: (sliding_window_view(m, 2, 1), sliding_window_view(m, (2, 2)), as_strided(m, (3,), (40,))),
        lambda m: (np.broadcast_shapes(m.shape, 4, ()), np.broadcast_arrays(m, m[0], 1)),
        lambda m: [i + 10 * j for i, j in np.ndindex(m.shape)] + [i for (i,) in np.ndindex(2)],
        lambda m: [x * i for (i, _), x in np.ndenumerate(m.T)] + [x + 0 for x in np.nditer(m.T)],
        lambda m: ([x * at for at, x in enumerate(m.T.flat)], sum(m.flat)),
        lambda m: (functools.reduce(lambda a, b: a - b, m[0]), functools.reduce(max, (1, 5), 3)),
    ],
)
def test_it_gives_numpys_answer(call):
    check(call, M, ulps=16, scale=1)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: np.delete(m, 12),
        lambda m: np.insert(m, 5, 0, 1),
        lambda m: np.asarray_chkfinite(1 / m),
        lambda m: m.T.view(np.uint8),
        lambda m: m[:, :3].view(np.complex128),
        lambda m: sliding_window_view(m, 5, 1),
        lambda m: np.geomspace(0, m[0, 0]),
        lambda m: random.randrange(len(m), 0),
        lambda m: R.triangular(1, 0, 2),
        lambda m: R.geometric(m),
        lambda m: R.multinomial(3, [0.9, 0.9, 0.1]),
    ],
)
def test_it_raises_what_numpy_does(call):
    assert isinstance(check(call, M, messages=False), ValueError | IndexError)


def test_a_store_through_a_view_of_another_type_is_seen(mode):
    def flip_signs(a):
        before = a.sum()
        a.view(np.uint64)[...] ^= np.uint64(1) << np.uint64(63)
        a.view(np.uint8)[:, 0] = 1
        return before, a * 2

    check(flip_signs, M, **mode)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: (R.f(3, 5, 9), R.gumbel(1, 2, 9), R.power(3, 9), R.triangular(0, 1, 4, 9), R.wald(2, 3, 9)),
        lambda: (R.geometric(0.6, 20), R.geometric(0.05, 20), R.negative_binomial(4, 0.3, 20)),
        lambda: (R.dirichlet(np.arange(1.0, 4), 5), R.multinomial(20, [0.2, 0.1, 0.4, 0.3], (2, 3))),
    ],
)
def test_numpys_other_distributions(draw):
    check(lambda: (R.seed(5), draw(), R.random()), ulps=4)


@pytest.mark.parametrize("seed", [0, 12345, -(2**40) - 7])
def test_pythons_random_has_cpythons_stream(seed):
    def draws(seed, a):
        random.seed(seed)
        R.seed(1)
        random.shuffle(a)
        found = [(random.random(), R.random(), random.uniform(2, 5), random.triangular(0, 4, 1)) for _ in a]
        whole = [(random.randint(1, 6), random.randrange(9, -(2**50), -3), random.getrandbits(40)) for _ in a]
        normal = [(random.gauss(1, 2), random.normalvariate(), random.lognormvariate(0, 1)) for _ in a]
        gamma = [(random.gammavariate(n / 2, 2.0), random.betavariate(2, n)) for n in range(1, 30)]
        rest = random.expovariate(2), random.paretovariate(3), random.weibullvariate(1, 2), random.choice(a)
        return found, whole, normal, gamma, rest

    check(draws, seed, np.arange(20), ulps=8, scale=1)


def test_pythons_random_repeats_in_a_region(region):
    @anyjit.njit(parallel=True)
    def draw(n):
        random.seed(3)
        out = np.empty(n)
        for i in anyjit.prange(n):
            out[i] = random.random()
        return out

    first = draw(10_000)
    np.testing.assert_array_equal(first, draw(10_000))
    assert abs(first.mean() - 0.5) < 0.02
