"""The legacy stream's noncentral, circular and remaining discrete distributions."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, highest
from anyjit.lib.random.checks import (
    check_holds,
    check_logseries,
    check_not_negative,
    check_positive,
    check_urn,
)
from anyjit.lib.random.distributions import next_gamma, next_poisson
from anyjit.lib.random.legacy import default_integer, legacy
from anyjit.lib.random.streams import arccos, cos, exp, log, next_double, next_normal, power, sample
from anyjit.lib.scalars.math import log_gamma

EXACT_ARITHMETIC = True


def _next_noncentral(stream, freedom, shift):
    if shift != 0 and freedom > 1:
        central = 2 * next_gamma(stream, (freedom - 1) / 2)
        normal = next_normal(stream) + np.sqrt(shift)
        return central + normal * normal
    extra = next_poisson(stream, shift / 2) if shift > 0 else int(shift != shift and next_double(stream) < 0)
    value = 2 * next_gamma(stream, (freedom + 2 * extra) / 2)
    return value if shift == shift else shift


@legacy(np.random.noncentral_chisquare)
def noncentral_chisquare(stream, df, nonc, size=None):
    check_positive(df, "df")
    check_not_negative(nonc, "nonc")
    return sample(lambda df, nonc: _next_noncentral(stream, df, nonc), size, df, nonc)


@legacy(np.random.noncentral_f)
def noncentral_f(stream, dfnum, dfden, nonc, size=None):
    def draw(above, below, shift):
        return _next_noncentral(stream, above, shift) * below / (2 * next_gamma(stream, below / 2) * above)

    check_positive(dfnum, "dfnum")
    check_positive(dfden, "dfden")
    check_not_negative(nonc, "nonc")
    return sample(draw, size, dfnum, dfden, nonc)


def _next_von_mises(stream, centre, kappa):
    """Best and Fisher (1979), with a wrapped Cauchy envelope."""
    if kappa != kappa:
        return kappa
    if kappa < 1e-8:
        return np.pi * (2 * next_double(stream) - 1)
    tau = 1 + np.sqrt(1 + 4 * kappa * kappa)
    rho = (tau - np.sqrt(2 * tau)) / (2 * kappa)
    envelope = 1 / kappa + kappa if kappa < 1e-5 else (1 + rho * rho) / (2 * rho)
    while True:
        turn = cos(stream, np.pi * next_double(stream))
        cosine = (1 + envelope * turn) / (envelope + turn)
        gap, height = kappa * (envelope - cosine), next_double(stream)
        if gap * (2 - gap) - height >= 0 or log(stream, gap / height) + 1 - gap >= 0:
            break
    angle = centre + arccos(stream, cosine) * (-1 if next_double(stream) < 0.5 else 1)
    return (np.fmod(abs(angle) + np.pi, 2 * np.pi) - np.pi) * (-1 if angle < 0 else 1)


@legacy(np.random.vonmises)
def vonmises(stream, mu, kappa, size=None):
    check_not_negative(kappa, "kappa")
    return sample(lambda mu, kappa: _next_von_mises(stream, mu, kappa), size, mu, kappa)


def _next_zipf(stream, exponent):
    """Devroye's rejection from a Pareto variate (1986)."""
    tail = exponent - 1
    limit = power(stream, np.float64(2), tail)
    while True:
        rest, height = 1 - next_double(stream), next_double(stream)
        value = np.floor(power(stream, rest, -1 / tail))
        if 1 <= value <= np.float64(highest(default_integer())):
            ratio = power(stream, 1 + 1 / value, tail)
            if height * value * (ratio - 1) / (limit - 1) <= ratio / limit:
                return p.cast(value, INT64)


@legacy(np.random.zipf)
def zipf(stream, a, size=None):
    check_holds(np.asarray(a) > 1, "a <= 1", "a", a)
    return sample(lambda a: _next_zipf(stream, a), size, a, dtype=default_integer())


def _next_logarithmic(stream, chance):
    """Kemp's LK (1981)."""
    while True:
        height = next_double(stream)
        if height >= chance:
            return p.cast(1, INT64)
        ratio = 1 - exp(stream, log(stream, 1 - chance) * next_double(stream))
        if height > ratio * ratio:
            return p.cast(1 if height >= ratio else 2, INT64)
        value = np.floor(1 + log(stream, height) / log(stream, ratio))
        if value >= 1 and height != 0:
            return p.cast(value, INT64)


@legacy(np.random.logseries)
def logseries(stream, p, size=None):
    check_logseries(p)
    return sample(lambda chance: _next_logarithmic(stream, chance), size, p, dtype=default_integer())


def _fewer_by_urn(stream, fewer, total, taken):
    """How many of the rarer kind are among those taken, one at a time."""
    left = fewer
    for remaining in range(int(taken), 0, -1):
        if left <= 0:
            break
        left -= np.floor(next_double(stream) + left / (total - taken + remaining))
    return fewer - left


def _fewer_by_ratio(stream, fewer, total, taken):
    """The same among those taken or those left, whichever are fewer. Stadlober's ratio of uniforms (1989)."""
    part, share = min(taken, total - taken), fewer / total

    def weight(k):
        rest = total - fewer - part + k
        return log_gamma(k + 1) + log_gamma(fewer - k + 1) + log_gamma(part - k + 1) + log_gamma(rest + 1)

    centre = part * share + 0.5
    spread = np.sqrt((total - part) * taken * share * (1 - share) / (total - 1) + 0.5)
    width = 1.7155277699214135 * spread + 0.8989161620588988
    peak = weight(np.floor((part + 1) * (fewer + 1) / (total + 2)))
    limit = min(min(part, fewer) + 1, np.floor(centre + 16 * spread))
    while True:
        x, y = next_double(stream), next_double(stream)
        place = centre + width * (y - 0.5) / x
        if 0 <= place < limit:
            level = peak - weight(np.floor(place))
            if x * (4 - x) - 3 <= level or (x * (x - level) < 1 and 2 * log(stream, x) <= level):
                return np.floor(place)


def _next_hypergeometric(stream, good, bad, taken):
    fewer, total = min(good, bad), good + bad
    if taken <= 10:
        count = _fewer_by_urn(stream, fewer, total, taken)
        return p.cast(taken - count if good > bad else count, INT64)
    count, part = _fewer_by_ratio(stream, fewer, total, taken), min(taken, total - taken)
    count = part - count if good > bad else count
    return p.cast(good - count if part < taken else count, INT64)


@legacy(np.random.hypergeometric)
def hypergeometric(stream, ngood, nbad, nsample, size=None):
    check_urn(ngood, nbad, nsample)
    check_holds(np.asarray(nsample) >= 1, "nsample < 1", "nsample", ngood, nbad, nsample)
    return sample(
        lambda *each: _next_hypergeometric(stream, *each), size, ngood, nbad, nsample, dtype=default_integer()
    )
