"""`Polynomial`, `Chebyshev` and the other classes of `np.polynomial`."""

import dataclasses
from typing import Any

import numpy as np
from numpy.polynomial._polybase import ABCPolyBase

from anyjit.lib import primitives as p
from anyjit.lib.numpy_versions import FROMROOTS_WIDENS_DOMAIN
from anyjit.lib.operands import is_number, kind
from anyjit.lib.polynomial import arithmetic, calculus, evaluation, fitting, roots
from anyjit.lib.polynomial.coefficients import as_series, getdomain, mapdomain, mapparms, trimcoef, trimmed
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


@dataclasses.dataclass(eq=False)
class _Series(StandIn):
    """Each subclass has NumPy's class for its `_stands_for`, and that one's `_basis`."""

    coef: Any
    domain: Any
    window: Any
    _symbol: Any

    def _with(self, coef):
        return self._stands_for(coef, self.domain, self.window, self._symbol)

    def _operand(self, other):
        """The coefficients of a series that can be combined with this one."""
        if not isinstance(other, ABCPolyBase):
            return other
        if other._basis != self._basis:
            raise TypeError("Polynomial types differ")
        if not np.all(self.domain == other.domain):
            raise TypeError("Domains differ")
        if not np.all(self.window == other.window):
            raise TypeError("Windows differ")
        if self._symbol != other._symbol:
            raise ValueError("Polynomial symbols differ")
        return other.coef

    def __call__(self, arg):
        if isinstance(arg, ABCPolyBase):
            p.refuse("compiled code cannot evaluate one series at another", "use convert(), or sum the terms")
        return evaluation.value(self._basis, mapdomain(arg, self.domain, self.window), self.coef)

    def __len__(self):
        return len(self.coef)

    def __iter__(self):
        return p.iterable(self.coef)

    def __eq__(self, other):
        return (
            isinstance(other, self._stands_for)
            and np.array_equal(self.domain, other.domain)
            and np.array_equal(self.window, other.window)
            and np.array_equal(self.coef, other.coef)
            and self._symbol == other._symbol
        )

    def __ne__(self, other):
        return not self == other

    def __neg__(self):
        return self._with(-self.coef)

    def __pos__(self):
        return self

    def __add__(self, other):
        return self._with(arithmetic.add(self._basis, self.coef, self._operand(other)))

    def __sub__(self, other):
        return self._with(arithmetic.subtract(self._basis, self.coef, self._operand(other)))

    def __rsub__(self, other):
        return self._with(arithmetic.subtract(self._basis, other, self.coef))

    def __mul__(self, other):
        return self._with(arithmetic.multiply(self._basis, self.coef, self._operand(other)))

    __radd__, __rmul__ = __add__, __mul__

    def __divmod__(self, other):
        quotient, rest = arithmetic.divide(self._basis, self.coef, self._operand(other))
        return self._with(quotient), self._with(rest)

    def __floordiv__(self, other):
        return divmod(self, other)[0]

    def __mod__(self, other):
        return divmod(self, other)[1]

    def __truediv__(self, other):
        if not is_number(other) or kind(other) == "b":
            p.refuse("a series can be divided only by a number", "use // and %")
        return self // other

    def __pow__(self, other):
        return self._with(arithmetic.power(self._basis, self.coef, other, 100))

    def copy(self):
        return self._with(self.coef)

    def degree(self):
        return len(self.coef) - 1

    def truncate(self, size):
        if int(size) != size or size < 1:
            raise ValueError("size must be a positive integer")
        return self._with(self.coef[: int(size)])

    def cutdeg(self, deg):
        return self.truncate(deg + 1)

    def trim(self, tol=0):
        return self._with(trimcoef(self.coef, tol))

    def mapparms(self):
        return mapparms(self.domain, self.window)

    def deriv(self, m=1):
        return self._with(calculus.derivative(self._basis, self.coef, m, self.mapparms()[1]))

    def integ(self, m=1, k=(), lbnd=None):
        offset, scale = self.mapparms()
        start = 0 if lbnd is None else offset + scale * lbnd
        return self._with(calculus.integral(self._basis, self.coef, m, k, start, 1.0 / scale))

    def roots(self):
        return mapdomain(roots.roots(self._basis, self.coef), self.window, self.domain)

    def linspace(self, n=100, domain=None):
        domain = self.domain if domain is None else domain
        x = np.linspace(domain[0], domain[1], n)
        return x, self(x)

    def convert(self, domain=None, kind=None, window=None):
        one = (self._stands_for if kind is None else kind)(1.0, domain, window, self._symbol)
        # This series' variable, as a line in the other's.
        (offset, scale), (back, stretch) = self.mapparms(), mapparms(one.window, one.domain)
        offset, scale = offset + scale * back, scale * stretch
        start = one.coef.astype(p.result_type(self.coef, offset, one.coef))

        def multiply(c):
            return offset * c + scale * arithmetic.times_x(one._basis, c)

        return one._with(trimmed(arithmetic.composed(self._basis, self.coef, start, multiply)))


