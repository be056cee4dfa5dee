"""`hash` of numbers, text and tuples, with the values that this process's CPython gives."""

import ctypes
import sys

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable
from anyjit.lib.operands import FLOAT64, INT64, UINT64, is_number, kind
from anyjit.lib.scalars.integers import magnitude
from anyjit.lib.table import override

EXACT_ARITHMETIC = True

_BITS = 61
_MODULUS = (1 << _BITS) - 1
_INFINITY, _IMAGINARY = sys.hash_info.inf, sys.hash_info.imag
# xxHash's, of which CPython's hash of a tuple is a variant.
_PRIME_1, _PRIME_2, _PRIME_5 = map(
    np.uint64, (11400714785074694791, 14029467366897019727, 2870177450012600261)
)

_IS_SIPHASH = sys.hash_info.algorithm == "siphash13" and sys.hash_info.cutoff == 0
_SECRET = np.array((ctypes.c_uint64 * 2).in_dll(ctypes.pythonapi, "_Py_HashSecret"), UINT64)
_KEY = cacheable(_SECRET, __name__, "key")
_SEEDS = tuple(np.frombuffer(b"somepseudorandomlygeneratedbytes", ">u8").astype(UINT64))


@override(hash, int.__hash__, float.__hash__, complex.__hash__, tuple.__hash__)
def hash_of(value, /):
    if isinstance(value, tuple):
        return _of_tuple(value)
    if isinstance(value, (str, bytes)) and _IS_SIPHASH:
        return _of_text(p.codes(value))
    if not is_number(value):
        p.refuse(f"hash() does not take {p.describe(value)} in compiled code", "hash numbers, text or tuples")
    if kind(value) == "c":
        return _finished(_word(_of_float(value.real)) + _word(_IMAGINARY) * _word(_of_float(value.imag)))
    if kind(value) == "f":
        return _of_float(value)
    whole = p.cast(value, INT64) if kind(value) == "b" else value
    return _signed(magnitude(whole) % _word(_MODULUS), whole < 0)


def _word(number):
    return p.cast(number, UINT64)


def _finished(word):
    """To C, -1 means an error."""
    number = p.to_python(p.cast(word, INT64))
    return -2 if number == -1 else number


def _signed(residue, is_negative):
    number = p.cast(residue, INT64)
    return _finished(-number if is_negative else number)


def _rotated(word, count, width=64):
    return word << _word(count) | word >> _word(width - count)


def _of_float(x):
    """Its value modulo 2**61 - 1, in which doubling is a rotation. Python's hash of a NaN is its address."""
    if not np.isfinite(x):
        return _INFINITY if x > 0 else -_INFINITY if x < 0 else 0
    fraction, exponent = np.frexp(abs(p.cast(x, FLOAT64)))
    return _signed(
        _rotated(_word(fraction * 2.0**53), (int(exponent) - 53) % _BITS, _BITS) & _word(_MODULUS), x < 0
    )


def _of_tuple(items):
    total = _PRIME_5
    for item in items:
        total = _rotated(total + _word(hash(item)) * _PRIME_2, 31) * _PRIME_1
    number = p.to_python(p.cast(total + (_word(len(items)) ^ _PRIME_5 ^ _word(3527539)), INT64))
    return 1546275796 if number == -1 else number


def _round(a, b, c, d):
    a, c = a + b, c + d
    b, d = _rotated(b, 13) ^ a, _rotated(d, 16) ^ c
    c, a = c + b, _rotated(a, 32) + d
    return a, _rotated(b, 17) ^ c, _rotated(c, 32), _rotated(d, 21) ^ a


def _absorbed(state, word):
    a, b, c, d = _round(state[0], state[1], state[2], state[3] ^ word)
    return a ^ word, b, c, d


def _of_text(codes):
    """SipHash-1-3 of the characters, each in as few bytes as the largest needs."""
    if len(codes) == 0:
        return 0
    largest = codes.max()
    width = 1 if largest <= 0xFF else 2 if int(largest) <= 0xFFFF else 4
    state = tuple([seed ^ p.read(_KEY, (at % 2,)) for at, seed in enumerate(_SEEDS)])
    word, filled = _word(0), 0
    for code in codes:
        word, filled = word | _word(code) << _word(8 * filled), filled + width
        if filled == 8:
            state, word, filled = _absorbed(state, word), _word(0), 0
    a, b, c, d = _absorbed(state, word | _word(len(codes) * width) << _word(56))
    a, b, c, d = _round(*_round(*_round(a, b, c ^ _word(0xFF), d)))
    return _finished(a ^ b ^ c ^ d)
