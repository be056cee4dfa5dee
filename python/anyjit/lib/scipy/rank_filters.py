"""The minimum, maximum and median filters of `scipy.ndimage`, and its binary morphology."""

import numpy as np
from scipy import ndimage

from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT64, anywhere, axes_of, kind, replaced
from anyjit.lib.scipy.arguments import real_array, require_default
from anyjit.lib.scipy.borders import offset_of, taps_of
from anyjit.lib.scipy.ndimage import delivered, for_each_axis, narrowed, output_type, windows
from anyjit.lib.table import override

# Up to this many samples in a window, counting them in pairs beats a selection: in 1-d, and otherwise.
_MAX_COUNTED = (15, 121)


def _window(a, size, footprint, output):
    require_default("output", output is None or output_type(a, output) == a.dtype)
    if size is None and footprint is None:
        raise RuntimeError("no footprint or filter size provided")
    if kind(a) == "f" and anywhere(np.isnan(a)):
        raise ValueError("SciPy leaves the result of this filter undefined for NaN")
    is_used = (
        np.ones(for_each_axis(size, a.ndim), np.bool_) if footprint is None else np.asarray(footprint) != 0
    )
    if not anywhere(is_used):
        raise ValueError("All-zero footprint is not supported.")
    return is_used


def _samples(a, is_used, mode, cval, origin, dtype):
    """The count of a window's samples, and a function from an element's index to a reader of those."""
    padded = windows(a, is_used.shape, origin, mode, cval, dtype)
    flat, offsets = padded.reshape(-1), taps_of(is_used, padded.shape)[1]

    def around(index):
        start = offset_of(index, padded.shape)
        return lambda tap: p.read(flat, (start + p.index(p.read(offsets, (tap,))),))

    return len(offsets), around


def _best(a, is_used, better, mode, cval, origin):
    count, around = _samples(a, is_used, mode, cval, origin, a.dtype if kind(a) == "b" else FLOAT64)

    def element(index):
        sample = around(index)
        best = sample(0)
        for tap in range(1, count):
            best = better(best, sample(tap))
        return narrowed(best, a.dtype)

    return p.generate(a.shape, element)


def _define_extreme(function, better):
    @override(function)
    def extreme(input, size=None, footprint=None, output=None, mode="reflect", cval=0.0, origin=0):
        a = real_array(input)
        is_used = _window(a, size, footprint, output)
        if footprint is not None:
            return delivered(_best(a, is_used, better, mode, cval, origin), output)
        # A box is taken an axis at a time.
        for axis in axes_of(a.ndim):
            line = np.ones(replaced((1,) * a.ndim, axis, is_used.shape[axis]), np.bool_)
            origins = replaced((0,) * a.ndim, axis, for_each_axis(origin, a.ndim)[axis])
            a = _best(a, line, better, for_each_axis(mode, a.ndim)[axis], cval, origins)
        return delivered(a, output)


_define_extreme(ndimage.minimum_filter, np.minimum)
_define_extreme(ndimage.maximum_filter, np.maximum)


def _median_by_counting(sample, count):
    """The largest sample with at most half below it. Counting needs no memory, so windows share vectors."""
    best = np.float64(-np.inf)
    for tap in range(count):
        candidate, below = sample(tap), 0
        for other in range(count):
            below += int(sample(other) < candidate)
        best = p.select((below <= count >> 1) & (candidate > best), candidate, best)
    return best


