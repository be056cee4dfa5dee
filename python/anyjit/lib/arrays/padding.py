"""`np.pad`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import fortran_if_contiguous
from anyjit.lib.arrays.ordering import allocated
from anyjit.lib.arrays.shaping import sliced
from anyjit.lib.operands import (
    as_numpy,
    as_shape,
    axes_of,
    check_not_boolean,
    check_size,
    is_array,
    is_number,
    operand,
    replaced,
)
from anyjit.lib.table import override


def _stretched(items, count):
    if is_number(items):
        return (items,) * count
    if len(items) != 1 and len(items) != count:
        raise ValueError("operands could not be broadcast together with remapped shapes")
    return tuple([items[min(at, len(items) - 1)] for at in axes_of(count)])


def _pairs(items, ndim):
    """What goes before and after each axis."""
    items = operand(items) if is_array(items) else items
    is_one_pair = is_number(items) or is_number(items[0])
    return [_stretched(pair, 2) for pair in _stretched((items,) if is_one_pair else items, ndim)]


def _padding_source(at, extent, mode):
    """The position whose value goes at one that lies outside the axis."""
    if mode == "edge":
        return p.select(at < 0, 0, extent - 1)
    if mode == "wrap":
        return at % max(extent, 1)
    period = max(2 * extent - 2 if mode == "reflect" else 2 * extent, 1)
    at %= period
    return p.select(at < extent, at, period - at - int(mode == "symmetric"))


def _fill_border(border, inner, axis, start, mode):
    extent = inner.shape[axis]
    p.assign(
        border, lambda at: p.read(inner, replaced(at, axis, _padding_source(start + at[axis], extent, mode)))
    )


def _fill(result, a, widths, values, mode):
    inside = tuple([slice(pair[0], pair[0] + extent) for extent, pair in zip(a.shape, widths)])
    p.assign(result[inside + (...,)], lambda at: p.read(a, at))
    for axis, part in enumerate(inside):
        # The earlier axes are padded already, so their borders are extended too.
        band = result[(slice(None),) * (axis + 1) + inside[axis + 1 :]]
        before, after = sliced(band, axis, slice(part.start)), sliced(band, axis, slice(part.stop, None))
        for border, start, value in zip((before, after), (-part.start, a.shape[axis]), values[axis]):
            if mode == "constant":
                border[...] = as_numpy(value)
            else:
                _fill_border(border, sliced(band, axis, part), axis, start, mode)


def _last_padded_axis(widths):
    is_unpadded = [all(p.is_constant(width) and width == 0 for width in pair) for pair in widths]
    return max([0] + [axis for axis, skips in enumerate(is_unpadded) if not skips])


def _fill_by_rows(result, a, widths, value, mode, axis):
    """Fills each line along an axis by itself, in one sweep that can share tiles with its readers."""
    before, extent = widths[axis][0], a.shape[axis]

    def source(at, extent):
        return p.select((at >= 0) & (at < extent), at, _padding_source(at, extent, mode))

    def fill_line(line):
        places = [at - pair[0] for at, pair in zip(line, widths)]

        def fill(start, count, element):
            def step(at):
                p.write(result, line + (start + at[0],) + at[1:], element(start - before + at[0], at[1:]))

            p.each((count,) + a.shape[axis + 1 :], step)

        def inner(at, rest):
            own = places if mode == "constant" else [source(*each) for each in zip(places, a.shape)]
            return p.read(a, tuple(own) + (at,) + rest)

        def border(at, rest):
            return value if mode == "constant" else inner(_padding_source(at, extent, mode), rest)

        if mode != "constant" or sum([(at < 0) | (at >= most) for at, most in zip(places, a.shape)]) == 0:
            fill(0, before, border)
            fill(before, extent, inner)
            fill(before + extent, widths[axis][1], border)
        else:
            fill(0, result.shape[axis], border)

    p.each(result.shape[:axis], fill_line)


@override(np.pad)
def pad(array, pad_width, mode="constant", *, constant_values=None):
    a = np.asarray(array)
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        p.refuse(f"pad does not support the mode {mode}", "use constant, edge, wrap, reflect or symmetric")
    if mode != "constant" and constant_values is not None:
        raise ValueError(f"unsupported keyword arguments for mode '{mode}': {{'constant_values'}}")
    check_not_boolean(pad_width)
    widths = [as_shape(pair) for pair in _pairs(pad_width, a.ndim)]
    values = _pairs(0 if constant_values is None else constant_values, a.ndim)
    for axis, pair in enumerate(widths):
        if min(pair) < 0:
            raise ValueError("index can't contain negative values")
        if mode != "constant" and a.shape[axis] == 0 and max(pair) > 0:
            raise ValueError(f"can't extend empty axis {axis} using modes other than 'constant' or 'empty'")
    check_size([float(pair[0]) + pair[1] for pair in widths], a.dtype)
    result = allocated(
        tuple([extent + sum(pair) for extent, pair in zip(a.shape, widths)]),
        a.dtype,
        fortran_if_contiguous(a),
    )

    if constant_values is not None and not is_number(constant_values):
        _fill(result, a, widths, values, mode)
        return result
    value = None
    if mode == "constant":
        value = p.cast(as_numpy(0 if constant_values is None else constant_values), a.dtype)
    axis = _last_padded_axis(widths)

    def fill():
        if axis > 0 and p.layout(result) == "C" and not p.offloads():
            _fill_by_rows(result, a, widths, value, mode, axis)
        else:
            _fill(result, a, widths, values, mode)

    p.pad(mode, result, a, tuple([pair[0] for pair in widths]), value, fill)
    return result
