"""Python's `random`: CPython's stream in serial code, and Philox in a region."""

import math
import operator
import random

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, UINT64, is_array
from anyjit.lib.random import streams
from anyjit.lib.random.marks import mark_use
from anyjit.lib.scalars.integers import magnitude
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

# Which of the serial streams this module draws from.
_STREAM = 1


def _log(x):
    return float(streams.log(_STREAM, np.float64(x)))


def _exp(x):
    return float(streams.exp(_STREAM, np.float64(x)))


def _power(x, y):
    return float(streams.power(_STREAM, np.float64(x), np.float64(y)))


@override(random.seed)
def seed(a):
    if p.in_region():
        # All iterations seed one state, so they must run in order.
        mark_use(0)
    p.service("random_seed", p.cast(magnitude(operator.index(a)), INT64), streams.in_runtime(_STREAM))


@override(random.random)
def unit():
    return float(streams.next_double(_STREAM))


def _bits(count):
    if count <= 32:
        return streams.next_words(_STREAM, 1)[0] >> p.cast(32 - count, UINT64)
    low, high = streams.next_words(_STREAM, 2)
    return low | high >> p.cast(64 - count, UINT64) << 32


@override(random.getrandbits)
def getrandbits(k, /):
    if k < 0:
        raise ValueError("number of bits must be non-negative")
    p.require_to_fit(k <= 64)
    if k > 64:
        raise OverflowError("a Python int must fit in 64 bits")
    bits = _bits(p.index(k)) if k else np.uint64(0)
    if p.follows_numba():
        return bits
    return p.to_python(p.cast(bits, INT64) if p.is_constant(k) and k < 64 else bits)


def _below(limit):
    count = 64 - int(p.unary("leading_zeros", p.cast(limit, UINT64)))
    while True:
        value = p.to_python(p.cast(_bits(count), INT64))
        if value < limit:
            return value


@override(random.randrange)
def randrange(start, stop=None, step=1):
    if stop is None and step != 1:
        raise TypeError("Missing a non-None stop argument")
    choices = range(start) if stop is None else range(start, stop, step)
    if len(choices) == 0:
        raise ValueError("empty range for randrange()")
    return choices.start + choices.step * _below(len(choices))


@override(random.randint)
def randint(a, b):
    return randrange(a, operator.add(operator.index(b), 1))


@override(random.choice)
def choice(seq):
    if len(seq) == 0:
        raise IndexError("Cannot choose from an empty sequence")
    return seq[_below(len(seq))]


@override(random.choices)
def choices(population, weights=None, *, cum_weights=None, k=1):
    count = len(population)
    if weights is None and cum_weights is None:
        return [population[math.floor(unit() * count)] for _ in range(k)]
    if weights is not None and cum_weights is not None:
        raise TypeError("Cannot specify both weights and cumulative weights")
    bounds = np.cumsum(weights) if cum_weights is None else np.asarray(cum_weights)
    if len(bounds) != count:
        raise ValueError("The number of weights does not match the population")
    total = float(bounds[-1])
    if total <= 0:
        raise ValueError("Total of weights must be greater than zero")
    if not math.isfinite(total):
        raise ValueError("Total of weights must be finite")
    return [population[np.searchsorted(bounds[:-1], unit() * total, "right")] for _ in range(k)]


@override(random.sample)
def sample(population, k):
    if not isinstance(population, (list, tuple, range, str)):
        raise TypeError("Population must be a sequence.  For dicts or sets, use sorted(d).")
    count, positions = len(population), p.alloc((max(p.index(k), 0),), INT64)
    if not 0 <= k <= count:
        raise ValueError("Sample larger than population or is negative")
    # CPython keeps what is left if that takes less memory than a set of what is taken.
    if count <= 21 + (4 ** math.ceil(_log(k * 3) / _log(4)) if k > 5 else 0):
        left = np.arange(count)
        for at in range(k):
            other = _below(count - at)
            positions[at], left[other] = left[other], left[count - at - 1]
    else:
        taken = set()
        while len(taken) < k:
            position = _below(count)
            positions[len(taken)] = position
            taken.add(position)
    return [population[int(position)] for position in positions]


@override(random.shuffle)
def shuffle(x):
    if is_array(x) and x.ndim != 1:
        p.refuse("random.shuffle would repeat the rows of this array", "use np.random.shuffle")
    for at in range(len(x) - 1, 0, -1):
        other = _below(at + 1)
        x[at], x[other] = x[other], x[at]


