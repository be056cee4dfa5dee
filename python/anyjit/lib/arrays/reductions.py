"""Reductions of an array, whole or along axes."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.compensated import compensated_sum
from anyjit.lib.arrays.ordering import generated, order_along
from anyjit.lib.operands import (
    BOOL,
    COMPLEX128,
    FLOAT64,
    INT64,
    UINT64,
    axes_of,
    axis_unless_scalar,
    check_not_boolean,
    check_result_holds,
    delivered,
    dtype_or,
    highest,
    is_array,
    is_number,
    kind,
    lowest,
    real_type,
    size_of,
    with_axes,
)
from anyjit.lib.table import override
from anyjit.lib.traversal import flat_index

_FEW_TERMS = 16
# The first block of `any` and `all` is three units long, and no array has rows for more than this many.
_UNIT = 2048
_MOST_BLOCKS = 31


def along(a, axis, keepdims, out, reduce_part, keeps_order=True):
    """Applies `reduce_part(shape, element)` to each part of an array that lies along the axes.

    `element(index)` reads the part.
    """

    def over(axes):
        kept = tuple([each for each in axes_of(a.ndim) if each not in axes])
        moved = p.permute(a, kept + tuple([each for each in axes_of(a.ndim) if each in axes]))
        outer, inner = moved.shape[: len(kept)], moved.shape[len(kept) :]
        if not kept and not (keepdims and a.ndim > 0):
            return reduce_part(inner, lambda index: p.read(moved, index))
        if not kept:
            reduced = reduce_part(inner, lambda index: p.read(moved, index))
            return p.generate((1,) * a.ndim, lambda index: reduced)
        result = generated(
            outer,
            lambda first: reduce_part(inner, lambda rest: p.read(moved, first + rest)),
            order_along(a, kept) if keeps_order else None,
        )
        if not keepdims:
            return result
        return result[tuple([None if each in axes else slice(None) for each in axes_of(a.ndim)])]

    check_not_boolean(axis)
    if keeps_order and not is_number(keepdims):
        raise TypeError(f"{p.describe(keepdims)} cannot be interpreted as an integer")
    return delivered(with_axes(axis_unless_scalar(axis, a.ndim), a.ndim, over), out)


def fold(shape, element, identity, combine):
    """Combines all the elements, in any order, in the identity's type."""
    return p.reduce(
        shape,
        identity,
        lambda accumulator, i: combine(accumulator, p.cast(element(i), identity.dtype)),
        combine,
        False,
    )


def plus(a, b):
    """An addition that may be re-associated."""
    if kind(a) == "c":
        return p.make_complex(plus(a.real, b.real), plus(a.imag, b.imag))
    return a | b if kind(a) == "b" else p.binary("sum", a, b)


def times(a, b):
    return a * b if kind(a) in "bc" else p.binary("product", a, b)


def running_type(dtype):
    """What a sum is kept in. Adding singles as doubles is as accurate as adding them in pairs."""
    if not p.device_has("float64"):
        return dtype
    return FLOAT64 if dtype.kind == "f" else COMPLEX128 if dtype.kind == "c" else dtype


def _has_nothing_wider(dtype):
    return dtype.kind in "fc" and running_type(dtype) == dtype


def add_up(shape, element, dtype):
    """The sum in a product. One that a work-item takes alone is plain, since those are the costly ones."""
    if _has_nothing_wider(dtype) and p.offloads():
        return compensated_sum(shape, lambda i: p.cast(element(i), dtype), dtype)
    return p.cast(
        fold(shape, lambda i: p.cast(element(i), dtype), p.cast(0, running_type(dtype)), plus), dtype
    )


def _sum(shape, element, dtype):
    """As accurate as NumPy's pairwise sum, which itself adds a few terms in a row."""
    size = size_of(shape)
    is_on_device = p.in_kernel() or not p.device_has("float64")
    if _has_nothing_wider(dtype) and is_on_device and not (p.is_constant(size) and size <= _FEW_TERMS):
        return compensated_sum(shape, lambda i: p.cast(element(i), dtype), dtype)
    return add_up(shape, element, dtype)


def total_type(a, dtype, out=None):
    """NumPy sums and multiplies small integers as 64-bit ones."""
    default = INT64 if a.dtype.kind in "bi" else UINT64 if a.dtype.kind == "u" else a.dtype
    return dtype_or(dtype, default if out is None else p.result_type(a, out))


def masked(a, where, filler):
    if where is True:
        return a
    if is_array(where) and kind(where) != "b":
        p.refuse(f"`where` must hold booleans, not {where.dtype}", "compare it with 0")
    return np.where(np.broadcast_to(where, a.shape), a, filler)


