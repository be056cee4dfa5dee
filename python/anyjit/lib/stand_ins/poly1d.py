"""`np.poly1d`."""

import dataclasses
from typing import Any

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.alternatives import one_of
from anyjit.lib.operands import is_number
from anyjit.lib.polynomial.descending import without_leading_zeros
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override


@dataclasses.dataclass(eq=False)
class Poly1d(StandIn, np.poly1d):
    _c: Any
    _name: Any

    _stands_for = np.poly1d

    @property
    def coeffs(self):
        return self._c

    @property
    def order(self):
        return len(self._c) - 1

    @property
    def roots(self):
        return np.roots(self._c)

    @property
    def variable(self):
        return self._name

    c, coef, coefficients, o, r = coeffs, coeffs, coeffs, order, roots

    def __array__(self):
        return self._c

    def __len__(self):
        return len(self._c) - 1

    def __iter__(self):
        return p.iterable(self._c)

    def __getitem__(self, power):
        return self._c[len(self._c) - 1 - power] if 0 <= power < len(self._c) else p.cast(0, self._c.dtype)

    def __call__(self, val):
        if not isinstance(val, np.poly1d):
            return np.polyval(self._c, val)
        total = np.zeros(1, p.result_type(self._c, val._c))
        for coefficient in self._c:
            total = np.polyadd(np.convolve(total, val._c), coefficient)
        return make(total)

    def __eq__(self, other):
        if not isinstance(other, np.poly1d):
            return self._c == other if isinstance(other, (np.ndarray, np.generic)) else False
        return len(self._c) == len(other._c) and np.all(self._c == other._c)

    def __ne__(self, other):
        return self._c != other if isinstance(other, (np.ndarray, np.generic)) else not self == other

    def __neg__(self):
        return make(-self._c)

    def __pos__(self):
        return self

    def __add__(self, other):
        return np.polyadd(self, make(other))

    def __sub__(self, other):
        return np.polysub(self, make(other))

    def __mul__(self, other):
        return make(self._c * other) if is_number(other) else np.polymul(self, other)

    def __truediv__(self, other):
        return make(self._c / other) if is_number(other) else np.polydiv(self, make(other))

    # NumPy's scalars answer first, and take a `poly1d` for the array of its coefficients.

    def __radd__(self, other):
        return other + self._c if isinstance(other, np.generic) else self + other

    def __rsub__(self, other):
        return other - self._c if isinstance(other, np.generic) else make(other) - self

    def __rmul__(self, other):
        return other * self._c if isinstance(other, np.generic) else self * other

    def __rtruediv__(self, other):
        if isinstance(other, np.generic):
            return other / self._c
        return make(other / self._c) if is_number(other) else np.polydiv(make(other), self)

    def __pow__(self, val):
        if int(val) != val or val < 0:
            raise ValueError("Power to non-negative integers only.")
        result = np.ones(1, p.result_type(self._c, np.int64))
        for _ in range(int(val)):
            result = np.convolve(self._c, result)
        return make(one_of(val == 0, lambda: np.ones(1, np.int64), lambda: result))

    def deriv(self, m=1):
        return np.polyder(self, m)

    def integ(self, m=1, k=0):
        return np.polyint(self, m, k)

    @staticmethod
    def in_python(c, name):
        return np.poly1d(c, variable=name)


def take_apart(polynomial):
    return Poly1d, [polynomial.coeffs, polynomial.variable]


@override(np.poly1d)
def make(c_or_r, r=False, variable=None):
    if isinstance(c_or_r, np.poly1d):
        return Poly1d(c_or_r._c, c_or_r._name if variable is None else variable)
    c = np.atleast_1d(np.poly(c_or_r) if r else c_or_r)
    if c.ndim > 1:
        raise ValueError("Polynomial must be 1d only.")
    return Poly1d(without_leading_zeros(c), "x" if variable is None else variable)
