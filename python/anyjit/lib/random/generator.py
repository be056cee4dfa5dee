"""The distributions of `np.random.Generator` that draw one number at a time, by NumPy's own routines."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import is_contiguous
from anyjit.lib.operands import (
    FLOAT32,
    FLOAT64,
    INT64,
    anywhere,
    everywhere,
    is_array,
    new_shape,
    operand,
)
from anyjit.lib.random import checks, native
from anyjit.lib.random.checks import check_not_negative, check_positive
from anyjit.lib.random.streams import sample, shape_for
from anyjit.lib.traversal import in_c_order

EXACT_ARITHMETIC = True


def _float_type(dtype, name):
    dtype = p.as_dtype(dtype)
    if dtype not in (FLOAT32, FLOAT64):
        raise TypeError(f"Unsupported dtype dtype('{dtype.name}') for {name}")
    return dtype


def _memory_of(out, dtype, size, orders):
    """The elements of an `out` argument, in the order in which they lie."""
    is_dense = is_contiguous(out, "C") or ("F" in orders and is_contiguous(out, "F"))
    if not (is_dense and p.is_writable(out)):
        rule = "contiguous" if "F" in orders else "C-contiguous"
        raise ValueError(
            f"Supplied output array must be {rule}, writable, aligned, and in machine byte-order."
        )
    if out.dtype != dtype:
        raise TypeError(
            f"Supplied output array has the wrong type. Expected {dtype.name}, got {out.dtype.name}"
        )
    if size is not None and new_shape(size) != out.shape:
        raise ValueError("size must match out.shape when used together")
    return p.restride(out, 0, (out.size,), None, dtype)


def binomial_memo():
    """Room for the `binomial_t` in which NumPy keeps what it has worked out. Zeros say that it is empty."""
    memo = p.alloc((24,), INT64)
    for at in range(len(memo)):
        memo[at] = 0
    return memo


class Distributions:
    """For a record with the `_address` of a `bitgen_t`, and the `_block` that holds that."""

    def _draw(self, name, result, *operands):
        return native.draw(self, name, result, *operands)

    def _sample(self, name, size, *parameters, dtype=FLOAT64):
        return sample(lambda *each: self._draw(name, dtype, *each), size, *parameters, dtype=dtype)

    def _scaled(self, name, size, *parameters):
        check_not_negative(parameters[-1], "scale")
        return self._sample(name, size, *parameters)

    def _filled(self, routines, size, dtype, out):
        """`routines` fill with float64 and with float32. A third, if any, draws one float64."""
        if size is None and out is None and dtype == FLOAT64 and len(routines) > 2:
            return p.to_python(self._draw(routines[2], FLOAT64))
        result = p.alloc(() if size is None else new_shape(size), dtype) if out is None else out
        memory = result if out is None else _memory_of(out, dtype, size, "CF")
        self._draw(routines[int(dtype == FLOAT32)], None, np.int64(memory.size), memory)
        return p.to_python(result[()]) if size is None and out is None else result

    def random(self, size=None, dtype=FLOAT64, out=None):
        routines = "standard_uniform_fill", "standard_uniform_fill_f", "standard_uniform"
        return self._filled(routines, size, _float_type(dtype, "random"), out)

    def standard_normal(self, size=None, dtype=FLOAT64, out=None):
        routines = "standard_normal_fill", "standard_normal_fill_f", "standard_normal"
        return self._filled(routines, size, _float_type(dtype, "standard_normal"), out)

    def standard_exponential(self, size=None, dtype=FLOAT64, method="zig", out=None):
        dtype = _float_type(dtype, "standard_exponential")
        if method != "zig":
            routines = "standard_exponential_inv_fill", "standard_exponential_inv_fill_f"
            return self._filled(routines, size, dtype, out)
        routines = "standard_exponential_fill", "standard_exponential_fill_f", "standard_exponential"
        return self._filled(routines, size, dtype, out)

    def standard_gamma(self, shape, size=None, dtype=FLOAT64, out=None):
        dtype = _float_type(dtype, "standard_gamma")
        name = "standard_gamma" if dtype == FLOAT64 else "standard_gamma_f"
        if out is not None:
            memory = _memory_of(out, dtype, size, "C")
        check_not_negative(shape, "shape")
        size = size if out is None else out.shape
        drawn = sample(lambda each: self._draw(name, dtype, p.cast(each, dtype)), size, shape, dtype=dtype)
        if out is None:
            return drawn
        memory[:] = drawn.ravel()
        return out

    def uniform(self, low=0.0, high=1.0, size=None):
        width = np.subtract(high, low, dtype=np.float64)
        if not everywhere(np.isfinite(width)):
            raise OverflowError(f"{'Range' if is_array(width) else 'high - low range'} exceeds valid bounds")
        check_not_negative(width, "high - low")
        return self._sample("uniform", size, low, width)

    def normal(self, loc=0.0, scale=1.0, size=None):
        return self._scaled("normal", size, loc, scale)

    def lognormal(self, mean=0.0, sigma=1.0, size=None):
        check_not_negative(sigma, "sigma")
        return self._sample("lognormal", size, mean, sigma)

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

    def noncentral_chisquare(self, df, nonc, size=None):
        check_positive(df, "df")
        check_not_negative(nonc, "nonc")
        return self._sample("noncentral_chisquare", size, df, nonc)

    def f(self, dfnum, dfden, size=None):
        check_positive(dfnum, "dfnum")
        check_positive(dfden, "dfden")
        return self._sample("f", size, dfnum, dfden)

    def noncentral_f(self, dfnum, dfden, nonc, size=None):
        check_positive(dfnum, "dfnum")
        check_positive(dfden, "dfden")
        check_not_negative(nonc, "nonc")
        return self._sample("noncentral_f", size, dfnum, dfden, nonc)

    def standard_t(self, df, size=None):
        check_positive(df, "df")
        return self._sample("standard_t", size, df)

    def standard_cauchy(self, size=None):
        return self._sample("standard_cauchy", size)

    def pareto(self, a, size=None):
        check_positive(a, "a")
        return self._sample("pareto", size, a)

    def power(self, a, size=None):
        check_positive(a, "a")
        return self._sample("power", size, a)

    def weibull(self, a, size=None):
        check_not_negative(a, "a")
        return self._sample("weibull", size, a)

    def triangular(self, left, mode, right, size=None):
        checks.check_triangle(left, mode, right)
        return self._sample("triangular", size, left, mode, right)

    def vonmises(self, mu, kappa, size=None):
        check_not_negative(kappa, "kappa")
        return self._sample("vonmises", size, mu, kappa)

    def wald(self, mean, scale, size=None):
        check_positive(mean, "mean")
        check_positive(scale, "scale")
        return self._sample("wald", size, mean, scale)

    def poisson(self, lam=1.0, size=None):
        checks.check_poisson_mean(lam)
        return self._sample("poisson", size, lam, dtype=INT64)

    def geometric(self, p, size=None):
        checks.check_chance(p)
        return self._sample("geometric", size, p, dtype=INT64)

    def logseries(self, p, size=None):
        checks.check_logseries(p)
        return self._sample("logseries", size, p, dtype=INT64)

    def zipf(self, a, size=None):
        checks.check_holds(np.asarray(a) > 1, "a <= 1", "a", a)
        return self._sample("zipf", size, a, dtype=INT64)

    def binomial(self, n, p, size=None):
        checks.check_binomial(n, p)
        memo = binomial_memo()
        return self._counts("binomial", size, (np.asarray(p, FLOAT64), np.asarray(n, INT64)), memo)

    def negative_binomial(self, n, p, size=None):
        n, chance = np.asarray(n, FLOAT64), np.asarray(p, FLOAT64)
        if anywhere(np.isnan(n)):
            raise ValueError("n must not be NaN")
        check_positive(n, "n")
        checks.check_chance(chance)
        if anywhere((1 - chance) / chance * (n + 10 * np.sqrt(n)) > checks.LARGEST_POISSON_MEAN):
            raise ValueError("n too large or p too small, see Generator.negative_binomial Notes")
        return self._counts("negative_binomial", size, (n, chance))

    def hypergeometric(self, ngood, nbad, nsample, size=None):
        if anywhere(np.maximum(ngood, nbad) >= 10**9):
            raise ValueError("both ngood and nbad must be less than 1000000000")
        checks.check_urn(ngood, nbad, nsample)
        check_not_negative(nsample, "nsample")
        return self._counts("hypergeometric", size, [np.asarray(x, INT64) for x in (ngood, nbad, nsample)])

    def _counts(self, name, size, parameters, *more):
        """`_sample` for int64 results, from arrays that have the types which the routine takes."""
        parameters = [operand(each) for each in parameters]

        def draw(at):
            return self._draw(name, INT64, *[p.element(each, at) for each in parameters], *more)

        if size is None and not any(is_array(each) for each in parameters):
            return p.to_python(draw(()))
        result = p.alloc(shape_for(size, parameters), INT64)
        in_c_order(result.shape, lambda at: p.write(result, at, draw(at)))
        return result