@override(np.sum, np.ndarray.sum)
def total(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    a = np.asarray(a)
    dtype = total_type(a, dtype, out)

    def part(shape, element):
        value = _sum(shape, element, dtype)
        return value if initial is None else p.convert(initial, dtype) + value

    return along(masked(a, where, p.cast(0, a.dtype)), axis, keepdims, out, part)


@override(np.prod, np.ndarray.prod)
def product(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    a = np.asarray(a)
    dtype = total_type(a, dtype, out)

    def part(shape, element):
        value = fold(shape, element, p.cast(1, dtype), times)
        return value if initial is None else p.convert(initial, dtype) * value

    return along(masked(a, where, p.cast(1, a.dtype)), axis, keepdims, out, part)


def mean_type(a, dtype, out=None):
    return total_type(a, dtype, out) if a.dtype.kind in "fc" else dtype_or(dtype, FLOAT64)


def _average(shape, element, dtype, count):
    return p.cast(_sum(shape, element, dtype) / count, dtype)


def _along_counted(a, axis, keepdims, out, reduce_part, keeps_order=True):
    """`along`, for the means. They look up the axis's length, so a 0-d array has no axis for them."""
    if a.ndim == 0 and is_number(axis):
        raise np.exceptions.AxisError(axis, 0)
    return along(a, axis, keepdims, out, reduce_part)


@override(np.mean, np.ndarray.mean)
def mean(a, axis=None, dtype=None, out=None, keepdims=False, *, where=True):
    a = np.asarray(a)
    dtype = mean_type(a, dtype, out)
    if where is not True:
        return delivered(_average_where(a, axis, dtype, keepdims, where, 0), out)
    return _along_counted(
        a, axis, keepdims, out, lambda shape, element: _average(shape, element, dtype, size_of(shape))
    )


def _average_where(a, axis, dtype, keepdims, where, ddof):
    count = np.sum(np.broadcast_to(where, a.shape), axis, keepdims=keepdims)
    return (np.sum(a, axis, dtype, keepdims=keepdims, where=where) / np.maximum(count - ddof, 0)).astype(
        dtype
    )


def _variance_where(a, axis, dtype, ddof, keepdims, where):
    distances = a - mean(a, axis, dtype, None, True, where=where)
    squares = distances.real**2 + distances.imag**2 if kind(distances) == "c" else distances**2
    return _average_where(squares, axis, real_type(mean_type(a, dtype)), keepdims, where, ddof)


def _freedom_lost(ddof, correction):
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    return ddof if correction is None else correction


def _variance(a, dtype, out, ddof):
    dtype, total_dtype = mean_type(a, dtype), real_type(mean_type(a, dtype, out))
    if dtype.kind not in "fc" or (out is not None and kind(out) not in "fc"):
        p.refuse("a variance cannot be computed in integers", "convert the result with astype")

    def part(shape, element):
        centre = _average(shape, element, dtype, size_of(shape))

        def square(index):
            distance = element(index) - centre
            return distance.real**2 + distance.imag**2 if kind(distance) == "c" else distance**2

        return _average(shape, square, total_dtype, max(size_of(shape) - ddof, 0))

    return part


@override(np.var, np.ndarray.var)
def var(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, correction=None):
    a, ddof = np.asarray(a), _freedom_lost(ddof, correction)
    if where is not True:
        return delivered(_variance_where(a, axis, dtype, ddof, keepdims, where), out)
    return _along_counted(a, axis, keepdims, out, _variance(a, dtype, out, ddof))


@override(np.std, np.ndarray.std)
def std(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, correction=None):
    a, ddof = np.asarray(a), _freedom_lost(ddof, correction)
    if where is not True:
        return delivered(np.sqrt(_variance_where(a, axis, dtype, ddof, keepdims, where)), out)
    variance = _variance(a, dtype, out, ddof)
    return _along_counted(a, axis, keepdims, out, lambda shape, element: np.sqrt(variance(shape, element)))


def _extreme(a, b, name):
    # The primitive, where it will do, so that the host can combine a device's partial results.
    if kind(a) != "c":
        return p.binary("greatest" if name == "max" else "least", a, b)
    return np.maximum(a, b) if name == "max" else np.minimum(a, b)


def _define_extreme(functions, name, least):
    @override(*functions)
    def extreme(a, axis=None, out=None, keepdims=False, initial=None, where=True):
        a = np.asarray(a)
        if where is not True and initial is None:
            raise ValueError(
                f"reduction operation '{name}imum' does not have an identity, "
                "so to use a where mask one has to specify 'initial'"
            )

        def part(shape, element):
            if initial is None and size_of(shape) == 0:
                raise ValueError(f"zero-size array to reduction operation {name}imum which has no identity")
            value = fold(shape, element, least(a.dtype), lambda x, y: _extreme(x, y, name))
            return value if initial is None else _extreme(p.convert(initial, a.dtype), value, name)

        return along(masked(a, where, least(a.dtype)), axis, keepdims, out, part)


_define_extreme((np.max, np.amax, np.ndarray.max), "max", lowest)
_define_extreme((np.min, np.amin, np.ndarray.min), "min", highest)


def _define_position(functions, name, least, beats, holds):
    def better(earlier, later):
        """The first NaN wins, and otherwise the first of the best."""
        (best, at), (value, position) = earlier, later
        if kind(value) == "f":
            wins = ~holds(best, value) & (best == best)
        else:
            wins = beats(value, best) | (np.isnan(value) & ~np.isnan(best))
        return p.select(wins, value, best), p.select(wins, position, at)

    def in_two_sweeps(shape, element, dtype):
        """Finds the best, and then where it first is. Each is a plain reduction over a cached row."""
        best = fold(shape, element, least(dtype), lambda x, y: _extreme(x, y, name[3:]))

        def place(index):
            value = element(index)
            return p.select((value == best) | (value != value), index[0], shape[0] - 1)

        return fold(shape, place, p.cast(shape[0] - 1, INT64), lambda x, y: p.binary("least", x, y))

    @override(*functions)
    def position_of_extreme(a, axis=None, out=None, *, keepdims=False):
        a = np.asarray(a)
        if isinstance(axis, tuple):
            raise TypeError("'tuple' object cannot be interpreted as an integer")
        if out is not None:
            check_result_holds(INT64, out)
        is_last = a.ndim > 1 and is_number(axis) and p.is_constant(axis) and axis in (-1, a.ndim - 1)
        goes_along_rows = is_last and a.dtype.kind in "iuf" and p.layout(a) == "C" and not p.offloads()

        def part(shape, element):
            if size_of(shape) == 0:
                raise ValueError(f"attempt to get {name} of an empty sequence")

            if goes_along_rows:
                return in_two_sweeps(shape, element, a.dtype)

            def step(accumulator, index):
                return better(accumulator, (element(index), p.cast(flat_index(index, shape), INT64)))

            return p.reduce(shape, (least(a.dtype), p.cast(0, INT64)), step, better, True)[1]

        return along(a, axis, keepdims, out, part, keeps_order=False)


_define_position((np.argmax, np.ndarray.argmax), "argmax", lowest, np.greater, np.greater_equal)
_define_position((np.argmin, np.ndarray.argmin), "argmin", highest, np.less, np.less_equal)


def _holds_anywhere(shape, holds):
    return fold(shape, holds, p.cast(0, BOOL), plus)


def _holds_early(shape, holds):
    """Tests blocks of rows that grow fourfold, up to the first with a hit. Each may be a region."""
    unit = max(p.binary("div", _UNIT, max(size_of(shape[1:]), 1)), 1)
    for block in range(_MOST_BLOCKS):
        # Fusion must see that the index follows the loop, so `start` is no carried value.
        start = p.binary("shl", unit, 2 * block) - unit
        count = min(3 * (start + unit), shape[0] - start)
        if _holds_anywhere((count,) + shape[1:], lambda at, start=start: holds((start + at[0],) + at[1:])):
            return p.cast(1, BOOL)
        if start + count == shape[0]:
            break
    return p.cast(0, BOOL)


def _define_test(functions, deciding):
    """One element whose truth is `deciding` makes that the answer."""

    @override(*functions)
    def test(a, axis=None, out=None, keepdims=False, *, where=True):
        a = masked(np.asarray(a), where, not deciding)
        # A device would wait for each block.
        is_whole = a.ndim == 1 or (a.ndim > 1 and axis is None and p.layout(a) == "C")
        stops_early = is_whole and not (p.is_constant(a.size) or p.offloads() or p.in_region())

        def part(shape, element):
            def decides(at):
                return p.cast(element(at), BOOL) if deciding else ~p.cast(element(at), BOOL)

            is_early = stops_early and len(shape) == a.ndim
            found = _holds_early(shape, decides) if is_early else _holds_anywhere(shape, decides)
            return found if deciding else ~found

        return along(a, axis, keepdims, out, part)


_define_test((np.any, np.ndarray.any), True)
_define_test((np.all, np.ndarray.all), False)
