"""The families of `scipy.stats` that compile, in their standard forms."""

import numpy as np
from scipy import special, stats
from scipy.special import _ufuncs

from anyjit.errors import refusal
from anyjit.lib import primitives as p
from anyjit.lib.stand_ins.scipy.distributions import Continuous, Discrete, Distribution, Frozen
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_ROOT_TWO_PI = 2.5066282746310002
_LOG_ROOT_TWO_PI = 0.9189385332046728


class Normal(Continuous, type(stats.norm)):
    _name = "norm"

    def _support(self):
        return -np.inf, np.inf

    def _logpdf(self, x):
        return -x * x / 2 - _LOG_ROOT_TWO_PI

    def _pdf(self, x):
        return np.exp(-x * x / 2) / _ROOT_TWO_PI

    def _cdf(self, x):
        return special.ndtr(x)

    def _sf(self, x):
        return special.ndtr(-x)

    def _logcdf(self, x):
        return special.log_ndtr(x)

    def _logsf(self, x):
        return special.log_ndtr(-x)

    def _ppf(self, q):
        return special.ndtri(q)

    def _isf(self, q):
        return -special.ndtri(q)

    def _moments(self):
        return 0.0, 1.0

    def _draw(self, source, size):
        return source.standard_normal(size)


class LogNormal(Continuous, type(stats.lognorm)):
    _name = "lognorm"
    _shapes = ("s",)
    _is_open = True

    def _logpdf(self, x, s):
        return -(np.log(x) ** 2) / (2 * s * s) - np.log(s * x * _ROOT_TWO_PI)

    def _cdf(self, x, s):
        return special.ndtr(np.log(x) / s)

    def _sf(self, x, s):
        return special.ndtr(-np.log(x) / s)

    def _logcdf(self, x, s):
        return special.log_ndtr(np.log(x) / s)

    def _logsf(self, x, s):
        return special.log_ndtr(-np.log(x) / s)

    def _ppf(self, q, s):
        return np.exp(s * special.ndtri(q))

    def _isf(self, q, s):
        return np.exp(-s * special.ndtri(q))

    def _moments(self, s):
        return np.exp(s * s / 2), np.exp(s * s) * np.expm1(s * s)

    def _draw(self, source, size, s):
        return np.exp(s * source.standard_normal(size))


class Uniform(Continuous, type(stats.uniform)):
    _name = "uniform"

    def _support(self):
        return 0.0, 1.0

    def _logpdf(self, x):
        return np.float64(0)

    def _cdf(self, x):
        return x

    def _sf(self, x):
        return 1 - x

    def _ppf(self, q):
        return q

    def _moments(self):
        return 0.5, 1 / 12

    def _draw(self, source, size):
        return source.uniform(0.0, 1.0, size)


class Exponential(Continuous, type(stats.expon)):
    _name = "expon"

    def _logpdf(self, x):
        return -x

    def _cdf(self, x):
        return -np.expm1(-x)

    def _sf(self, x):
        return np.exp(-x)

    def _logsf(self, x):
        return -x

    def _ppf(self, q):
        return -np.log1p(-q)

    def _isf(self, q):
        return -np.log(q)

    def _moments(self):
        return 1.0, 1.0

    def _draw(self, source, size):
        return source.standard_exponential(size)


class Logistic(Continuous, type(stats.logistic)):
    _name = "logistic"

    def _support(self):
        return -np.inf, np.inf

    def _logpdf(self, x):
        return -abs(x) - 2 * np.log1p(np.exp(-abs(x)))

    def _cdf(self, x):
        return special.expit(x)

    def _sf(self, x):
        return special.expit(-x)

    def _logcdf(self, x):
        return special.log_expit(x)

    def _logsf(self, x):
        return special.log_expit(-x)

    def _ppf(self, q):
        return special.logit(q)

    def _isf(self, q):
        return -special.logit(q)

    def _moments(self):
        return 0.0, np.pi**2 / 3

    def _draw(self, source, size):
        return source.logistic(0.0, 1.0, size)


