"""Finds where `np.random` and `random` keep their states, which are too slow to get and set for each call.

No layout here is public, so each is checked against a state that was set in the public way.
"""

import ctypes
import random
import struct
from typing import Any, NamedTuple

import numpy as np

from anyjit.errors import TypingError, refusal

_WORDS = range(1, 625)
_NEXT = 77
_SPARE = 0.123456789


class Layout(NamedTuple):
    """A Mersenne twister, and the addresses of its words and of the count of those that have been drawn."""

    owner: object
    words: int
    next: int


def of_python() -> Layout:
    sample = random.Random()
    sample.setstate((sample.VERSION, (*_WORDS, _NEXT), None))
    generator: Any = random.random.__self__  # type: ignore[attr-defined]
    start = id(generator) + _offset(sample, struct.pack("i624I", _NEXT, *_WORDS))
    return Layout(generator, start + 4, start)


def of_numpy() -> tuple[object, Layout, int, int]:
    """The legacy generator, a twister, and the addresses of the flag and the value of its spare variate.

    The twister is its own, unless it has another kind of bit generator.
    """
    sample: Any = np.random.RandomState()
    sample.set_state(("MT19937", np.array(_WORDS, np.uint32), _NEXT, 1, _SPARE))
    expected = struct.pack("624Ii", *_WORDS, _NEXT)
    if ctypes.string_at(sample._bit_generator.ctypes.state_address, len(expected)) != expected:
        raise _unknown(sample)
    legacy: Any = np.random.mtrand._rand
    flag = id(legacy) + _offset(sample, struct.pack("id", 1, _SPARE))
    twister = (
        legacy._bit_generator if type(legacy._bit_generator) is np.random.MT19937 else np.random.MT19937()
    )
    return legacy, _layout_of(twister), flag, flag + 8


def of_bit_generator(bit_generator: object) -> Layout | None:
    return _layout_of(bit_generator) if type(bit_generator) is np.random.MT19937 else None


def _layout_of(twister: Any) -> Layout:
    start = twister.ctypes.state_address
    return Layout(twister, start, start + 4 * len(_WORDS))


def _offset(sample: object, expected: bytes) -> int:
    offset = ctypes.string_at(id(sample), type(sample).__basicsize__).find(expected)
    if offset < 0:
        raise _unknown(sample)
    return offset


def _unknown(sample: object) -> TypingError:
    return refusal(
        f"anyjit does not know how this version of {type(sample).__module__} keeps its state",
        "pass a np.random.Generator, and call its methods",
    )
