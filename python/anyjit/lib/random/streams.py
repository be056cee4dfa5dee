"""Where random numbers come from: NumPy's legacy stream in serial code, and Philox in a region.

`stream` is 0 for the serial stream of `np.random`, and 1 for that of `random`. Or it is a
`RandomState`, which has its own state wherever it draws.
"""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib import routines
from anyjit.lib.operands import (
    FLOAT32,
    FLOAT64,
    INT64,
    UINT32,
    UINT64,
    check_size,
    is_array,
    new_shape,
    operand,
    real_only,
    shape_of,
    size_of,
)
from anyjit.lib.random.philox import philox
from anyjit.lib.traversal import flat_index, in_c_order

EXACT_ARITHMETIC = True

_DOUBLE_STEPS = 2.0**53


def _halves(word):
    return p.cast(word, UINT32), p.cast(word >> 32, UINT32)


def in_runtime(stream):
    """The runtime's number for a stream. Under Numba's rules it is not the interpreter's."""
    return stream + 2 if p.follows_numba() else stream


def is_own(stream):
    return not isinstance(stream, int)


def is_counted(stream):
    """Whether Philox stands in for the stream here."""
    return not is_own(stream) and p.in_region()


def draws_in_bulk(stream):
    """Whether the runtime can fill a whole array from the stream."""
    return not (is_own(stream) or p.in_region() or p.offloads())


def next_words(stream, count):
    """Up to four words of 32 bits, as uint64. In a region, they are one draw."""
    if is_own(stream):
        return tuple([next_bounded(stream, p.cast(0xFFFFFFFF, UINT64)) for _ in range(count)])
    if not p.in_region():
        if count == 2:
            pair = p.cast(p.service("random_bits", in_runtime(stream), 1), UINT64)
            return pair >> 32, pair & 0xFFFFFFFF
        return tuple([p.cast(p.service("random_bits", in_runtime(stream), 0), UINT64) for _ in range(count)])
    key, iteration, draw = p.draw(in_runtime(stream))
    return tuple(
        [p.cast(word, UINT64) for word in philox(_halves(iteration) + _halves(draw), _halves(key))[:count]]
    )


def _as_double(high, low):
    if p.in_kernel() and p.is_fastmath() and p.device_has("narrowed floats"):
        # Rounding all 53 bits could give 1.
        return p.cast(p.cast(high >> 8, FLOAT32) / 2**24, FLOAT64)
    return p.cast(p.cast((high >> 5 << 26) | (low >> 6), INT64), FLOAT64) / _DOUBLE_STEPS


def next_double(stream):
    return stream._draw("standard_uniform", FLOAT64) if is_own(stream) else _as_double(*next_words(stream, 2))


def _scaled(words, most):
    """The whole part of `most + 1` times the fraction that has these words, from its last."""
    low, high, whole = most & 0xFFFFFFFF, most >> 32, p.cast(0, UINT64)
    for word in words:
        whole = word * high + (whole >> 32) + ((word * low + word + (whole & 0xFFFFFFFF)) >> 32)
    return whole


def next_bounded(stream, most):
    """A uint64 from 0 to `most`, by drawing under a mask until one fits.

    A region scales one draw instead, which needs no loop. With 128 bits, the bias is under 2**-64.
    """
    if is_own(stream):
        return stream._draw("interval", UINT64, most)
    if p.in_region():
        return _scaled(next_words(stream, 4), most)
    if most == 0:
        return most
    mask = p.binary("shr", ~p.cast(0, UINT64), p.unary("leading_zeros", most))
    while True:
        if most <= 0xFFFFFFFF:
            value = next_words(stream, 1)[0] & mask
        else:
            high, low = next_words(stream, 2)
            value = ((high << 32) | low) & mask
        if value <= most:
            return value


# The serial stream needs the bits that NumPy gets from the platform's maths library.


def log(stream, x):
    return p.libm("log", not is_counted(stream), np.log(x), x)


def log1p(stream, x):
    return p.libm("log1p", not is_counted(stream), np.log1p(x), x)


def arccos(stream, x):
    return p.libm("acos", not is_counted(stream), np.arccos(x), x)


def exp(stream, x):
    return p.libm("exp", not is_counted(stream), np.exp(x), x)


def sin(stream, x):
    return p.libm("sin", not is_counted(stream), np.sin(x), x)


def cos(stream, x):
    return p.libm("cos", not is_counted(stream), np.cos(x), x)


def power(stream, x, y):
    return p.libm("pow", not is_counted(stream), np.power(x, y), x, y)


def swap_spare(stream, value):
    """Keeps a normal variate for the next draw, and gives the one that was kept. NaN is none."""
    if is_own(stream):
        return stream._swap_spare(value)
    return p.bitcast(
        p.cast(
            p.service("random_spare", p.bitcast(p.cast(value, FLOAT64), INT64), in_runtime(stream)), INT64
        ),
        FLOAT64,
    )


