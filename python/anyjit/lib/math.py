"""The `math` module. Domain and range errors give NaN or inf."""

import math

import numpy as np

from anyjit.lib import elementary
from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, is_number, kind, operand, real_only
from anyjit.lib.table import override
from anyjit.lib.transcendental import platform


def real(x):
    """An argument of a `math` function, as a NumPy float64."""
    if not is_number(operand(x)):
        p.refuse(
            f"math's functions take numbers, not {p.describe(x)}", "use NumPy's function of the same name"
        )
    real_only(x)
    return p.cast(operand(x), FLOAT64)


def _define(function, implementation):
    @override(function)
    def apply(x, /):
        return p.to_python(implementation(real(x)))


def _define_binary(function, implementation):
    @override(function)
    def apply(x, y, /):
        return p.to_python(implementation(real(x), real(y)))


for (
    _name
) in "sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh fabs degrees radians".split():
    _define(getattr(math, _name), getattr(np, _name))
for _name in ("isnan", "isinf", "isfinite"):
    _define(getattr(math, _name), getattr(np, _name))
for _name in ("sin", "cos", "tan", "sinh", "cosh", "tanh"):
    _define(getattr(math, f"a{_name}"), getattr(np, f"arc{_name}"))
_define(math.erf, elementary.erf)
_define(math.erfc, platform("erfc"))
_define(math.gamma, platform("tgamma"))
_define(math.lgamma, platform("lgamma"))
_define_binary(math.pow, np.power)
_define_binary(math.atan2, np.arctan2)
_define_binary(math.copysign, np.copysign)
_define_binary(math.fmod, np.fmod)


@override(math.log)
def log(x, base=None, /):
    return p.to_python(np.log(real(x)) if base is None else np.log(real(x)) / np.log(real(base)))


@override(math.hypot)
def hypot(*coordinates):
    total = np.float64(0)
    for at, coordinate in enumerate(coordinates):
        total = abs(real(coordinate)) if at == 0 else np.hypot(total, real(coordinate))
    return p.to_python(total)


def _define_rounding(function, ufunc):
    @override(function)
    def rounded(x, /):
        return int(x) if is_number(x) and kind(x) in "biu" else int(ufunc(real(x)))


_define_rounding(math.floor, np.floor)
_define_rounding(math.ceil, np.ceil)
_define_rounding(math.trunc, np.trunc)