@override(random.uniform)
def uniform(a, b):
    return a + (b - a) * unit()


@override(random.triangular)
def triangular(low=0.0, high=1.0, mode=None):
    drawn = unit()
    if mode is not None and high == low:
        return low
    peak = 0.5 if mode is None else (mode - low) / (high - low)
    if drawn > peak:
        return high + (low - high) * math.sqrt((1.0 - drawn) * (1.0 - peak))
    return low + (high - low) * math.sqrt(drawn * peak)


@override(random.gauss)
def gauss(mu=0.0, sigma=1.0):
    """Box and Muller's method. The serial stream keeps its second variate for the next draw."""
    if not p.in_region():
        spare = float(streams.swap_spare(_STREAM, np.nan))
        if spare == spare:
            return mu + spare * sigma
    angle = unit() * math.tau
    radius = float(np.sqrt(-2.0 * _log(1.0 - unit())))
    if not p.in_region():
        streams.swap_spare(_STREAM, float(streams.sin(_STREAM, np.float64(angle))) * radius)
    return mu + float(streams.cos(_STREAM, np.float64(angle))) * radius * sigma


_RATIO_BOUND = 4 * math.exp(-0.5) / math.sqrt(2.0)


@override(random.normalvariate)
def normalvariate(mu=0.0, sigma=1.0):
    """Kinderman and Monahan's ratio of uniforms (1977)."""
    while True:
        across, height = unit() - 0.5, 1.0 - unit()
        ratio = _RATIO_BOUND * across / height
        if ratio * ratio / 4.0 <= -_log(height):
            return mu + ratio * sigma


@override(random.lognormvariate)
def lognormvariate(mu, sigma):
    return _exp(normalvariate(mu, sigma))


@override(random.expovariate)
def expovariate(lambd=1.0):
    return -_log(1.0 - unit()) / lambd


@override(random.paretovariate)
def paretovariate(alpha):
    return _power(1.0 - unit(), -1.0 / alpha)


@override(random.weibullvariate)
def weibullvariate(alpha, beta):
    return alpha * _power(expovariate(), 1.0 / beta)


@override(random.vonmisesvariate)
def vonmisesvariate(mu, kappa):
    """Best and Fisher (1979)."""
    if kappa <= 1e-6:
        return math.tau * unit()
    half = 0.5 / kappa
    bound = half + math.sqrt(1.0 + half * half)
    while True:
        cosine = float(streams.cos(_STREAM, np.float64(math.pi * unit())))
        slope, height = cosine / (bound + cosine), unit()
        if height < 1.0 - slope * slope or height <= (1.0 - slope) * _exp(slope):
            break
    angle = math.acos((1.0 / bound + cosine) / (1.0 + 1.0 / bound * cosine))
    return (mu + angle if unit() > 0.5 else mu - angle) % math.tau


def _large_gamma(shape):
    """Cheng (1977)."""
    spread = math.sqrt(2.0 * shape - 1.0)
    while True:
        first = unit()
        if 1e-7 < first < 0.9999999:
            logit = _log(first / (1.0 - first)) / spread
            value, height = shape * _exp(logit), first * first * (1.0 - unit())
            level = shape - _log(4.0) + (shape + spread) * logit - value
            if level + (1.0 + _log(4.5)) - 4.5 * height >= 0.0 or level >= _log(height):
                return value


def _small_gamma(shape):
    """Ahrens and Dieter's GS (1974)."""
    area = (math.e + shape) / math.e
    while True:
        place = area * unit()
        value = _power(place, 1.0 / shape) if place <= 1.0 else -_log((area - place) / shape)
        if unit() <= (_exp(-value) if place <= 1.0 else _power(value, shape - 1.0)):
            return value


@override(random.gammavariate)
def gammavariate(alpha, beta):
    if alpha <= 0 or beta <= 0:
        raise ValueError("gammavariate: alpha and beta must be > 0.0")
    shape = float(alpha)
    return (_large_gamma(shape) if shape > 1 else expovariate() if shape == 1 else _small_gamma(shape)) * beta


@override(random.betavariate)
def betavariate(alpha, beta):
    first = gammavariate(alpha, 1.0)
    return first / (first + gammavariate(beta, 1.0)) if first else 0.0
