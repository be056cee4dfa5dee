"""What the distributions of `scipy.stats` share: location, scale, supports, bad parameters and freezing."""

import dataclasses
from typing import Any

import numpy as np
from scipy import stats

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.operands import FLOAT64, anywhere, broadcasts_to, everywhere, new_shape, real_only

EXACT_ARITHMETIC = True

_DEFAULTS = {"loc": 0.0, "scale": 1.0}


@dataclasses.dataclass(eq=False)
class Distribution:
    """A family gives its standard form in the private methods, which see only points inside the support."""

    _shapes = ()
    _placing = ("loc", "scale")

    def _is_valid(self, *shapes):
        return all(shape > 0 for shape in shapes)

    def _support(self, *shapes):
        return 0.0, np.inf

    def _logcdf(self, x, *shapes):
        below = self._cdf(x, *shapes)
        return np.log(below) if below < 0.5 else np.log1p(-self._sf(x, *shapes))

    def _logsf(self, x, *shapes):
        above = self._sf(x, *shapes)
        return np.log(above) if above < 0.5 else np.log1p(-self._cdf(x, *shapes))

    def _isf(self, q, *shapes):
        return self._ppf(1 - q, *shapes)

    def _parameters(self, args, kwds):
        """The location, the scale and the shapes."""
        names = self._shapes + self._placing
        if len(args) > len(names):
            p.refuse(f"{self._name} takes at most {len(names)} parameters", "pass fewer")
        for name in kwds:
            if name not in names[len(args) :]:
                p.refuse(f"{self._name} does not take `{name}` here", "check its parameters")

        def value(name):
            if name in names[: len(args)]:
                return args[names.index(name)]
            if name not in kwds and name not in _DEFAULTS:
                p.refuse(f"{self._name} needs its parameter `{name}`", "pass it")
            return kwds[name] if name in kwds else _DEFAULTS[name]

        return tuple([value(name) for name in ("loc", "scale") + self._shapes])

    def _map(self, function, x, args, kwds, *others):
        """`function(x, loc, scale, shapes, *others)` for each element, or NaN for bad parameters."""

        def element(*numbers):
            real_only(*numbers)
            x, loc, scale, *rest = [p.cast(number, FLOAT64) for number in numbers]
            shapes, others = tuple(rest[: len(self._shapes)]), rest[len(self._shapes) :]
            value = p.cast(function(x, loc, scale, shapes, *others), FLOAT64)
            return p.select((scale > 0) & self._is_valid(*shapes), value, np.nan)

        return map_elements(element, x, *self._parameters(args, kwds), *others)

    def _tail(self, inside, before, after, x, args, kwds):
        def element(x, loc, scale, shapes):
            x, (low, high) = (x - loc) / scale, self._support(*shapes)
            is_before = x < low if len(self._placing) == 1 else x <= low
            value = p.select(is_before, before, p.select(x >= high, after, inside(x, *shapes)))
            return p.select(x == x, value, np.nan)

        return self._map(element, x, args, kwds)

    def _quantile(self, inside, first, q, args, kwds):
        def element(q, loc, scale, shapes):
            low, high = self._support(*shapes)
            if 0 < q < 1 and self._is_valid(*shapes):
                return inside(q, *shapes) * scale + loc
            low = low - 1 if len(self._placing) == 1 else low
            return p.select(q == first, low, p.select(q == 1 - first, high, np.nan)) * scale + loc

        return self._map(element, q, args, kwds)

    def cdf(self, x, *args, **kwds):
        return self._tail(self._cdf, 0.0, 1.0, x, args, kwds)

    def sf(self, x, *args, **kwds):
        return self._tail(self._sf, 1.0, 0.0, x, args, kwds)

    def logcdf(self, x, *args, **kwds):
        return self._tail(self._logcdf, -np.inf, 0.0, x, args, kwds)

    def logsf(self, x, *args, **kwds):
        return self._tail(self._logsf, 0.0, -np.inf, x, args, kwds)

    def ppf(self, q, *args, **kwds):
        return self._quantile(self._ppf, 0, q, args, kwds)

    def isf(self, q, *args, **kwds):
        return self._quantile(self._isf, 1, q, args, kwds)

    def _moment(self, function, args, kwds):
        def element(_, loc, scale, shapes):
            return function(loc, scale, *[p.cast(each, FLOAT64) for each in self._moments(*shapes)])

        return self._map(element, 0.0, args, kwds)

    def mean(self, *args, **kwds):
        return self._moment(lambda loc, scale, mean, variance: mean * scale + loc, args, kwds)

    def var(self, *args, **kwds):
        return self._moment(lambda loc, scale, mean, variance: variance * scale * scale, args, kwds)

    def std(self, *args, **kwds):
        return np.sqrt(self.var(*args, **kwds))

    def _draw(self, source, size, *shapes):
        p.refuse(f"{self._name}.rvs is not supported in compiled code", "take the ppf of uniform draws")

    def rvs(self, *args, size=None, random_state=None, **kwds):
        loc, scale, *shapes = self._parameters(args, kwds)
        if not everywhere(map_elements(lambda s, *rest: (s >= 0) & self._is_valid(*rest), scale, *shapes)):
            raise ValueError("Domain error in arguments.")
        extents = p.broadcast_shapes(*[np.shape(each) for each in (loc, scale, *shapes)])
        size = extents if size is None else new_shape(size)
        if len(extents) > len(size) or not broadcasts_to(extents, size):
            raise ValueError("size does not match the broadcast shape of the parameters.")
        if not anywhere(np.asarray(scale) != 0):
            raise ValueError("in compiled code rvs needs a scale above 0")
        is_seed = p.is_number(random_state)
        source = np.random.RandomState(random_state) if is_seed else random_state
        drawn = self._draw(np.random if source is None else source, size or None, *shapes)
        if len(self._placing) == 2:
            return np.float64(1) * drawn * scale + loc
        return (drawn + loc).astype(np.int64) if size else int(drawn + loc)

    def median(self, *args, **kwds):
        return self.ppf(0.5, *args, **kwds)

    def interval(self, confidence, *args, **kwds):
        confidence = np.asarray(confidence)
        if np.any((confidence > 1) | (confidence < 0)):
            raise ValueError("alpha must be between 0 and 1 inclusive")
        return self.ppf((1.0 - confidence) / 2, *args, **kwds), self.ppf(
            (1.0 + confidence) / 2, *args, **kwds
        )

    def __call__(self, *args, **kwds):
        loc, scale, *shapes = self._parameters(args, kwds)
        return Frozen(self, tuple(shapes) + (loc, scale)[: len(self._placing)])

    @classmethod
    def in_python(cls):
        return getattr(stats, cls._name)


