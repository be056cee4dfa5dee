"""Arrays whose elements follow from their positions: ranges, grids, diagonals and triangles."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import dtype_or, made
from anyjit.lib.arrays.shaping import as_vector, is_known, on_axis
from anyjit.lib.operands import (
    FLOAT64,
    INT64,
    axes_of,
    is_array,
    is_number,
    kind,
    new_shape,
    operand,
    real_only,
    replaced,
    shape_of,
)
from anyjit.lib.table import override


def _range_length(start, stop, step):
    if all(p.is_python(x) and kind(x) == "i" for x in (start, stop, step)) and step != 0:
        return len(range(start, stop, step))
    distance = stop - start
    steps = float(distance / step)
    if steps != steps:
        raise ValueError("arange: cannot compute length")
    if abs(steps) >= 2.0**63:
        raise ValueError("Maximum allowed size exceeded")
    has_underflowed = (steps == 0) & (distance != 0) & ~np.signbit(steps)
    return max(int(np.ceil(steps)), int(has_underflowed))


@override(np.arange)
def arange(start=None, stop=None, step=None, dtype=None):
    if stop is None:
        start, stop = None, start
    start, stop = 0 if start is None else operand(start), operand(stop)
    step = 1 if step is None else operand(step)
    dtype = dtype_or(dtype, p.result_type(INT64, *[p.result_type(x) for x in (start, stop, step)]))
    real_only(start, stop, step)
    if dtype.kind == "b":
        p.refuse("arange does not make booleans in compiled code", "compare a range of integers")
    length = _range_length(start, stop, step)
    if is_known(start, 0) and is_known(step, 1):
        return p.generate((length,), lambda at: p.cast(at[0], dtype))
    # NumPy stores two elements, and continues by their difference in the array's own type.
    first = p.stored(p.select(length > 0, start, 0), dtype)
    second = p.stored(p.select(length > 1, start + step, 0), dtype)

    def element(at):
        value = first + p.cast(at[0], dtype) * (second - first)
        return (
            value if dtype.kind in "iu" else p.select(at[0] < 2, p.select(at[0] == 0, first, second), value)
        )

    return p.generate((length,), element)


@override(np.linspace)
def linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0):
    start, stop, num = operand(start), operand(stop), p.index(num)
    if num < 0:
        raise ValueError(f"Number of samples, {num}, must be non-negative.")
    working = p.result_type(start, stop, 1.0)
    dtype = dtype_or(dtype, working)
    start, stop = operand(np.asarray(start, working)), operand(np.asarray(stop, working))
    distance, gaps = stop - start, num - int(bool(endpoint))
    step = distance / max(gaps, 1)
    has_vanished = np.any(step == 0) if is_array(step) else step == 0

    def element(at):
        count, rest = p.cast(at[0], working), at[1:]
        if has_vanished:
            value = count / max(gaps, 1) * p.element(distance, rest)
        else:
            value = count * p.element(step, rest)
        value = p.select((at[0] == gaps) & (gaps > 0), p.element(stop, rest), value + p.element(start, rest))
        return p.cast(np.floor(value) if dtype.kind in "iu" else value, dtype)

    samples = np.moveaxis(p.generate((num,) + shape_of(distance), element), 0, axis)
    return (samples, step if gaps > 0 else step * np.nan) if retstep else samples


@override(np.logspace)
def logspace(start, stop, num=50, endpoint=True, base=10.0, dtype=None, axis=0):
    if not is_number(base):
        p.refuse("`base` must be a number in compiled code", "raise it to the power of a linspace")
    powers = np.power(base, linspace(start, stop, num, endpoint, axis=axis))
    return np.asarray(powers, dtype)


def _pattern(rows, columns, dtype, order, is_one):
    shape, dtype = new_shape((rows, rows if columns is None else columns)), dtype_or(dtype, FLOAT64)
    return made(shape, lambda at: p.cast(is_one(at[1] - at[0]), dtype), order == "F")


@override(np.eye)
def eye(N, M=None, k=0, dtype=None, order="C"):
    return _pattern(N, M, dtype, order, lambda diagonal: diagonal == p.index(k))


@override(np.identity)
def identity(n, dtype=None):
    return eye(n, dtype=dtype)


@override(np.tri)
def tri(N, M=None, k=0, dtype=None):
    return _pattern(max(N, 0), M if M is None else max(M, 0), dtype, "C", lambda diagonal: diagonal <= k)


@override(np.diag)
def diag(v, k=0):
    v = np.asarray(v)
    if v.ndim == 2:
        return np.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    return p.generate(
        (len(v) + abs(p.index(k)),) * 2,
        lambda at: p.read(v, (min(at),)) if at[1] - at[0] == k else p.cast(0, v.dtype),
    )


def _triangle(m, is_kept):
    m = np.asarray(m)
    if m.ndim == 0:
        p.refuse("a number has no triangle", "pass a matrix")
    return p.generate(
        m.shape * 2 if m.ndim == 1 else m.shape,
        lambda at: p.select(is_kept(at[-1] - at[-2]), p.element(m, at), p.cast(0, m.dtype)),
    )


@override(np.triu)
def triu(m, k=0):
    return _triangle(m, lambda diagonal: diagonal >= k)


@override(np.tril)
def tril(m, k=0):
    return _triangle(m, lambda diagonal: diagonal <= k)


@override(np.triu_indices)
def triu_indices(n, k=0, m=None):
    return np.nonzero(~tri(n, m, k - 1, np.bool_))


@override(np.tril_indices)
def tril_indices(n, k=0, m=None):
    return np.nonzero(tri(n, m, k, np.bool_))


@override(np.fill_diagonal)
def fill_diagonal(a, val):
    if a.ndim < 2:
        raise ValueError("array must be at least 2-d")
    if a.ndim > 2 and min(a.shape) != max(a.shape):
        raise ValueError("All dimensions of input must be of equal length")
    p.restride(a, 0, (min(a.shape),), (sum(p.strides(a)),), a.dtype).flat[:] = val


def _open_grid(lines):
    return tuple([on_axis(line, axis, len(lines)) for axis, line in enumerate(lines)])


def _dense_grid(lines, dtype):
    def element(at):
        value = p.cast(0, dtype)
        for axis, line in enumerate(lines):
            value = p.select(at[0] == axis, p.cast(p.read(line, (at[axis + 1],)), dtype), value)
        return value

    return p.generate((len(lines),) + tuple([len(line) for line in lines]), element)


@override(np.indices)
def indices(dimensions, dtype=int, sparse=False):
    lines = [np.arange(extent, dtype=dtype) for extent in new_shape(dimensions)]
    return _open_grid(lines) if sparse else _dense_grid(lines, p.as_dtype(dtype))


def _spread(line, axis, shape):
    return p.generate(shape, lambda at: p.read(line, (at[axis],)))


@override(np.fromfunction)
def fromfunction(function, shape, *, dtype=float, **kwargs):
    shape = new_shape(shape)
    grids = [_spread(np.arange(extent, dtype=dtype), axis, shape) for axis, extent in enumerate(shape)]
    return function(*grids, **kwargs)


@override(np.meshgrid)
def meshgrid(*xi, copy=True, sparse=False, indexing="xy"):
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    lines, axes = [as_vector(x) for x in xi], axes_of(len(xi))
    axes = (1, 0) + axes[2:] if indexing == "xy" and len(xi) > 1 else axes
    shape = tuple([len(lines[axis]) for axis in axes])

    def grid(line, axis):
        if copy:
            return _spread(line, axis, replaced((1,) * len(xi), axis, len(line)) if sparse else shape)
        view = on_axis(line, axis, len(xi))
        return view if sparse else np.broadcast_to(view, shape)

    return tuple([grid(line, axis) for line, axis in zip(lines, axes)])


def _bounds(part):
    if not isinstance(part, slice) or part.stop is None:
        p.refuse("a grid is indexed with slices that have an end", "write start:stop or start:stop:step")
    return 0 if part.start is None else part.start, part.stop, 1 if part.step is None else part.step


def _grid_line(start, stop, step, dtype):
    if kind(step) == "c":
        count = int(abs(step))
        step = (stop - start) / float(count - 1) if count != 1 else 1.0
    else:
        count = int(np.ceil((stop - start) / step))
    return count, np.arange(count, dtype=dtype) * step + start


def grid_of(index, is_open):
    """`np.ogrid[index]` or `np.mgrid[index]`. An imaginary step is a count of points."""
    bounds = [_bounds(part) for part in (index if isinstance(index, tuple) else (index,))]
    if isinstance(index, slice) and kind(bounds[0][2]) != "c":
        return arange(*bounds[0])
    dtype = p.result_type(0, *[x.real for each in bounds for x in each])
    counts, lines = zip(*[_grid_line(*each, dtype) for each in bounds])
    if isinstance(index, slice):
        return lines[0]
    if is_open:
        return _open_grid(lines)
    new_shape(counts)
    return _dense_grid(lines, dtype)
