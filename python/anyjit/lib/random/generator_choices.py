"""The integers, choices and shuffles of `np.random.Generator`."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.creation import is_contiguous
from anyjit.lib.operands import (
    INT64,
    UINT64,
    counted,
    is_array,
    is_number,
    kind,
    moved_last,
    new_shape,
    size_of,
    with_axis,
)
from anyjit.lib.random.bounds import as_asked, checked_bounds, integer_type
from anyjit.lib.random.choosing import checked_weights, chosen_from, swapper, weighted_positions
from anyjit.lib.random.legacy_integers import bytes_from
from anyjit.lib.random.streams import shape_for
from anyjit.lib.traversal import in_c_order

# The routine that fills an array, and that for one element.
_BOOLEAN_ROUTINES = "bounded_bool_fill", "buffered_bounded_bool"
_INTEGER_ROUTINES = (
    ("bounded_uint8_fill", "buffered_bounded_uint8"),
    ("bounded_uint16_fill", "buffered_bounded_uint16"),
    ("bounded_uint32_fill", "buffered_bounded_uint32"),
    ("bounded_uint64_fill", "bounded_uint64"),
)


class Choices:
    """For a record that has `Distributions` too."""

    def integers(self, low, high=None, size=None, dtype=INT64, endpoint=False):
        element = integer_type(dtype, "integers")
        is_used = size is None or size_of(new_shape(size)) > 0
        low, most = checked_bounds(low, high, element, endpoint, is_used)
        fill, one = (
            _BOOLEAN_ROUTINES if element.kind == "b" else _INTEGER_ROUTINES[element.itemsize.bit_length() - 1]
        )
        # The zeros ask for Lemire's method, which has no mask. Narrow values share the words in `spare`.
        zero, result = np.int64(0), p.alloc(shape_for(size, (most,)), element)
        cut = ~p.cast(0, UINT64) >> (64 - 8 * element.itemsize)
        if not is_array(most):
            self._draw(fill, None, low & cut, most & cut, np.int64(result.size), zero, result)
            return as_asked(result[()], dtype) if size is None else result
        left, spare = p.alloc((), INT64), p.alloc((), INT64)
        left[()], spare[()] = 0, 0

        def draw(at):
            bounds = p.element(low, at) & cut, p.element(most, at) & cut
            value = self._draw(one, UINT64, *bounds, zero, zero, left, spare)
            p.write(result, at, value & cut)

        in_c_order(result.shape, draw)
        return result

    def bytes(self, length):
        return bytes_from(lambda count: self.integers(0, 1 << 32, count, np.uint32), length)

    def _up_to(self, most):
        zero = np.int64(0)
        return p.index(self._draw("bounded_uint64", INT64, zero, np.int64(most), zero, zero))

    def _shuffle_tail(self, positions, first):
        for at in range(len(positions) - 1, first - 1, -1):
            other = self._up_to(at)
            positions[at], positions[other] = positions[other], positions[at]

    def _different(self, population, count, shuffle):
        """A part of a shuffle if that is a large share, and otherwise Floyd's sampling."""
        if population > 10000 and count > population // (50 if shuffle else 20):
            everything = np.arange(population)
            self._shuffle_tail(everything, max(population - count, 1))
            return everything[population - count :].copy()
        # An open-addressed set, which is at most half full.
        positions, slots = p.alloc((count,), INT64), np.full(2 << count.bit_length(), -1)

        def slot_of(value):
            slot = value & (len(slots) - 1)
            while slots[slot] != -1 and slots[slot] != value:
                slot = (slot + 1) & (len(slots) - 1)
            return slot

        for at in range(count):
            top = population - count + at
            value = self._up_to(top)
            value = top if slots[slot_of(value)] == value else value
            slots[slot_of(value)], positions[at] = value, value
        if shuffle:
            self._shuffle_tail(positions, 1)
        return positions

    def choice(self, a, size=None, replace=True, p=None, axis=0, shuffle=True):
        return chosen_from(a, lambda a: self._choice(a, size, replace, p, axis, shuffle))

    def _choice(self, a, size, replace, weights, axis, shuffle):
        if is_number(a) and kind(a) not in "biu":
            p.refuse(f"choice takes a sequence or an integer, not {p.describe(a)}", "convert it with int()")
        population = a.shape[axis] if is_array(a) else p.index(counted(a))
        shape = () if size is None else new_shape(size)
        count = size_of(shape)
        if population <= 0 and count != 0:
            rule = "cannot be empty" if is_array(a) else "must be a positive integer"
            raise ValueError(f"a {rule} unless no samples are taken")
        weights = None if weights is None else checked_weights(weights, population, False)
        if not replace and count > population:
            raise ValueError("Cannot take a larger sample than population when replace is False")
        if weights is not None:
            positions = weighted_positions(weights, count, replace, lambda n: self.random(n))
        elif replace:
            positions = self.integers(0, population, count)
        else:
            positions = self._different(population, count, shuffle)
        picked = int(positions[0]) if size is None else positions.reshape(shape)
        if not is_array(a):
            return picked
        return np.asarray(np.take(a, picked, axis)) if is_array(picked) else np.take(a, picked, axis)

    def _shuffle(self, x):
        swap = swapper(x)
        for at in range(len(x) - 1, 0, -1):
            swap(at, p.index(self._draw("interval", INT64, np.int64(at))))

    def shuffle(self, x, axis=0):
        if is_array(x):
            if x.ndim == 0:
                raise TypeError("len() of unsized object")
            return with_axis(axis, x.ndim, lambda at: self._shuffle(np.swapaxes(x, 0, at)))
        if axis != 0:
            raise NotImplementedError("Axis argument is only supported on ndarray objects")
        return self._shuffle(x)

    def permutation(self, x, axis=0):
        if is_number(x) and kind(x) in "iu":
            positions = np.arange(x)
            self._shuffle(positions)
            return positions
        x = np.asarray(x)

        def permuted(axis):
            return x[(slice(None),) * axis + (self.permutation(x.shape[axis]),)]

        return with_axis(axis, x.ndim, permuted)

    def permuted(self, x, *, axis=None, out=None):
        x = np.asarray(x)
        if out is None:
            out = x.copy("K")
        else:
            p.check_writable(out, "out is read-only")
            if out.shape != x.shape:
                raise ValueError("out must have the same shape as x")
            if p.result_type(x, out) != out.dtype:
                p.refuse(
                    f"`out` cannot be of {out.dtype} for items of {x.dtype}", f"pass an array of {x.dtype}"
                )
            out[...] = x

        def each_line(axis):
            lines = moved_last(out, (axis,))
            in_c_order(lines.shape[:-1], lambda at: self._shuffle(lines[at + (...,)]))

        if axis is not None:
            with_axis(axis, x.ndim, each_line)
        elif x.ndim <= 1:
            self.shuffle(out)
        elif is_contiguous(out, "C") or is_contiguous(out, "F"):
            self._shuffle(p.restride(out, 0, (out.size,), None, out.dtype))
        else:
            out[...] = self.permutation(out.ravel()).reshape(out.shape)
        return out