class Laplace(Continuous, type(stats.laplace)):
    _name = "laplace"

    def _support(self):
        return -np.inf, np.inf

    def _logpdf(self, x):
        return np.log(self._pdf(x))

    def _pdf(self, x):
        return 0.5 * np.exp(-abs(x))

    def _cdf(self, x):
        return 1 - self._pdf(x) if x > 0 else self._pdf(x)

    def _sf(self, x):
        return self._cdf(-x)

    def _ppf(self, q):
        return -np.log(2 * (1 - q)) if q > 0.5 else np.log(2 * q)

    def _isf(self, q):
        return -self._ppf(q)

    def _moments(self):
        return 0.0, 2.0

    def _draw(self, source, size):
        return source.laplace(0.0, 1.0, size)


class Cauchy(Continuous, type(stats.cauchy)):
    _name = "cauchy"

    def _support(self):
        return -np.inf, np.inf

    def _logpdf(self, x):
        return -np.log(np.pi) - 2 * np.log(np.hypot(1, x))

    def _pdf(self, x):
        return 1 / np.pi / (1 + x * x)

    def _cdf(self, x):
        return np.arctan2(1, -x) / np.pi

    def _sf(self, x):
        return np.arctan2(1, x) / np.pi

    def _ppf(self, q):
        return np.tan(np.pi * (q - 0.5)) if 0.25 < q < 0.75 else -1 / np.tan(np.pi * (q - np.rint(q)))

    def _isf(self, q):
        return -self._ppf(q)

    def _moments(self):
        return np.nan, np.nan


class Gumbel(Continuous, type(stats.gumbel_r)):
    _name = "gumbel_r"

    def _support(self):
        return -np.inf, np.inf

    def _logpdf(self, x):
        return -x - np.exp(-x)

    def _cdf(self, x):
        return np.exp(-np.exp(-x))

    def _sf(self, x):
        return -np.expm1(-np.exp(-x))

    def _logcdf(self, x):
        return -np.exp(-x)

    def _ppf(self, q):
        return -np.log(-np.log(q))

    def _isf(self, q):
        return -np.log(-np.log1p(-q))

    def _moments(self):
        return np.euler_gamma, np.pi**2 / 6


class Weibull(Continuous, type(stats.weibull_min)):
    _name = "weibull_min"
    _shapes = ("c",)

    def _logpdf(self, x, c):
        return np.log(c) + special.xlogy(c - 1, x) - x**c

    def _pdf(self, x, c):
        return c * x ** (c - 1) * np.exp(-(x**c))

    def _cdf(self, x, c):
        return -np.expm1(-(x**c))

    def _sf(self, x, c):
        return np.exp(-(x**c))

    def _logsf(self, x, c):
        return -(x**c)

    def _ppf(self, q, c):
        return (-np.log1p(-q)) ** (1 / c)

    def _isf(self, q, c):
        return (-np.log(q)) ** (1 / c)

    def _moments(self, c):
        return special.gamma(1 + 1 / c), special.gamma(1 + 2 / c) - special.gamma(1 + 1 / c) ** 2


class Rayleigh(Continuous, type(stats.rayleigh)):
    _name = "rayleigh"
    _is_open = True

    def _logpdf(self, x):
        return np.log(x) - 0.5 * x * x

    def _cdf(self, x):
        return -np.expm1(-0.5 * x * x)

    def _sf(self, x):
        return np.exp(-0.5 * x * x)

    def _logsf(self, x):
        return -0.5 * x * x

    def _ppf(self, q):
        return np.sqrt(-2 * np.log1p(-q))

    def _isf(self, q):
        return np.sqrt(-2 * np.log(q))

    def _moments(self):
        return np.sqrt(np.pi / 2), 2 - np.pi / 2


class Pareto(Continuous, type(stats.pareto)):
    _name = "pareto"
    _shapes = ("b",)

    def _support(self, b):
        return 1.0, np.inf

    def _logpdf(self, x, b):
        return np.log(self._pdf(x, b))

    def _pdf(self, x, b):
        return b * x ** (-b - 1)

    def _cdf(self, x, b):
        return 1 - x**-b

    def _sf(self, x, b):
        return x**-b

    def _ppf(self, q, b):
        return (1 - q) ** (-1 / b)

    def _isf(self, q, b):
        return q ** (-1 / b)

    def _moments(self, b):
        return b / (b - 1) if b > 1 else np.inf, b / (b - 2) / (b - 1) ** 2 if b > 2 else np.inf


