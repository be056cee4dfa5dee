"""`np.random.Generator`. Compiled code calls NumPy's C routines on its state, so the stream is NumPy's."""

import ctypes
import dataclasses
import functools

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, UINT64, anywhere, everywhere, is_array, is_number, new_shape
from anyjit.lib.random.streams import (
    LARGEST_POISSON_MEAN,
    check_chance,
    check_not_negative,
    check_positive,
    sample,
)

_ROUTINES = tuple(
    """
    beta bounded_uint64_fill chisquare exponential gamma geometric gumbel interval laplace logistic lognormal
    normal pareto poisson rayleigh standard_cauchy standard_gamma standard_normal standard_t standard_uniform
    uniform weibull
    """.split()
)
_PLACES = {name: at for at, name in enumerate(_ROUTINES)}


@functools.cache
def _addresses():
    """This and `take_apart` run as Python."""
    library = ctypes.CDLL(np.random._generator.__file__)
    routines = [getattr(library, f"random_{name}") for name in _ROUTINES]
    addresses = np.array([ctypes.cast(each, ctypes.c_void_p).value for each in routines], np.uint64)
    addresses.flags.writeable = False
    return addresses


def take_apart(generator):
    return Generator, [np.uint64(generator.bit_generator.ctypes.bit_generator.value), _addresses()]


@dataclasses.dataclass
class Generator:
    _state: np.uint64
    _routines: np.ndarray

    def _call(self, name, result, *operands):
        if p.in_region():
            p.refuse("a Generator cannot draw in a parallel region", "use np.random's own functions there")
        return p.call_address(p.read(self._routines, (_PLACES[name],)), result, self._state, *operands)

    def _sample(self, name, size, *parameters, dtype=FLOAT64):
        return sample(lambda *each: self._call(name, dtype, *each), size, *parameters, dtype=dtype)

    def _scaled(self, name, size, *parameters):
        check_not_negative(parameters[-1], "scale")
        return self._sample(name, size, *parameters)

    def random(self, size=None):
        return self._sample("standard_uniform", size)

    def uniform(self, low=0.0, high=1.0, size=None):
        width = np.subtract(high, low, dtype=np.float64)
        if not everywhere(np.isfinite(width)):
            raise OverflowError("high - low range exceeds valid bounds")
        check_not_negative(width, "high - low")
        return self._sample("uniform", size, low, width)

    def standard_normal(self, size=None):
        return self._sample("standard_normal", size)

    def normal(self, loc=0.0, scale=1.0, size=None):
        return self._scaled("normal", size, loc, scale)

    def lognormal(self, mean=0.0, sigma=1.0, size=None):
        check_not_negative(sigma, "sigma")
        return self._sample("lognormal", size, mean, sigma)

    def standard_exponential(self, size=None):
        return self.exponential(1.0, size)

    def exponential(self, scale=1.0, size=None):
        return self._scaled("exponential", size, scale)

    def laplace(self, loc=0.0, scale=1.0, size=None):
        return self._scaled("laplace", size, loc, scale)

    def logistic(self, loc=0.0, scale=1.0, size=None):
        return self._scaled("logistic", size, loc, scale)

    def gumbel(self, loc=0.0, scale=1.0, size=None):
        return self._scaled("gumbel", size, loc, scale)

    def rayleigh(self, scale=1.0, size=None):
        return self._scaled("rayleigh", size, scale)

    def standard_gamma(self, shape, size=None):
        check_not_negative(shape, "shape")
        return self._sample("standard_gamma", size, shape)

    def gamma(self, shape, scale=1.0, size=None):
        check_not_negative(shape, "shape")
        return self._scaled("gamma", size, shape, scale)

    def beta(self, a, b, size=None):
        check_positive(a, "a")
        check_positive(b, "b")
        return self._sample("beta", size, a, b)

    def chisquare(self, df, size=None):
        check_positive(df, "df")
        return self._sample("chisquare", size, df)

    def standard_t(self, df, size=None):
        check_positive(df, "df")
        return self._sample("standard_t", size, df)

    def standard_cauchy(self, size=None):
        return self._sample("standard_cauchy", size)

    def pareto(self, a, size=None):
        check_positive(a, "a")
        return self._sample("pareto", size, a)

    def weibull(self, a, size=None):
        check_not_negative(a, "a")
        return self._sample("weibull", size, a)

    def poisson(self, lam=1.0, size=None):
        if not everywhere(np.greater_equal(lam, 0)):
            raise ValueError("lam < 0 or lam is NaN")
        if anywhere(np.greater(lam, LARGEST_POISSON_MEAN)):
            raise ValueError("lam value too large")
        return self._sample("poisson", size, lam, dtype=INT64)

    def geometric(self, p, size=None):
        check_chance(p)
        return self._sample("geometric", size, p, dtype=INT64)

    def integers(self, low, high=None, size=None, dtype=INT64, endpoint=False):
        if p.as_dtype(dtype) != INT64 or not is_number(low) or not (high is None or is_number(high)):
            p.refuse("integers takes single bounds and gives int64", "convert the result with astype")
        low, high = (0, int(low)) if high is None else (int(low), int(high))
        result = p.alloc((1,) if size is None else new_shape(size), INT64)
        if result.size > 0:
            if low > high or (low == high and not endpoint):
                raise ValueError("low > high" if endpoint else "low >= high")
            bounds = p.cast(low, UINT64), p.cast(high - low - (not endpoint), UINT64)
            self._call("bounded_uint64_fill", None, *bounds, np.int64(result.size), np.int64(0), result)
        return result[0] if size is None else result

    def choice(self, a, size=None):
        count = p.index(a) if is_number(a) else len(a)
        if count <= 0 and (size is None or np.prod(size) > 0):
            raise ValueError("a cannot be empty unless no samples are taken")
        picked = self.integers(count, None, size)
        return np.asarray(a)[picked] if not is_number(a) else int(picked) if size is None else picked

    def shuffle(self, x):
        if not is_array(x):
            p.refuse(f"shuffle takes an array, not {p.describe(x)}", "convert it with np.array")
        p.check_writable(x, "array is read-only")
        for at in range(len(x) - 1, 0, -1):
            other = p.index(self._call("interval", UINT64, p.cast(at, UINT64)))
            x[at], x[other] = x[other].copy(), x[at].copy()

    def permutation(self, x):
        result = np.arange(p.index(x)) if is_number(x) else np.array(x)
        self.shuffle(result)
        return result
