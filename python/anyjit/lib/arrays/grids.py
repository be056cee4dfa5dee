"""Grids of coordinates."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.shaping import as_vector, on_axis
from anyjit.lib.numpy_versions import SPARSE_VIEWS_ARE_A_LIST
from anyjit.lib.operands import axes_of, kind, new_shape, replaced
from anyjit.lib.table import override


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

    grids = [grid(line, axis) for line, axis in zip(lines, axes)]
    return grids if SPARSE_VIEWS_ARE_A_LIST and sparse and not copy else tuple(grids)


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
        return np.arange(*bounds[0])
    dtype = p.result_type(0, *[x.real for each in bounds for x in each])
    counts, lines = zip(*[_grid_line(*each, dtype) for each in bounds])
    if isinstance(index, slice):
        return lines[0]
    if is_open:
        return _open_grid(lines)
    new_shape(counts)
    return _dense_grid(lines, dtype)