class Gamma(Continuous, type(stats.gamma)):
    _name = "gamma"
    _shapes = ("a",)

    def _logpdf(self, x, a):
        return special.xlogy(a - 1, x) - x

    def _normaliser(self, a):
        return -special.gammaln(a)

    def _cdf(self, x, a):
        return special.gammainc(a, x)

    def _sf(self, x, a):
        return special.gammaincc(a, x)

    def _ppf(self, q, a):
        return special.gammaincinv(a, q)

    def _isf(self, q, a):
        return special.gammainccinv(a, q)

    def _moments(self, a):
        return a, a

    def _draw(self, source, size, a):
        return source.standard_gamma(a, size)


class ChiSquared(Continuous, type(stats.chi2)):
    _name = "chi2"
    _shapes = ("df",)

    def _logpdf(self, x, df):
        return special.xlogy(df / 2 - 1, x) - x / 2

    def _normaliser(self, df):
        return -special.gammaln(df / 2) - np.log(2.0) * df / 2

    def _cdf(self, x, df):
        return special.gammainc(df / 2, x / 2)

    def _sf(self, x, df):
        return special.gammaincc(df / 2, x / 2)

    def _ppf(self, q, df):
        return 2 * special.gammaincinv(df / 2, q)

    def _isf(self, q, df):
        return special.chdtri(df, q)

    def _moments(self, df):
        return df, 2 * df

    def _draw(self, source, size, df):
        return source.chisquare(df, size)


class Beta(Continuous, type(stats.beta)):
    _name = "beta"
    _shapes = ("a", "b")

    def _support(self, a, b):
        return 0.0, 1.0

    def _logpdf(self, x, a, b):
        return special.xlog1py(b - 1, -x) + special.xlogy(a - 1, x)

    def _normaliser(self, a, b):
        return -special.betaln(a, b)

    def _cdf(self, x, a, b):
        return special.betainc(a, b, x)

    def _sf(self, x, a, b):
        return special.betaincc(a, b, x)

    def _ppf(self, q, a, b):
        return special.betaincinv(a, b, q)

    def _isf(self, q, a, b):
        return special.betainccinv(a, b, q)

    def _moments(self, a, b):
        return a / (a + b), a * b / ((a + b) ** 2 * (a + b + 1))

    def _draw(self, source, size, a, b):
        return source.beta(a, b, size)


class Student(Continuous, type(stats.t)):
    _name = "t"
    _shapes = ("df",)

    def _support(self, df):
        return -np.inf, np.inf

    def _logpdf(self, x, df):
        return -x * x / 2 if df == np.inf else -(df + 1) / 2 * np.log1p(x * x / df)

    def _normaliser(self, df):
        return -_LOG_ROOT_TWO_PI if df == np.inf else np.log(special.poch(df / 2, 0.5) / np.sqrt(df * np.pi))

    def _cdf(self, x, df):
        return special.stdtr(df, x)

    def _sf(self, x, df):
        return special.stdtr(df, -x)

    def _ppf(self, q, df):
        return special.stdtrit(df, q)

    def _isf(self, q, df):
        return -special.stdtrit(df, q)

    def _moments(self, df):
        return 0.0 if df > 1 else np.inf, 1 / (1 - 2 / df) if df > 2 else np.inf if df > 1 else np.nan

    def _draw(self, source, size, df):
        return source.standard_t(df, size)


