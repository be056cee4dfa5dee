"""Functions of sampled data: differences, interpolation and convolution."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.arrays.ordering import allocated, order_along, reordered
from anyjit.lib.arrays.reductions import add_up
from anyjit.lib.arrays.searching import count_leading
from anyjit.lib.arrays.shaping import as_vector, sliced, with_rank
from anyjit.lib.numpy_versions import UNWRAP_IS_A_UFUNC
from anyjit.lib.operands import (
    COMPLEX128,
    FLOAT64,
    axes_of,
    check_one_axis,
    is_array,
    kind,
    moved_last,
    operand,
    real_only,
    replaced,
    with_axis,
)
from anyjit.lib.table import override

# `interp` takes its points in blocks, and first searches this many intervals from the last point's.
_BLOCK = 1024
_NEAR = 8
# A sum of no more terms than this is too short for vectors of its own.
_FEW_TAPS = 16


@override(np.diff)
def diff(a, n=1, axis=-1, prepend=None, append=None):
    a = np.asarray(a)
    if n < 0:
        raise ValueError(f"order must be non-negative but got {n}")
    if n == 0:
        return a
    if a.ndim == 0:
        raise ValueError("diff requires input that is at least one dimensional")

    def along(axis):
        def as_end(end):
            return operand(end) if is_array(operand(end)) else np.full(replaced(a.shape, axis, 1), end)

        parts = [as_end(part) for part in (prepend, a, append) if part is not None]
        result = np.concatenate(parts, axis) if len(parts) > 1 else a
        for _ in tuple(range(n)) if p.is_constant(n) and n <= 2 else range(n):
            later, earlier = sliced(result, axis, slice(1, None)), sliced(result, axis, slice(-1))
            result = later != earlier if kind(result) == "b" else later - earlier
        return result

    return with_axis(axis, a.ndim, along)


def _on_line(x, x0, x1, y0, y1):
    if kind(y0) == "c":
        return p.make_complex(_on_line(x, x0, x1, y0.real, y1.real), _on_line(x, x0, x1, y0.imag, y1.imag))
    slope = (y1 - y0) / (x1 - x0)
    y = slope * (x - x0) + y0
    # An infinite end gives NaN from one side, but may not from the other.
    y = p.select(np.isnan(y), slope * (x - x1) + y1, y)
    return p.select(np.isnan(y) & (y0 == y1), y0, y)


def _periodic(x, xp, fp, period):
    """One period of the knots, with one more at each end."""
    if period == 0:
        raise ValueError("period must be a non-zero value")
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError("Data points must be 1-D sequences")
    if len(xp) != len(fp):
        raise ValueError("fp and xp are not of the same length")
    order = np.argsort(xp % period)
    xp, fp = xp[order] % period, fp[order]
    knots = np.concatenate((xp[-1:] - period, xp, xp[:1] + period))
    return interp(np.asarray(x, FLOAT64) % period, knots, np.concatenate((fp[-1:], fp, fp[:1])))


@override(np.interp)
def interp(x, xp, fp, left=None, right=None, period=None):
    if period is not None:
        return _periodic(x, np.asarray(xp, FLOAT64), np.asarray(fp), abs(period))
    x, xp, fp = operand(x), np.asarray(xp), np.asarray(fp)
    real_only(x, xp)
    if xp.ndim != 1 or fp.ndim != 1:
        raise ValueError("object too deep for desired array")
    if len(xp) != len(fp):
        raise ValueError("fp and xp are not of the same length.")
    if len(xp) == 0 and np.size(x) > 0:
        raise ValueError("array of sample points is empty")
    dtype, last = COMPLEX128 if kind(fp) == "c" else FLOAT64, len(xp) - 1

    def knot(at):
        return p.cast(p.read(xp, (at,)), FLOAT64)

    def height(at):
        return p.cast(p.read(fp, (at,)), dtype)

    def value(point, find):
        point = p.cast(point, FLOAT64)
        if point < knot(0):
            return height(0) if left is None else p.cast(left, dtype), 0
        if point > knot(last):
            return height(last) if right is None else p.cast(right, dtype), last
        if np.isnan(point) & (last > 0):
            return p.cast(point, dtype), 0
        at = find(point)
        if (at == last) | (knot(at) == point):
            return height(at), at
        return _on_line(point, knot(at), knot(at + 1), height(at), height(at + 1)), at

    def search(point, first=0, length=last):
        return first + count_leading(length, lambda at: knot(first + at + 1) <= point)

    def search_from(guess, point):
        def is_within(length):
            # One branch for both ends, since each alone is a toss-up for points in no order.
            return int(knot(guess) <= point) + int(point < knot(min(guess + length, last))) == 2

        if is_within(1):
            return guess
        is_near = is_within(_NEAR)
        return search(point, guess if is_near else 0, min(_NEAR - 1, last - guess) if is_near else last)

    if not is_array(x) or p.offloads() or p.in_region():
        return reordered(map_elements(lambda point: value(point, search)[0], x), None)
    points, result = as_vector(x), p.alloc((x.size,), dtype)

    def run(block):
        # Points usually rise, so each is first looked for where the last one was.
        start, guess = block[0] * _BLOCK, 0
        for at in range(min(_BLOCK, len(points) - start)):
            found, guess = value(
                p.read(points, (start + at,)), lambda point, guess=guess: search_from(guess, point)
            )
            p.write(result, (start + at,), found)

    p.each((p.binary("div", len(points) + _BLOCK - 1, _BLOCK),), run)
    return p.restride(result, 0, x.shape, None, dtype)


def _convolved(a, v, mode, centres_late):
    """Part of the full convolution. With an even overlap, the middle part has two possible starts."""
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"mode must be one of 'valid', 'same', or 'full' (got '{mode}')")
    dtype, short, long = p.result_type(a, v), min(len(a), len(v)), max(len(a), len(v))
    start = 0 if mode == "full" else short - 1 if mode == "valid" else (short - 1 + int(centres_late)) >> 1
    length = long + short - 1 if mode == "full" else long - short + 1 if mode == "valid" else long

    def element(at):
        place = at[0] + start
        first = max(place - len(v) + 1, 0)

        def term(k):
            x, y = p.read(a, (first + k[0],)), p.read(v, (place - first - k[0],))
            return p.cast(x, dtype) * p.cast(y, dtype)

        return add_up((min(place + 1, len(a)) - first,), term, dtype)

    if p.offloads() or p.in_region():
        return p.generate((length,), element)
    # Where all the taps lie on the signal every element has as many terms, so neighbours can share a vector.
    first = min(len(v) - 1 - start, length)
    count = max(min(len(a) - start, length) - first, 0) if len(v) <= _FEW_TAPS else 0
    result = p.alloc((length,), dtype)

    def inside(at):
        def term(k):
            return p.cast(p.read(a, (at[0] + len(v) - 1 - k[0],)), dtype) * p.cast(p.read(v, k), dtype)

        p.write(result, (first + at[0],), add_up(v.shape, term, dtype))

    def outside(at):
        place = (at[0] + p.select(at[0] < first, 0, count),)
        p.write(result, place, element(place))

    p.each((count,), inside)
    p.each((length - count,), outside)
    return result


def _signal(a, name):
    check_one_axis(a)
    if len(a) == 0:
        raise ValueError(f"{name} cannot be empty")
    return a


@override(np.convolve)
def convolve(a, v, mode="full"):
    return _convolved(_signal(with_rank(a, 1), "a"), _signal(with_rank(v, 1), "v"), mode, False)


@override(np.correlate)
def correlate(a, v, mode="valid"):
    a, v = _signal(np.asarray(a), "first array argument"), _signal(np.asarray(v), "second array argument")
    return _convolved(a, v[::-1].conj(), mode, len(a) < len(v))


@override(np.ediff1d)
def ediff1d(ary, to_end=None, to_begin=None):
    a = np.ravel(ary)
    ends = [np.empty(0, a.dtype) if each is None else np.ravel(each) for each in (to_begin, to_end)]
    return np.concatenate((ends[0], a[1:] - a[:-1], ends[1]), dtype=a.dtype)


def _copy_along(a, axis):
    """A copy that is contiguous along an axis, as a generalised ufunc's result is."""
    lines = moved_last(a, (axis,))
    outer = order_along(lines, axes_of(a.ndim - 1))
    order = outer if outer is None or outer is ... else (*outer, a.ndim - 1)
    copy = allocated(lines.shape, a.dtype, order)
    p.assign(copy, lambda at: p.read(lines, at))
    return np.moveaxis(copy, -1, axis)


