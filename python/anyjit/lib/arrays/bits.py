"""The bits and bytes of arrays, and the digits of integers."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.elementwise import map_elements
from anyjit.lib.arrays.shaping import along_axis
from anyjit.lib.numpy_versions import PADDED_ZERO_HAS_A_DIGIT
from anyjit.lib.operands import UINT8, UINT32, UINT64, is_array, kind, replaced
from anyjit.lib.table import override


def _shift(bit, bitorder):
    if bitorder not in ("big", "little"):
        p.refuse(f"there is no bit order {bitorder}", 'use "big" or "little"')
    return p.cast(7 - bit if bitorder == "big" else bit, UINT8)


@override(np.packbits)
def packbits(a, /, axis=None, bitorder="big"):
    if kind(np.asarray(a)) not in "biu":
        raise TypeError("Expected an input array of integer or boolean data type")

    def packed(a, axis):
        def byte(at):
            bits = p.cast(0, UINT8)
            for bit in tuple(range(8)):
                place = 8 * at[axis] + bit
                is_set = p.read(a, replaced(at, axis, min(place, a.shape[axis] - 1))) != 0
                bits |= p.cast(is_set & (place < a.shape[axis]), UINT8) << _shift(bit, bitorder)
            return bits

        return p.generate(replaced(a.shape, axis, (a.shape[axis] + 7) >> 3), byte)

    return along_axis(a, axis, packed)


@override(np.unpackbits)
def unpackbits(a, /, axis=None, count=None, bitorder="big"):
    if np.asarray(a).dtype != UINT8:
        raise TypeError("Expected an input array of unsigned byte data type")

    def unpacked(a, axis):
        total = 8 * a.shape[axis]
        length = total if count is None else total + p.index(count) if count < 0 else p.index(count)
        if length < 0:
            raise ValueError("-count larger than number of elements")

        def bit(at):
            byte = p.read(a, replaced(at, axis, at[axis] >> 3)) if at[axis] < total else p.cast(0, UINT8)
            return (byte >> _shift(at[axis] & 7, bitorder)) & 1

        return p.generate(replaced(a.shape, axis, length), bit)

    return along_axis(a, axis, unpacked)


def _with_bytes_reversed(x):
    if kind(x) == "c":
        return p.make_complex(_with_bytes_reversed(x.real), _with_bytes_reversed(x.imag))
    size = x.dtype.itemsize
    if kind(x) == "f":
        return p.bitcast(_with_bytes_reversed(p.bitcast(x, UINT32 if size == 4 else UINT64)), x.dtype)
    bits, swapped = p.cast(x, UINT64), p.cast(0, UINT64)
    for at in tuple(range(size)):
        swapped = swapped << 8 | (bits >> 8 * at) & 0xFF
    return p.cast(swapped, x.dtype)


@override(np.ndarray.byteswap)
def byteswap(a, inplace=False):
    if not (inplace and is_array(a)):
        swapped = map_elements(_with_bytes_reversed, a)
        return np.asarray(swapped) if is_array(a) else swapped
    p.check_writable(a, "array to be byte-swapped is read-only")
    p.assign(a, lambda at: _with_bytes_reversed(p.read(a, at)))
    return a


def _digits(number, base):
    """Those of a number's magnitude. Zero has none."""
    rest = p.cast(number, UINT64)
    rest, codes, start = p.select(number < 0, -rest, rest), p.alloc((64,), UINT32), 64
    while rest > 0:
        digit, rest, start = rest % p.cast(base, UINT64), rest // p.cast(base, UINT64), start - 1
        codes[start] = digit + p.cast(ord("0") if digit < 10 else ord("A") - 10, UINT64)
    return p.from_codes(codes[start:].copy())


@override(np.base_repr)
def base_repr(number, base=2, padding=0):
    if base > 36:
        raise ValueError("Bases greater than 36 not handled in base_repr.")
    if base < 2:
        raise ValueError("Bases less than 2 not handled in base_repr.")
    if PADDED_ZERO_HAS_A_DIGIT and number == 0:
        return "0" * padding + "0"
    return ("-" if number < 0 else "") + "0" * padding + _digits(p.index(number), p.index(base)) or "0"


@override(np.binary_repr)
def binary_repr(num, width=None):
    num = p.index(num)
    if width is None:
        return base_repr(num)
    digits = _digits(~num if num < 0 else num, 2)
    needed = len(digits) + int(num < 0)
    if width < needed:
        raise ValueError(f"Insufficient bit width={width} provided for binwidth={needed}")
    # A negative number's bits are those of its complement, inverted.
    bits = digits.zfill(max(width, 1))
    return p.from_codes(p.codes(bits) ^ p.cast(num < 0, UINT32))