def next_normal(stream):
    """Marsaglia's polar method, which keeps its second variate for the next draw.

    A region has the Box-Muller transform, which takes one draw and has no branch.
    """
    if is_counted(stream):
        words = next_words(stream, 4)
        return np.sqrt(-2.0 * np.log(1.0 - _as_double(*words[:2]))) * np.cos(
            2 * np.pi * _as_double(*words[2:])
        )
    spare = swap_spare(stream, np.nan)
    if spare == spare:
        return spare
    while True:
        x, y, square = _next_point(stream)
        if 0.0 < square < 1.0:
            break
    factor = _polar_factor(stream, square)
    swap_spare(stream, factor * x)
    return factor * y


def _next_point(stream):
    x, y = 2.0 * next_double(stream) - 1.0, 2.0 * next_double(stream) - 1.0
    return x, y, x * x + y * y


def _polar_factor(stream, square):
    return np.sqrt(-2.0 * log(stream, square) / square)


def as_parameters(parameters):
    parameters = [operand(each) for each in parameters]
    real_only(FLOAT64, *parameters)
    return parameters


def _values_at(parameters, index):
    return [p.cast(p.element(each, index), FLOAT64) for each in parameters]


def _is_single(size, parameters):
    return size is None and not any(is_array(each) for each in parameters)


def shape_for(size, parameters):
    shapes = [shape_of(each) for each in parameters]
    shape = p.broadcast_shapes(*shapes) if size is None else new_shape(size)
    if p.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"Output size {shape} is not compatible with broadcast dimensions of inputs")
    return shape


def sample(draw, size, *parameters, dtype=FLOAT64):
    """`draw(*parameters)` as a Python number, or in C order for each element of an array."""
    parameters = as_parameters(parameters)
    if _is_single(size, parameters):
        return p.to_python(draw(*_values_at(parameters, ())))
    result = p.alloc(shape_for(size, parameters), dtype)
    in_c_order(result.shape, lambda index: p.write(result, index, draw(*_values_at(parameters, index))))
    return result


def _fill(name, values, draw, *settings):
    """Fills a new vector from the serial stream, as calls of `draw` would.

    The last one is such a call. The passes take a routine to depend on its operands alone, and this shows
    them that the code draws.
    """
    if len(values) > 0:
        routines.run(name, 1, False, values, len(values) - 1, in_runtime(0), *settings)
        p.write(values, (len(values) - 1,), draw())


def next_many_bounded(count, most, fall=0):
    """`next_bounded` for `most`, `most - fall` and so on, from the serial stream. None of those may be 0."""
    values, last = p.alloc((count,), UINT64), most - p.cast(fall * (count - 1), UINT64)
    _fill("draw_bounded", values, lambda: next_bounded(0, last), most, fall)
    return values


def sample_uniform(stream, transform, size, *parameters):
    """`sample`, where each element is `transform(draw, *parameters)` of a uniform draw, or else that."""
    parameters = as_parameters(parameters)
    if not draws_in_bulk(stream) or _is_single(size, parameters):
        finish = (lambda unit: unit) if transform is None else transform
        return sample(lambda *values: finish(next_double(stream), *values), size, *parameters)
    shape = shape_for(size, parameters)
    check_size(shape, FLOAT64)
    values = p.alloc((size_of(shape),), FLOAT64)
    _fill("draw_doubles", values, lambda: next_double(stream))

    def finish(index):
        at = (flat_index(index, shape),)
        p.write(values, at, transform(p.read(values, at), *_values_at(parameters, index)))

    if transform is not None:
        in_c_order(shape, finish)
    return p.restride(values, 0, shape, None, FLOAT64)


def _next_points(stream, count):
    """The spare variate, if any, and then the points for the rest of so many. It says where those start."""
    parts = p.alloc((count + 1,), FLOAT64)
    spare = swap_spare(stream, np.nan) if count > 0 else np.float64(np.nan)
    p.write(parts, (0,), spare)
    first = filled = int(spare == spare)
    while filled < count:
        x, y, square = _next_point(stream)
        p.write(parts, (filled,), y)
        p.write(parts, (filled + 1,), x)
        filled += 2 * int((square > 0.0) & (square < 1.0))
    return parts, first


def sample_normal(stream, transform, size, *parameters):
    """`sample`, where each element is `transform(next_normal(stream), *parameters)`.

    For an array all the points are drawn first, so that rejections need no branch and logarithms overlap.
    """
    parameters = as_parameters(parameters)
    if is_counted(stream) or _is_single(size, parameters):
        return sample(lambda *values: transform(next_normal(stream), *values), size, *parameters)
    shape = shape_for(size, parameters)
    check_size(shape, FLOAT64)
    count = size_of(shape)
    parts, first = _next_points(stream, count)

    def finish(index):
        at = flat_index(index, shape)
        normal = p.read(parts, (at,))
        if (at & 1) == first:
            x = p.read(parts, (at + 1,))
            factor = _polar_factor(stream, x * x + normal * normal)
            normal *= factor
            p.write(parts, (at + 1,), factor * x)
        p.write(parts, (at,), transform(normal, *_values_at(parameters, index)))

    in_c_order(shape, finish)
    if (count & 1) != first:
        swap_spare(stream, p.read(parts, (count,)))
    return p.restride(parts, 0, shape, None, FLOAT64)