@override(np.unwrap)
def unwrap(phases, discont=None, axis=-1, *, period=2 * np.pi):
    a = np.asarray(phases)
    if p.result_type(a, period).kind not in "fi":
        p.refuse("np.unwrap takes floats or signed integers", "pass the period as a float")
    dtype = p.result_type(a, period)
    is_whole, least_jump = dtype.kind == "i", period / 2 if discont is None else discont
    if UNWRAP_IS_A_UFUNC:
        a, period = np.asarray(a, dtype), p.convert(period, dtype)
        least_jump = np.asarray(least_jump, FLOAT64 if is_whole else dtype)
    half = period // 2 if is_whole else period / 2
    # A step of just half a period could go either way.
    may_tie = not is_whole or period % 2 == 0

    def along(axis):
        steps = np.diff(a, axis=axis)
        wrapped = np.mod(steps + half, period) - half
        wrapped = np.where(may_tie & (wrapped == -half) & (steps > 0), half, wrapped)
        jumps = np.where(np.abs(steps) < least_jump, 0, wrapped - steps)
        result = _copy_along(a, axis) if UNWRAP_IS_A_UFUNC else a.astype(jumps.dtype)
        result[(slice(None),) * axis + (slice(1, None),)] += np.cumsum(jumps, axis)
        return result

    return with_axis(axis, a.ndim, along)
