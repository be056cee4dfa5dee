"""The `cmath` module."""

import cmath

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import COMPLEX128, is_number, operand
from anyjit.lib.scalars import complexes
from anyjit.lib.scalars.math import are_close, real
from anyjit.lib.scalars.math_errors import domain_error_if, range_error_if, unless_overflowed
from anyjit.lib.table import override


def _complex(z):
    if not is_number(operand(z)):
        p.refuse(
            f"cmath's functions take numbers, not {p.describe(z)}", "use NumPy's function of the same name"
        )
    return p.cast(operand(z), COMPLEX128)


# For each function that has any, a test of the real and imaginary parts for the numbers outside its domain.
_OUTSIDE = {
    "exp": lambda x, y: np.isinf(y) & (x > -np.inf),
    "log": lambda x, y: (x == 0) & (y == 0),
    "log10": lambda x, y: (x == 0) & (y == 0),
    "sinh": lambda x, y: np.isinf(y) & (x == x),
    "cosh": lambda x, y: np.isinf(y) & (x == x),
    "tanh": lambda x, y: np.isinf(y) & np.isfinite(x),
    "sin": lambda x, y: np.isinf(x) & (y == y),
    "cos": lambda x, y: np.isinf(x) & (y == y),
    "tan": lambda x, y: np.isinf(x) & np.isfinite(y),
    "atanh": lambda x, y: (abs(x) == 1) & (y == 0),
    "atan": lambda x, y: (abs(y) == 1) & (x == 0),
}


def _with_errors(name, ufunc):
    is_outside, may_overflow = _OUTSIDE.get(name), name in ("exp", "sinh", "cosh", "sin", "cos")

    def apply(z):
        if is_outside is not None:
            domain_error_if(is_outside(z.real, z.imag))
        return unless_overflowed(ufunc(z), z) if may_overflow else ufunc(z)

    return apply


_log = _with_errors("log", np.log)


def _define(function, ufunc):
    checked = _with_errors(function.__name__, ufunc)

    @override(function)
    def apply(z, /):
        return p.to_python(checked(_complex(z)))


def _define_with_nans(function, ufunc):
    """C leaves signs open where one part is NaN and the other zero or infinite, so Python is asked."""
    checked = _with_errors(function.__name__, ufunc)
    edges = (0.0, -0.0, np.inf, -np.inf)
    values = [function(complex(np.nan, edge)) for edge in edges]
    values = (*values, *[function(complex(edge, np.nan)) for edge in edges])

    @override(function)
    def apply(z, /):
        z = _complex(z)
        other = p.select(np.isnan(z.real), z.imag, z.real)
        if np.isnan(z) & ((other == 0) | np.isinf(other)):
            return values[4 * int(np.isnan(z.imag)) + 2 * int(np.isinf(other)) + int(np.signbit(other))]
        return p.to_python(checked(z))


for _name in ("sqrt", "exp", "log10", "isnan", "isinf", "isfinite"):
    _define(getattr(cmath, _name), getattr(np, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _define_with_nans(getattr(cmath, _name), getattr(np, _name))
    _define_with_nans(getattr(cmath, f"a{_name}"), getattr(np, f"arc{_name}"))


@override(cmath.log)
def log(z, base=..., /):
    if base is ...:
        return p.to_python(_log(_complex(z)))
    # Python keeps only the error of the base.
    divisor = _log(_complex(base))
    domain_error_if(divisor == 0)
    return p.to_python(complexes.python_divide(np.log(_complex(z)), divisor))


@override(cmath.phase)
def phase(z, /):
    return float(np.arctan2(_complex(z).imag, _complex(z).real))


@override(cmath.polar)
def polar(z, /):
    size = abs(_complex(z))
    range_error_if(np.isinf(size) & np.isfinite(_complex(z)))
    return float(size), phase(z)


@override(cmath.rect)
def rect(r, phi, /):
    r, phi = real(r), real(phi)
    domain_error_if(np.isinf(phi) & (abs(r) > 0))
    imag = p.select(
        (phi == 0) & ~np.isfinite(r), p.select(np.isnan(r), 0.0, phi * np.sign(r)), r * np.sin(phi)
    )
    value = p.make_complex(r * np.cos(phi), imag)
    at_no_angle = p.select(r == 0, 0, p.make_complex(p.select(np.isinf(r), abs(r), np.nan), np.nan))
    return p.to_python(p.select(np.isfinite(phi), value, at_no_angle))


@override(cmath.isclose)
def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    return are_close(_complex(a), _complex(b), real(rel_tol), real(abs_tol))
