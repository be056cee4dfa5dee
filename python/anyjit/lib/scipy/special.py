"""`scipy.special`."""

import numpy as np
from scipy import special

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.operands import FLOAT64, kind
from anyjit.lib.scipy import entry_points, formulas
from anyjit.lib.scipy.arguments import floats, real_array, require_default
from anyjit.lib.table import override
from anyjit.overlays import gpu

EXACT_ARITHMETIC = True

_zeta, _riemann_zeta, _lambertw = (entry_points.UFUNCS[n] for n in ("_zeta", "_riemann_zeta", "_lambertw"))


def _implementation(name, formula):
    def element(*xs):
        codes = entry_points.codes_for(name, xs)
        xs = tuple([p.cast(x, p.as_dtype(code)) for x, code in zip(xs, codes)])
        if formula is not None and codes[-1] in "fd":
            results = (formula(*[p.cast(x, FLOAT64) for x in xs]),)
        else:
            results = entry_points.call(name, codes, xs)
        results = tuple([p.cast(y, p.as_dtype(code)) for y, code in zip(results, codes[len(xs) :])])
        return results[0] if len(results) == 1 else results

    return element


_FORMULAS = {formula.__name__: formula for formula in formulas.EVERYWHERE}
for _name, _ufunc in entry_points.UFUNCS.items():
    override(_ufunc)(_implementation(_name, _FORMULAS.get(_name)))
for _formula in formulas.ON_DEVICES:
    gpu.device_override(getattr(special, _formula.__name__))(_implementation(_formula.__name__, _formula))


def _shift(a, axis):
    """The largest elements, where they are finite."""
    largest = np.max(a, axis=axis, keepdims=True)
    return np.where(np.isfinite(largest), largest, 0)


@override(special.logsumexp)
def logsumexp(a, axis=None, b=None, keepdims=False, return_sign=False):
    a = np.atleast_1d(floats(a) if b is None else real_array(a))
    if b is not None:
        dtype = p.result_type(a, b if p.is_number(b) else real_array(b), 1.0)
        a = np.where(np.asarray(b) == 0, -np.inf, a.astype(dtype))
    largest = np.max(a, axis=axis, keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(largest), largest, 0)
    terms = np.exp(a - shift) if b is None else np.exp(a - shift) * np.asarray(b).astype(a.dtype)
    # The largest terms are summed apart, so that a result near 0 keeps the digits of the others.
    lead = np.sum(np.where(a == largest, terms, 0), axis=axis, keepdims=keepdims)
    rest = np.sum(np.where(a == largest, 0, terms), axis=axis, keepdims=keepdims)

    def logarithm(lead, rest, shift):
        if (lead > 0) & (rest >= 0) & (lead < np.inf):
            return np.log1p(rest / lead) + np.log(lead) + shift
        return np.log(abs(lead + rest) if return_sign else lead + rest) + shift

    result = map_elements(logarithm, lead, rest, np.max(shift, axis=axis, keepdims=keepdims))
    return (result, np.sign(lead + rest)) if return_sign else result


@override(special.softmax)
def softmax(x, axis=None):
    x = real_array(x)
    powers = np.exp(x - np.max(x, axis=axis, keepdims=True))
    return powers / np.sum(powers, axis=axis, keepdims=True)


@override(special.log_softmax)
def log_softmax(x, axis=None):
    x = real_array(x)
    shifted = x - _shift(x, axis)
    return shifted - np.log(np.sum(np.exp(shifted), axis=axis, keepdims=True))


@override(getattr(special, "softplus", None))
def softplus(x):
    return np.logaddexp(0, x)


@override(special.comb)
def comb(N, k, *, exact=False, repetition=False):
    require_default("exact", not exact)
    require_default("repetition", not repetition)

    def element(n, k):
        value = special.binom(n, k)
        return value if (k <= n) & (n >= 0) & (k >= 0) else p.cast(0, value.dtype)

    return map_elements(element, np.asarray(N), np.asarray(k))


@override(special.factorial)
def factorial(n, exact=False):
    require_default("exact", not exact)
    if kind(np.asarray(n)) not in "iuf":
        p.refuse("factorial takes integers or floats", "convert with astype")

    def element(n):
        return p.cast(
            0 if n < 0 else special.gamma((n if kind(n) == "f" else p.cast(n, FLOAT64)) + 1), FLOAT64
        )

    return map_elements(element, n)


@override(special.zeta)
def zeta(x, q=None):
    return _riemann_zeta(x) if q is None else _zeta(x, q)


@override(special.polygamma)
def polygamma(n, x):
    n, x = np.asarray(n), np.asarray(x)
    return np.where(n == 0, special.psi(x), (-1.0) ** (n + 1) * special.gamma(n + 1.0) * _zeta(n + 1, x))


@override(special.lambertw)
def lambertw(z, k=0, tol=1e-8):
    return _lambertw(z, np.asarray(k, np.int64), tol)
