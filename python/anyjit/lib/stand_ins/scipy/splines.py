"""Stand-ins for the interpolants of `scipy.interpolate` that are passed in. They can be evaluated."""

import dataclasses
from typing import Any

import numpy as np
from scipy import interpolate

from anyjit.errors import refusal
from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, anywhere, with_axis
from anyjit.lib.scipy.arguments import real_array, require_default
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.stand_ins.scipy.originals import original, remembered
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_PIECEWISE = ("PPoly", "CubicSpline", "CubicHermiteSpline", "PchipInterpolator", "Akima1DInterpolator")
_FITTED = ("UnivariateSpline", "InterpolatedUnivariateSpline", "LSQUnivariateSpline")


def _interval(knots, x, low, high):
    """The last knot from `low` up to `high` that is not above `x`, or else `low`."""
    count = high - low + 1
    while count > 1:
        half = count >> 1
        low = p.select(p.read(knots, (low + half,)) <= x, low + half, low)
        count -= half
    return low


def _evaluated(x, trailing, value):
    """`value(point, index)` for each point and each index into the values' own axes."""
    x = real_array(x)
    return p.generate(
        x.shape + trailing, lambda at: value(p.cast(p.read(x, at[: x.ndim]), FLOAT64), at[x.ndim :])
    )


def _inside(x, low, high, extrapolate):
    """The point at which to evaluate, which is NaN where there is no value."""
    if isinstance(extrapolate, str):
        return low + (x - low) % (high - low)
    return x if extrapolate else p.select((x < low) | (x > high), np.nan, x)


class _Passed(StandIn):
    """Each field has a default, to hide any property that SciPy's class has by its name."""

    @classmethod
    def in_python(cls, *parts):
        if (passed := original(cls, parts, take_apart)) is None:
            raise refusal("compiled code cannot give back this interpolant", "return its values")
        return passed


@dataclasses.dataclass(eq=False)
class Piecewise(_Passed):
    c: Any = None
    x: Any = None
    extrapolate: Any = None

    def __call__(self, x, nu=0, extrapolate=None):
        if nu < 0:
            raise ValueError("Order of derivative cannot be negative")
        c, knots, outside = self.c, self.x, self.extrapolate if extrapolate is None else extrapolate

        def value(x, index):
            x = _inside(x, p.read(knots, (0,)), p.read(knots, (len(knots) - 1,)), outside)
            at = _interval(knots, x, 0, len(knots) - 2)
            offset, power, total = x - p.read(knots, (at,)), np.float64(1), p.cast(0, c.dtype)
            for degree in range(nu, len(c)):
                factor = 1.0
                for k in range(nu):
                    factor *= degree - k
                total += p.read(c, (len(c) - 1 - degree, at) + index) * power * factor
                power *= offset
            return total if x == x else p.cast(np.nan, c.dtype)

        return _evaluated(x, c.shape[2:], value)


def _de_boor(t, c, k, x, index, nu):
    """For a constant degree, so that the triangle stays in registers. The first `nu` rounds differentiate."""
    at = _interval(t, x, k, len(t) - k - 2)
    points = [p.read(c, (at - k + j,) + index) for j in tuple(range(k + 1))]
    for level in tuple(range(1, k + 1)):

        def blend(j, points=points, level=level):
            low, high = p.read(t, (at - k + level + j,)), p.read(t, (at + 1 + j,))
            if level <= nu:
                return (k + 1 - level) * (points[j + 1] - points[j]) / (high - low)
            return ((high - x) * points[j] + (x - low) * points[j + 1]) / (high - low)

        points = [blend(j) for j in tuple(range(k + 1 - level))]
    return p.select(x == x, p.select(nu > k, 0, points[0]), np.nan)


@dataclasses.dataclass(eq=False)
class BSpline(_Passed, interpolate.BSpline):
    t: Any = None
    c: Any = None
    # The degree is the length of this, which makes it a constant.
    _degree: Any = None
    extrapolate: Any = None

    _stands_for = interpolate.BSpline

    @property
    def k(self):
        return len(self._degree)

    def __call__(self, x, nu=0, extrapolate=None):
        if nu < 0:
            raise NotImplementedError("Cannot do derivative order nu < 0.")
        t, k, outside = self.t, self.k, self.extrapolate if extrapolate is None else extrapolate

        def value(x, index):
            x = _inside(x, p.read(t, (k,)), p.read(t, (len(t) - k - 1,)), outside)
            return _de_boor(t, self.c, k, x, index, nu)

        return _evaluated(x, self.c.shape[1:], value)