def _define(original, basis):
    def in_python(coef, domain, window, symbol):
        made = original(coef, domain, window, symbol)
        made.coef, made.domain, made.window = coef, domain, window
        return made

    members = {"_stands_for": original, "_basis": basis, "in_python": staticmethod(in_python)}
    cls = type(original)(original.__name__, (_Series, original), members | {"__module__": __name__})

    @override(original)
    def make(coef, domain=None, window=None, symbol="x"):
        coef = as_series((coef,), False)[0]
        return cls(coef, _interval(domain, basis, "Domain"), _interval(window, basis, "Window"), symbol)

    globals()[original.__name__] = cls


def _interval(ends, basis, name):
    if ends is None:
        return np.array((0.0 if basis == "lag" else -1.0, 1.0))
    ends = as_series((ends,), False)[0]
    if len(ends) != 2:
        raise ValueError(f"{name} has wrong number of elements.")
    return ends


for _name, _basis in (
    ("Polynomial", "poly"),
    ("Chebyshev", "cheb"),
    ("Legendre", "leg"),
    ("Laguerre", "lag"),
    ("Hermite", "herm"),
    ("HermiteE", "herme"),
):
    _define(getattr(np.polynomial, _name), _basis)


def take_apart(series):
    return globals()[type(series).__name__], [series.coef, series.domain, series.window, series.symbol]


def _domain_for(points, domain, widens):
    """`None` asks for the points' own, and an empty list for the class's."""
    if domain is None:
        ends = getdomain(points)
        if widens and ends[0] == ends[1]:
            ends += np.array((-1, 1), ends.dtype)
        return ends
    return None if isinstance(domain, list) and len(domain) == 0 else domain


@override(ABCPolyBase.fit.__func__)
def fit(cls, x, y, deg, domain=None, rcond=None, full=False, w=None, window=None, symbol="x"):
    blank = cls(0, _domain_for(x, domain, True), window, symbol)
    fitted = fitting.fit(blank._basis, mapdomain(x, blank.domain, blank.window), y, deg, rcond, full, w)
    return (blank._with(fitted[0]), fitted[1]) if full else blank._with(fitted)


@override(ABCPolyBase.fromroots.__func__)
def from_roots(cls, roots, domain=..., window=None, symbol="x"):
    roots = as_series((roots,), False)[0]
    ends = None if domain is ... else _domain_for(roots, domain, FROMROOTS_WIDENS_DOMAIN)
    blank = cls(0, ends, window, symbol)
    offset, scale = blank.mapparms()
    return blank._with(arithmetic.from_roots(blank._basis, offset + scale * roots) / scale ** len(roots))


@override(ABCPolyBase.identity.__func__)
def identity(cls, domain=None, window=None, symbol="x"):
    blank = cls(0, domain, window, symbol)
    return blank._with(arithmetic.line(blank._basis, *mapparms(blank.window, blank.domain)))


@override(ABCPolyBase.basis.__func__)
def basis_polynomial(cls, deg, domain=None, window=None, symbol="x"):
    if int(deg) != deg or deg < 0:
        raise ValueError("deg must be non-negative integer")
    coef = np.zeros(int(deg) + 1)
    coef[-1] = 1
    return cls(coef, domain, window, symbol)


@override(ABCPolyBase.cast.__func__)
def cast(cls, series, domain=None, window=None):
    return series.convert(domain, cls, window)


@override(np.polynomial.Chebyshev.interpolate.__func__)
def interpolate(cls, func, deg, domain=None, args=()):
    blank = cls(0, domain)
    return blank._with(
        fitting.interpolate(lambda x: func(mapdomain(x, blank.window, blank.domain), *args), deg)
    )