class Fisher(Continuous, type(stats.f)):
    _name = "f"
    _shapes = ("dfn", "dfd")

    def _logpdf(self, x, dfn, dfd):
        return special.xlogy(dfn / 2 - 1, x) - (dfn + dfd) / 2 * np.log(dfd + dfn * x)

    def _normaliser(self, dfn, dfd):
        return dfd / 2 * np.log(dfd) + dfn / 2 * np.log(dfn) - special.betaln(dfn / 2, dfd / 2)

    def _cdf(self, x, dfn, dfd):
        return special.fdtr(dfn, dfd, x)

    def _sf(self, x, dfn, dfd):
        return special.fdtrc(dfn, dfd, x)

    def _ppf(self, q, dfn, dfd):
        return special.fdtri(dfn, dfd, q)

    def _moments(self, dfn, dfd):
        return dfd / (dfd - 2) if dfd > 2 else np.inf, 2 * dfd * dfd * (dfn + dfd - 2) / (
            dfn * (dfd - 2) ** 2 * (dfd - 4)
        ) if dfd > 4 else np.inf

    def _draw(self, source, size, dfn, dfd):
        return source.f(dfn, dfd, size)


class Poisson(Discrete, type(stats.poisson)):
    _name = "poisson"
    _shapes = ("mu",)

    def _is_valid(self, mu):
        return mu >= 0

    def _logpmf(self, k, mu):
        return special.xlogy(k, mu) - special.gammaln(k + 1) - mu

    def _cdf(self, k, mu):
        return special.gammaincc(np.floor(k) + 1, mu)

    def _sf(self, k, mu):
        return special.gammainc(np.floor(k) + 1, mu)

    def _ppf(self, q, mu):
        above = np.ceil(special.pdtrik(q, mu))
        below = np.maximum(above - 1, 0)
        return below if special.pdtr(below, mu) >= q else above

    def _moments(self, mu):
        return mu, mu

    def _draw(self, source, size, mu):
        return source.poisson(mu, size)


class Binomial(Discrete, type(stats.binom)):
    _name = "binom"
    _shapes = ("n", "p")

    def _is_valid(self, n, p):
        return (n >= 0) & (n == np.floor(n)) & (p >= 0) & (p <= 1)

    def _support(self, n, p):
        return 0.0, n

    def _logpmf(self, k, n, p):
        return (
            special.gammaln(n + 1)
            - (special.gammaln(k + 1) + special.gammaln(n - k + 1))
            + special.xlogy(k, p)
            + special.xlog1py(n - k, -p)
        )

    def _pmf(self, k, n, p):
        return _ufuncs._binom_pmf(k, n, p)

    def _cdf(self, k, n, p):
        return _ufuncs._binom_cdf(np.floor(k), n, p)

    def _sf(self, k, n, p):
        return _ufuncs._binom_sf(np.floor(k), n, p)

    def _ppf(self, q, n, p):
        return _ufuncs._binom_ppf(q, n, p)

    def _isf(self, q, n, p):
        return _ufuncs._binom_isf(q, n, p)

    def _moments(self, n, p):
        return n * p, n * p * (1 - p)

    def _draw(self, source, size, n, p):
        return source.binomial(n, p, size)


_FAMILIES = {
    type(getattr(stats, family._name)): family
    for family in (*Continuous.__subclasses__(), *Discrete.__subclasses__())
}


def take_apart(value):
    if isinstance(value, stats.distributions.rv_frozen) and (found := take_apart(value.dist)):
        shapes, *placing = value.dist._parse_args(*value.args, **value.kwds)
        return Frozen, [found[0](), (*shapes, *placing[: len(found[0]._placing)])]
    family = _FAMILIES.get(type(value))
    usual = family and family.in_python()
    # Another instance of the class may have a support of its own.
    if not usual or (value.a, value.b) != (usual.a, usual.b):
        return None
    if value.random_state is not np.random.mtrand._rand:
        raise refusal("this distribution has a random state of its own", "pass that to rvs as random_state")
    return family, []


def _define_bound(name):
    """For a method that was bound in Python, as in `cdf = norm.cdf`."""

    def call(self, *args, **kwds):
        if not isinstance(self, (Distribution, Frozen)):
            p.refuse("this distribution is not supported in compiled code", "use scipy.special")
        return getattr(self, name)(*args, **kwds)

    classes = (stats.rv_continuous, stats.rv_discrete, type(stats.norm()), type(stats.poisson(1)))
    override(*dict.fromkeys(getattr(cls, name, None) for cls in classes))(call)


for _name in ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf"):
    _define_bound(_name)