@dataclasses.dataclass(eq=False)
class Fitted(_Passed):
    """FITPACK's splines. `ext` says what lies outside: the end pieces, 0, an error or the end values."""

    _t: Any = None
    _c: Any = None
    _degree: Any = None
    ext: Any = None

    def __call__(self, x, nu=0, ext=None):
        require_default("ext", ext is None)
        t, k = self._t, len(self._degree)
        low, high, points = t[k], t[len(t) - k - 1], real_array(x)
        if not 0 <= nu <= k:
            raise ValueError(f"0<=der={nu}<=k={k} must hold")
        if self.ext == 2 and anywhere((points < low) | (points > high)):
            raise ValueError("Found x value not in the domain")
        if self.ext == 3 and nu > 0:
            raise ValueError("in compiled code a spline with ext=3 has no derivatives")

        def value(x, index):
            inside = np.minimum(np.maximum(x, low), high)
            result = _de_boor(t, self._c, k, p.select(self.ext == 3, inside, x), index, nu)
            return p.select((self.ext == 1) & ((x < low) | (x > high)), 0, result)

        return _evaluated(points, (), value)


@dataclasses.dataclass(eq=False)
class Interp1d(_Passed, interpolate.interp1d):
    x: Any = None
    y: Any = None
    bounds_error: Any = None
    # The values below and above the range, or `None` to extrapolate.
    _fills: Any = None
    _spline: Any = None

    _stands_for = interpolate.interp1d

    def __call__(self, x):
        knots, y, points = self.x, self.y, real_array(x)
        low, high = knots[0], knots[-1]
        if self.bounds_error and anywhere((points < low) | (points > high)):
            raise ValueError("A value in x_new is outside the interpolation range.")

        if self._spline is None and self._fills is not None:
            return np.asarray(np.interp(points, knots, y, *self._fills))

        def value(x, index):
            if self._spline is not None:
                result = _de_boor(self._spline.t, self._spline.c, self._spline.k, x, (0,), 0)
            else:
                at = _interval(knots, x, 0, len(knots) - 2)
                x0, x1, y0, y1 = [p.read(each, (at + k,)) for each in (knots, y) for k in (0, 1)]
                result = (y1 - y0) / (x1 - x0) * (x - x0) + y0
            if self._fills is None:
                return result
            return p.select(x < low, self._fills[0], p.select(x > high, self._fills[1], result))

        return _evaluated(points, (), value)


# A subclass for each of SciPy's classes, so that `isinstance` and `type` give Python's answers.
for _base, _names in ((Piecewise, _PIECEWISE), (Fitted, _FITTED)):
    for _name in _names:
        _real = getattr(interpolate, _name)
        globals()[_name] = type(_name, (_base, _real), {"_stands_for": _real, "__module__": __name__})


def _unsupported(value, what):
    return refusal(f"compiled code cannot evaluate this {type(value).__name__}", f"use one with {what}")


def _interp1d_parts(value):
    is_plain = value.y.ndim == 1 and value.y.dtype == FLOAT64 and len(value.x) > 1
    if not is_plain or value._kind not in ("linear", "spline") or not np.all(np.diff(value.x) > 0):
        raise _unsupported(value, "rising points, a vector of float64 and a linear or spline kind")
    if not np.isfinite(value.y).all():
        raise _unsupported(value, "finite values")
    fills = None if value._extrapolate else (value._fill_value_below.item(), value._fill_value_above.item())
    spline = value._spline if value._kind == "spline" else None
    return [value.x, value.y, bool(value.bounds_error), fills, spline]


def take_apart(value):
    name = type(value).__name__
    if getattr(interpolate, name, None) is not type(value):
        return None
    if name in _PIECEWISE:
        if value.axis != 0 or value.x[0] > value.x[-1]:
            raise _unsupported(value, "axis=0 and rising points")
        return remembered(value, globals()[name], [value.c, value.x, value.extrapolate])
    if name == "BSpline":
        t, k = value.t, value.k
        if value.axis != 0 or value.c.dtype != FLOAT64 or t[k] == t[k + 1] or t[-k - 1] == t[-k - 2]:
            raise _unsupported(value, "axis=0, real coefficients and no empty interval at its ends")
        return remembered(value, BSpline, [t, value.c, (None,) * k, value.extrapolate])
    if name in _FITTED:
        t, c, k = value._eval_args
        return remembered(value, globals()[name], [t, c, (None,) * k, value.ext])
    return remembered(value, Interp1d, _interp1d_parts(value)) if name == "interp1d" else None


@override(interpolate.splev)
def splev(x, tck, der=0, ext=0):
    if isinstance(tck, BSpline):
        require_default("ext", ext == 0)
        return tck(x, der, True)
    t, c, k = tck
    if not 0 <= ext <= 3 or not 1 <= k <= 5 or len(t) < 2 * k + 2 or len(c) < len(t) - k - 1:
        raise ValueError("Invalid input data")
    t, c = np.asarray(t, FLOAT64), np.asarray(c, FLOAT64)
    return with_axis(k - 1, 5, lambda below: Fitted(t, c, (None,) * (below + 1), ext)(x, der))