class Continuous(Distribution):
    # Whether the density is 0 at the ends of the support, whatever its formula gives there.
    _is_open = False

    # A family may have a density that is more exact than the exponential of its logarithm.
    _pdf = None

    def _normaliser(self, *shapes):
        """The part of the density's logarithm that `_logpdf` leaves out, so that it is computed only once."""
        return 0.0

    def _density(self, is_log, x, args, kwds):
        def element(x, loc, scale, shapes, normaliser):
            x, (low, high) = (x - loc) / scale, self._support(*shapes)
            is_outside = (x <= low) | (x >= high) if self._is_open else (x < low) | (x > high)
            if is_log:
                value = self._logpdf(x, *shapes) + normaliser - np.log(scale)
            elif self._pdf is None:
                value = np.exp(self._logpdf(x, *shapes) + normaliser) / scale
            else:
                value = self._pdf(x, *shapes) / scale
            return p.select(x == x, p.select(is_outside, -np.inf if is_log else 0.0, value), np.nan)

        shapes = self._parameters(args, kwds)[2:]
        normaliser = map_elements(lambda *s: self._normaliser(*[p.cast(n, FLOAT64) for n in s]), *shapes)
        return self._map(element, x, args, kwds, normaliser)

    def pdf(self, x, *args, **kwds):
        return self._density(False, x, args, kwds)

    def logpdf(self, x, *args, **kwds):
        return self._density(True, x, args, kwds)


class Discrete(Distribution):
    _placing = ("loc",)

    def _pmf(self, k, *shapes):
        return np.exp(self._logpmf(k, *shapes))

    def _logcdf(self, k, *shapes):
        return np.log(self._cdf(k, *shapes))

    def _logsf(self, k, *shapes):
        return np.log(self._sf(k, *shapes))

    def _mass(self, inside, outside, k, args, kwds):
        def element(k, loc, scale, shapes):
            k, (low, high) = k - loc, self._support(*shapes)
            if (k >= low) & (k <= high) & (k == np.floor(k)):
                return inside(k, *shapes)
            return p.select(k == k, outside, k)

        return self._map(element, k, args, kwds)

    def pmf(self, k, *args, **kwds):
        return self._mass(self._pmf, 0.0, k, args, kwds)

    def logpmf(self, k, *args, **kwds):
        return self._mass(self._logpmf, -np.inf, k, args, kwds)


@dataclasses.dataclass(eq=False)
class Frozen(stats.distributions.rv_frozen):
    dist: Any
    _values: Any

    def pdf(self, x):
        return self.dist.pdf(x, *self._values)

    def logpdf(self, x):
        return self.dist.logpdf(x, *self._values)

    def pmf(self, k):
        return self.dist.pmf(k, *self._values)

    def logpmf(self, k):
        return self.dist.logpmf(k, *self._values)

    def cdf(self, x):
        return self.dist.cdf(x, *self._values)

    def logcdf(self, x):
        return self.dist.logcdf(x, *self._values)

    def sf(self, x):
        return self.dist.sf(x, *self._values)

    def logsf(self, x):
        return self.dist.logsf(x, *self._values)

    def ppf(self, q):
        return self.dist.ppf(q, *self._values)

    def isf(self, q):
        return self.dist.isf(q, *self._values)

    def mean(self):
        return self.dist.mean(*self._values)

    def var(self):
        return self.dist.var(*self._values)

    def std(self):
        return self.dist.std(*self._values)

    def rvs(self, size=None, random_state=None):
        return self.dist.rvs(*self._values, size=size, random_state=random_state)

    def median(self):
        return self.dist.median(*self._values)

    def interval(self, confidence):
        return self.dist.interval(confidence, *self._values)

    @staticmethod
    def in_python(dist, values):
        return dist(*values)
