"""Seeding `np.random`, its uniform and normal draws, and shuffles and choices."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import (
    INT64,
    UINT64,
    counted,
    everywhere,
    is_array,
    is_number,
    new_shape,
    size_of,
)
from anyjit.lib.random.checks import check_not_negative
from anyjit.lib.random.choosing import checked_weights, chosen_from, swapper, weighted_positions
from anyjit.lib.random.legacy import default_integer, legacy
from anyjit.lib.random.legacy_integers import BLOCK, randint
from anyjit.lib.random.marks import mark_use
from anyjit.lib.random.seeding import HEADER, seeds_of
from anyjit.lib.random.streams import (
    draws_in_bulk,
    in_runtime,
    next_bounded,
    next_many_bounded,
    sample_normal,
    sample_uniform,
)
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


@override(np.random.seed)
def seed(seed=None):
    seed = seeds_of(None)[HEADER] if seed is None else seed
    if not is_number(seed):
        p.refuse("np.random.seed takes one integer in compiled code", "draw from np.random.RandomState(seed)")
    if p.in_region():
        # All iterations seed one state, so they must run in order.
        mark_use(0)
    if not 0 <= p.index(seed) <= 0xFFFFFFFF:
        raise ValueError("Seed must be between 0 and 2**32 - 1")
    p.service("random_seed", seed, in_runtime(0))


@legacy(np.random.random, np.random.random_sample, np.random.ranf, np.random.sample)
def random(stream, size=None):
    return sample_uniform(stream, None, size)


@legacy(np.random.rand)
def rand(stream, *shape):
    return sample_uniform(stream, None, shape or None)


@legacy(np.random.uniform)
def uniform(stream, low=0.0, high=1.0, size=None):
    width = np.subtract(high, low, dtype=np.float64)
    if not everywhere(np.isfinite(width)):
        raise OverflowError("Range exceeds valid bounds")
    return sample_uniform(stream, lambda unit, low, width: low + width * unit, size, low, width)


@legacy(np.random.standard_normal)
def standard_normal(stream, size=None):
    return sample_normal(stream, lambda normal: normal, size)


@legacy(np.random.randn)
def randn(stream, *shape):
    return standard_normal(stream, shape or None)


@legacy(np.random.normal)
def normal(stream, loc=0.0, scale=1.0, size=None):
    check_not_negative(scale, "scale")
    return sample_normal(stream, lambda normal, loc, scale: loc + scale * normal, size, loc, scale)


@legacy(np.random.shuffle)
def shuffle(stream, x):
    swap = swapper(x)
    if not draws_in_bulk(stream):
        for at in range(len(x) - 1, 0, -1):
            swap(at, p.index(next_bounded(stream, p.cast(at, UINT64))))
        return
    # With the places drawn ahead, the swaps wait for memory together.
    for top in range(len(x) - 1, 0, -BLOCK):
        others = next_many_bounded(min(BLOCK, top), p.cast(top, UINT64), 1)
        for step in range(len(others)):
            swap(top - step, p.index(p.cast(p.read(others, (step,)), INT64)))


@legacy(np.random.permutation)
def permutation(stream, x):
    result = np.arange(p.index(x), dtype=default_integer()) if is_number(x) else np.array(x)
    if result.ndim == 0:
        raise IndexError("x must be an integer or at least 1-dimensional")
    shuffle(stream, result)
    return result


@legacy(np.random.choice)
def choice(stream, a, size=None, replace=True, p=None):
    return chosen_from(a, lambda a: _choice(stream, a, size, replace, p))


def _choice(stream, a, size, replace, weights):
    if is_array(a) and a.ndim > 1:
        raise ValueError("a must be 1-dimensional")
    population = len(a) if is_array(a) else p.index(counted(a))
    shape = () if size is None else new_shape(size)
    count = size_of(shape)
    if population <= 0 and count != 0:
        rule = "'a' cannot be empty" if is_array(a) else "a must be greater than 0"
        raise ValueError(f"{rule} unless no samples are taken")
    weights = None if weights is None else checked_weights(weights, population, True)
    if not replace and count > population:
        raise ValueError("Cannot take a larger sample than population when 'replace=False'")
    if weights is None:
        positions = (
            randint(stream, 0, population, count) if replace else permutation(stream, population)[:count]
        )
    else:
        positions = weighted_positions(weights, count, replace, lambda n: sample_uniform(stream, None, n))
    if size is None:
        return a[positions[0]] if is_array(a) else int(positions[0])
    return np.reshape(a[positions] if is_array(a) else np.asarray(positions, default_integer()), shape)
