"""`np.isin`: by comparing with a few candidates, by a table on the host, and otherwise by binary search."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.searching import searchsorted
from anyjit.lib.arrays.shaping import as_vector
from anyjit.lib.arrays.sorting_lines import sorted_lines
from anyjit.lib.operands import BOOL, FLOAT64, INT64, UINT64, highest, kind, lowest
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

# Up to this many candidates are compared with each element in turn.
_FEW = 24
# A table gets this many slots for each key, so that few searches need a second step, while it fits a cache.
_SPARSE = 64
_MOST_SPARSE_SLOTS = 1 << 16
# 2**64 over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def _key(x, dtype):
    """Bits that are equal for equal numbers. Adding 0 makes the two zeros one."""
    if dtype.kind == "f":
        return p.bitcast(p.cast(p.cast(x, dtype), FLOAT64) + 0.0, UINT64)
    return p.cast(p.cast(x, INT64), UINT64)


def _hash(key):
    key = (key ^ (key >> 32)) * _MULTIPLIER
    key = (key ^ (key >> 32)) * _MULTIPLIER
    return key ^ (key >> 32)


def _bits_of(count):
    return 64 - p.index(p.unary("leading_zeros", p.cast(count, INT64)))


def _slot_for(key, table, vacant):
    """Where a key is or belongs, by linear probing, and what is there."""
    last = len(table) - 1
    slot = p.index(p.cast(_hash(key), INT64)) & last
    while True:
        held = p.read(table, (slot,))
        # One test for a hit and a miss, so that the branch is predicted whichever it is.
        if p.binary("min", held ^ key, held ^ vacant) == 0:
            return slot, held
        slot = (slot + 1) & last


def _range_of(count, key_at):
    """The least key as a signed number, and how far the greatest is above it."""
    least, greatest = highest(INT64), lowest(INT64)
    for at in range(count):
        key = p.cast(key_at(at), INT64)
        least, greatest = p.binary("least", least, key), p.binary("greatest", greatest, key)
    return p.cast(least, UINT64), p.cast(greatest - least, UINT64)


def _by_table(a, candidates, dtype):
    """Integers in a narrow range get a bit each, and other keys a slot in a hash table."""

    def key_at(at):
        return _key(p.read(candidates, (at,)), dtype)

    count, zero = len(candidates), p.cast(0, UINT64)
    slots = 1 << _bits_of(max(2 * count, min(_SPARSE * count, _MOST_SPARSE_SLOTS, a.size), 2) - 1)
    least, span = (zero, zero) if dtype.kind == "f" else _range_of(count, key_at)
    is_narrow = dtype.kind != "f" and span >> 6 < p.cast(slots, UINT64)
    table = p.alloc((p.index(p.cast(span >> 6, INT64)) + 1 if is_narrow else slots,), UINT64)
    # Any bits may be a key, so the first candidate's mark the vacant slots. It is found at any of them.
    vacant = zero if is_narrow or count == 0 else key_at(0)

    def bit_for(key):
        # Another thread may have changed a candidate since their range was found.
        offset = p.binary("min", key - least, span)
        return (p.index(p.cast(offset >> 6, INT64)),), p.binary("shl", p.cast(1, UINT64), offset)

    for slot in range(len(table)):
        p.write(table, (slot,), vacant)
    for at in range(count):
        key = key_at(at)
        if is_narrow:
            word, bit = bit_for(key)
            p.write(table, word, p.read(table, word) | bit)
        elif key != vacant:
            p.write(table, (_slot_for(key, table, vacant)[0],), key)

    def is_found(x):
        key = _key(x, dtype)
        if is_narrow:
            word, bit = bit_for(key)
            return (p.read(table, word) & bit != 0) & (key - least <= span)
        return ((_slot_for(key, table, vacant)[1] == key) | (key == vacant)) & (x == x) & (count > 0)

    return lambda at: is_found(p.read(a, at))


def _by_comparing(a, candidates):
    def is_found(at):
        x, count = p.read(a, at), len(candidates)
        found = p.cast(0, BOOL)
        for each in tuple(range(count)) if p.is_constant(count) else range(count):
            found |= x == p.read(candidates, (each,))
        return found

    return is_found


def by_searching(a, candidates):
    """The function that says whether the element at an index is a candidate."""
    candidates = sorted_lines(candidates)
    places = np.asarray(searchsorted(candidates, a))

    def is_found(at):
        place = p.read(places, at)
        return place < len(candidates) and p.read(candidates, (place,)) == p.read(a, at)

    return is_found


@override(np.isin)
def isin(element, test_elements, assume_unique=False, invert=False):
    a, candidates = np.asarray(element), as_vector(test_elements)
    dtype = p.result_type(a, candidates)
    # No key of 64 bits holds a complex number, or both an int64 and a uint64.
    has_keys = dtype.kind in "biu" or (dtype.kind == "f" and "f" in (kind(a), kind(candidates)))

    def answers(is_found):
        return p.generate(a.shape, lambda at: is_found(at) != bool(invert))

    # A table of bits is quick enough for a few integers, which saves compiling both ways.
    if (p.is_constant(len(candidates)) or dtype.kind == "f") and len(candidates) <= _FEW:
        return answers(_by_comparing(a, candidates))
    if has_keys and not p.offloads() and not p.in_kernel():
        return answers(_by_table(a, candidates, dtype))
    return answers(by_searching(a, candidates))
