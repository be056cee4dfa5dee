"""The ufuncs from `sqrt` to `arctanh`, for numbers. Each picks a real or a complex method."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.elementary import angles, exponentials, hyperbolic
from anyjit.lib.operands import as_floats, inexact, kind, real_only
from anyjit.lib.scalars import complexes
from anyjit.lib.table import override


def _define(ufunc, real, complex_=None):
    @override(ufunc)
    def apply(x):
        if complex_ is None:
            real_only(x)
        return complex_(inexact(x)) if kind(x) == "c" else real(inexact(x))


def _define_binary(ufunc, real):
    @override(ufunc)
    def apply(a, b):
        return real(*as_floats(a, b))


_define(np.sqrt, lambda x: p.unary("sqrt", x), complexes.sqrt)
_define(np.exp, exponentials.exp, complexes.exp)
_define(np.exp2, exponentials.exp2, complexes.exp2)
_define(np.log, exponentials.log, complexes.log)
_define(np.log2, exponentials.log2, complexes.log2)
_define(np.log10, exponentials.log10, complexes.log10)
_define(np.sin, angles.sin, complexes.sin)
_define(np.cos, angles.cos, complexes.cos)
_define(np.tanh, hyperbolic.tanh, complexes.tanh)
_define(np.cbrt, exponentials.cbrt)
_define(np.expm1, hyperbolic.expm1, complexes.expm1)
_define(np.log1p, hyperbolic.log1p, complexes.log1p)
_define(np.tan, angles.tan, complexes.tan)
_define(np.arcsin, angles.arcsin, complexes.arcsin)
_define(np.arccos, angles.arccos, complexes.arccos)
_define(np.arctan, angles.arctan, complexes.arctan)
_define(np.sinh, hyperbolic.sinh, complexes.sinh)
_define(np.cosh, hyperbolic.cosh, complexes.cosh)
_define(np.arcsinh, hyperbolic.arcsinh, complexes.arcsinh)
_define(np.arccosh, hyperbolic.arccosh, complexes.arccosh)
_define(np.arctanh, hyperbolic.arctanh, complexes.arctanh)
_define(np.deg2rad, lambda x: x * (np.pi / 180))
_define(np.radians, lambda x: x * (np.pi / 180))
_define(np.rad2deg, lambda x: x * (180 / np.pi))
_define(np.degrees, lambda x: x * (180 / np.pi))
_define_binary(np.arctan2, angles.arctan2)
_define_binary(np.hypot, exponentials.hypot)