def _running_median(samples, count, result):
    """Two heaps hold the window: the upper half, and the lower half negated, so that both are min-heaps.

    A sample's *slot* is its position modulo the count, and `places` says where each slot is in the heaps.
    """
    order, lower = np.argsort(samples[:count]), count >> 1
    slots = np.concatenate((order[:lower][::-1], order[lower:]))
    keys, places = samples[slots], p.alloc((count,), INT64)
    keys[:lower] *= -1
    places[slots] = np.arange(count)

    def key_at(at):
        return p.read(keys, (at,))

    def put(at, key, slot):
        p.write(keys, (at,), key)
        p.write(slots, (at,), slot)
        p.write(places, (slot,), at)

    def settle(at, key, slot):
        start, size = (0, lower) if at < lower else (lower, count - lower)
        node = at - start
        while node > 0 and key < key_at(start + ((node - 1) >> 1)):
            parent = start + ((node - 1) >> 1)
            put(start + node, key_at(parent), p.index(p.read(slots, (parent,))))
            node = parent - start
        while 2 * node + 1 < size:
            child = start + 2 * node + 1
            child += int(key_at(min(child + 1, start + size - 1)) < key_at(child))
            if not key_at(child) < key:
                break
            put(start + node, key_at(child), p.index(p.read(slots, (child,))))
            node = child - start
        put(start + node, key, slot)

    slot = 0
    for at in range(len(result)):
        if at > 0:
            place, new = p.index(p.read(places, (slot,))), p.read(samples, (at + count - 1,))
            settle(place, p.select(place < lower, -new, new), slot)
            slot = p.select(slot + 1 == count, 0, slot + 1)
        if -key_at(0) > key_at(lower):
            high, low, moved = -key_at(0), key_at(lower), p.index(p.read(slots, (0,)))
            settle(0, -low, p.index(p.read(slots, (lower,))))
            settle(lower, high, moved)
        p.write(result, (at,), narrowed(key_at(lower), result.dtype))


@override(ndimage.median_filter)
def median_filter(input, size=None, footprint=None, output=None, mode="reflect", cval=0.0, origin=0):
    a = real_array(input)
    is_used = _window(a, size, footprint, output)
    # A device counts at any size, since the other ways are serial.
    is_serial = not p.offloads()
    if is_serial and a.ndim == 1 and footprint is None and len(is_used) > _MAX_COUNTED[0] and a.size > 0:
        result = p.alloc(a.shape, a.dtype)
        _running_median(windows(a, is_used.shape, origin, mode, cval, FLOAT64), len(is_used), result)
        return delivered(result, output)
    count, around = _samples(a, is_used, mode, cval, origin, FLOAT64)
    if not is_serial or count <= _MAX_COUNTED[1]:
        result = p.generate(a.shape, lambda at: narrowed(_median_by_counting(around(at), count), a.dtype))
        return delivered(result, output)
    result, window = p.alloc(a.shape, a.dtype), p.alloc((count,), FLOAT64)
    for index in np.ndindex(a.shape):
        sample = around(index)
        for tap in range(count):
            p.write(window, (tap,), sample(tap))
        p.write(result, index, narrowed(np.partition(window, count >> 1)[count >> 1], a.dtype))
    return delivered(result, output)


def _morphed(input, structure, iterations, border_value, is_dilation):
    a = real_array(input) != 0
    if structure is None:
        is_used = p.generate((3,) * a.ndim, lambda at: sum([abs(k - 1) for k in at]) <= 1)
    else:
        is_used = _window(a, None, structure, None)
    # A dilation reflects the structure about its centre.
    origins = tuple([n % 2 - 1 if is_dilation else 0 for n in is_used.shape])
    is_used = np.flip(is_used).copy() if is_dilation else is_used
    how = np.maximum if is_dilation else np.minimum, "constant", border_value != 0, origins
    done = 0
    while done < iterations or iterations < 1:
        a, before, done = _best(a, is_used, *how), a, done + 1
        if iterations < 1 and not anywhere(a != before):
            break
    return a


@override(ndimage.binary_erosion)
def binary_erosion(input, structure=None, iterations=1, *, border_value=0):
    return _morphed(input, structure, iterations, border_value, False)


@override(ndimage.binary_dilation)
def binary_dilation(input, structure=None, iterations=1, *, border_value=0):
    return _morphed(input, structure, iterations, border_value, True)


@override(ndimage.binary_opening)
def binary_opening(input, structure=None, iterations=1):
    return _morphed(_morphed(input, structure, iterations, 0, False), structure, iterations, 0, True)


@override(ndimage.binary_closing)
def binary_closing(input, structure=None, iterations=1):
    return _morphed(_morphed(input, structure, iterations, 0, True), structure, iterations, 0, False)
