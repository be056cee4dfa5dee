"""Generators that compiled code makes or spawns. Each gives NumPy's draws, in a `prange` loop too."""

import random

import anyjit
import numpy as np
import pytest
from anyjit import prange
from numpy.random import MT19937, PCG64DXSM, SFC64, Generator, Philox, RandomState, SeedSequence, default_rng
from oracle import check, compare, regions_backwards


def compiled(function, **options):
    return anyjit.njit(function, cache=False, **options)


def test_default_rng_with_each_kind_of_seed():
    @compiled
    def draws(seed):
        rng = default_rng(seed)
        return rng.random(), rng.integers(9, size=3, dtype=np.int32), rng

    for seed in 0, 2**40 + 1, -1, np.arange(6), SeedSequence(5), default_rng(1):
        compare(draws, seed)
    check(lambda: (default_rng(2**100 + 7).random(), default_rng([1, 2**70]).random()))


def test_with_no_seed_each_call_differs():
    draw = compiled(lambda: default_rng().integers(2**62))
    assert len({draw() for _ in range(5)}) == 5


def test_each_bit_generator_comes_back_in_its_state():
    def draws(seed):
        made = (
            Generator(PCG64DXSM(seed)),
            Generator(MT19937(seed)),
            Generator(SFC64(seed)),
            Generator(Philox(seed)),
        )
        return [rng.integers(9, size=5, dtype=np.int32) for rng in made], made

    check(draws, 77)


def test_spawning_counts_its_children():
    @compiled
    def family(parent, count):
        first, second = parent.spawn(count), parent.spawn(1)
        return first, second[0].spawn(2), default_rng(parent).spawn(1)

    for parent in SeedSequence(4), Generator(Philox(3)):
        for count in 3, 0:
            compare(family, parent, count)
        assert isinstance(compare(family, parent, -1), OverflowError | ValueError)

    def made(seed):
        sequence = SeedSequence(seed)
        return sequence.spawn(2), sequence, sequence.generate_state(3), default_rng(seed).spawn(2)

    check(made, 2**50)


class Walker:
    def __init__(self):
        self.rng = default_rng(1)

    def step(self, seed):
        if seed >= 0:
            self.rng = default_rng(seed)
        return self.rng.normal(), self.rng.spawn(1)


def test_an_attribute_holds_a_generator_that_was_passed_or_made():
    step = compiled(Walker.step)
    for seed in -1, 5:
        compare(step, Walker(), seed)


def test_stand_ins_have_numpys_classes():
    check(lambda: (type(SeedSequence(1)), type(default_rng(1)), type(Philox(1)), type(RandomState(1))))


def test_a_random_state_that_is_made():
    @compiled
    def draws(seed):
        state = RandomState(seed)
        return state.rand(2), state.randn(), state.randint(9, size=3), state.tomaxint(2), state

    for seed in 0, -1, 2**32, np.array([1, 2]), np.array([4]):
        compare(draws, seed)


def test_a_random_state_that_is_passed_keeps_its_spare_variate():
    def draws(state):
        return state.randn(), state.seed(4), state.randn(3), state.permutation(5), state.poisson(30)

    check(draws, RandomState(1))


def spawned(out, seed):
    streams = default_rng(seed).spawn(len(out))
    for at in prange(len(out)):
        out[at] = streams[at].normal(size=9).max()


def seeded(out, seed):
    for at in prange(len(out)):
        rng = default_rng([seed, at])
        out[at] = rng.normal() + rng.integers(9)


def seeded_states(out, seed):
    for at in prange(len(out)):
        out[at] = RandomState(seed + at).normal()


@pytest.mark.parametrize("fill", [spawned, seeded, seeded_states])
def test_a_generator_for_each_iteration_draws_in_parallel(fill):
    fill = compiled(fill, parallel=True)
    # A loop that was left serial would also fail here, by its warning.
    compare(fill, np.zeros(3000), 7)
    with regions_backwards():
        compare(fill, np.zeros(50), 7)


def test_seeding_the_shared_state_makes_a_loop_serial():
    def fill(out):
        for at in prange(len(out)):
            np.random.seed(at)
            random.seed(at)
            out[at] = np.random.normal() + random.random()
        return np.random.rand()

    with pytest.warns(anyjit.ParallelWarning):
        check(fill, np.zeros(50), parallel=True)
