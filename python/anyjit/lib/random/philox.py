"""Philox 4x32 with ten rounds (Salmon, Moraes, Dror and Shaw, 2011): random bits from a counter and a key."""

import numpy as np

_MULTIPLIERS = (np.uint32(0xD2511F53), np.uint32(0xCD9E8D57))
_KEY_STEPS = (np.uint32(0x9E3779B9), np.uint32(0xBB67AE85))


def high_product(a, b):
    """The upper half of the product of two uint32 values. Devices have an instruction for it."""
    return np.uint32((np.uint64(a) * np.uint64(b)) >> 32)


def philox(counter, key):
    """Four uint32 values, from four and two."""
    a, b, c, d = counter
    low, high = key
    for _ in tuple(range(10)):
        a, b, c, d = (
            high_product(_MULTIPLIERS[1], c) ^ b ^ low,
            _MULTIPLIERS[1] * c,
            high_product(_MULTIPLIERS[0], a) ^ d ^ high,
            _MULTIPLIERS[0] * a,
        )
        low, high = low + _KEY_STEPS[0], high + _KEY_STEPS[1]
    return a, b, c, d
