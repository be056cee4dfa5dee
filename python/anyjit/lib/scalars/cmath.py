"""The `cmath` module. Domain and range errors give NaN or inf, as in `math`."""

import cmath

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import COMPLEX128, is_number, operand
from anyjit.lib.scalars import complexes
from anyjit.lib.scalars.math import are_close, real
from anyjit.lib.table import override


def _complex(z):
    if not is_number(operand(z)):
        p.refuse(
            f"cmath's functions take numbers, not {p.describe(z)}", "use NumPy's function of the same name"
        )
    return p.cast(operand(z), COMPLEX128)


def _define(function, ufunc):
    @override(function)
    def apply(z, /):
        return p.to_python(ufunc(_complex(z)))


def _define_with_nans(function, ufunc):
    """C leaves signs open where one part is NaN and the other zero or infinite, so Python is asked."""
    edges = (0.0, -0.0, np.inf, -np.inf)
    values = [function(complex(np.nan, edge)) for edge in edges]
    values = (*values, *[function(complex(edge, np.nan)) for edge in edges])

    @override(function)
    def apply(z, /):
        z = _complex(z)
        other = p.select(np.isnan(z.real), z.imag, z.real)
        if np.isnan(z) & ((other == 0) | np.isinf(other)):
            return values[4 * int(np.isnan(z.imag)) + 2 * int(np.isinf(other)) + int(np.signbit(other))]
        return p.to_python(ufunc(z))


for _name in ("sqrt", "exp", "log10", "isnan", "isinf", "isfinite"):
    _define(getattr(cmath, _name), getattr(np, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _define_with_nans(getattr(cmath, _name), getattr(np, _name))
    _define_with_nans(getattr(cmath, f"a{_name}"), getattr(np, f"arc{_name}"))


@override(cmath.log)
def log(z, base=None, /):
    value = np.log(_complex(z))
    return p.to_python(value if base is None else complexes.python_divide(value, np.log(_complex(base))))


@override(cmath.phase)
def phase(z, /):
    return float(np.arctan2(_complex(z).imag, _complex(z).real))


@override(cmath.polar)
def polar(z, /):
    return float(abs(_complex(z))), phase(z)


@override(cmath.rect)
def rect(r, phi, /):
    r, phi = real(r), real(phi)
    imag = p.select(
        (phi == 0) & ~np.isfinite(r), p.select(np.isnan(r), 0.0, phi * np.sign(r)), r * np.sin(phi)
    )
    value = p.make_complex(r * np.cos(phi), imag)
    at_no_angle = p.select(r == 0, 0, p.make_complex(p.select(np.isinf(r), abs(r), np.nan), np.nan))
    return p.to_python(p.select(np.isfinite(phi), value, at_no_angle))


@override(cmath.isclose)
def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    return are_close(_complex(a), _complex(b), real(rel_tol), real(abs_tol))
