"""`np.random.RandomState`. Its methods are the functions of `np.random`, with itself for their stream."""

import ctypes
import dataclasses
import functools
from typing import Any

import numpy as np

from anyjit._calling import _random_states
from anyjit.errors import refusal
from anyjit.lib import primitives as p
from anyjit.lib.operands import FLOAT64, INT32, INT64, UINT32, UINT64, anywhere, is_number, kind
from anyjit.lib.random import basic, bit_generators, correlated, derived, seeding, specialised  # noqa: F401
from anyjit.lib.random.bit_generators import MT19937, TWISTER
from anyjit.lib.random.legacy import METHODS
from anyjit.lib.random.marks import mark_use
from anyjit.lib.random.streams import sample
from anyjit.lib.stand_ins.generators import BitGenerator, Generator, generator
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override

EXACT_ARITHMETIC = True


def _spread(twister, at, factor):
    """What the word before one adds to it, in Matsumoto and Nishimura's seeding."""
    return (twister[at - 1] ^ (twister[at - 1] >> 30)) * np.uint32(factor)


def _seed_by_number(twister, seed):
    twister[0], twister[TWISTER] = seed, TWISTER
    for at in range(1, TWISTER):
        twister[at] = _spread(twister, at, 1812433253) + p.cast(at, UINT32)


def _seed_by_vector(twister, key):
    _seed_by_number(twister, 19650218)
    at, keyed = 1, max(TWISTER, len(key))
    for step in range(keyed + TWISTER - 1):
        if step < keyed:
            added = p.cast(key[step % len(key)] + step % len(key), UINT32)
            twister[at] = (twister[at] ^ _spread(twister, at, 1664525)) + added
        else:
            twister[at] = (twister[at] ^ _spread(twister, at, 1566083941)) - p.cast(at, UINT32)
        at += 1
        if at == TWISTER:
            twister[0], at = twister[TWISTER - 1], 1
    twister[0] = 1 << 31


def _seed(twister, seed):
    if seed is None:
        seed = seeding.state_of(seeding.seeds_of(None), TWISTER, UINT32)
    key = np.asarray(seed)
    if key.size == 0:
        raise ValueError("Seed must be non-empty")
    if kind(key) not in "biu":
        p.refuse(f"a seed is made of integers, not of {key.dtype}", "convert it with int()")
    if key.ndim > 1:
        raise ValueError("Seed array must be 1-d")
    key = key.astype(INT64)
    if anywhere((key < 0) | (key > 0xFFFFFFFF)):
        raise ValueError("Seed must be between 0 and 2**32 - 1")
    # An array of one number counts as that number, and a list does not.
    if is_number(seed) or (p.is_array(seed) and key.size == 1):
        _seed_by_number(twister, key.item())
    else:
        _seed_by_vector(twister, key.ravel())


class _Methods(StandIn):
    """For a record whose `_bits` are a `Generator`."""

    _stands_for = np.random.RandomState

    def _draw(self, name, result, *operands):
        return self._bits._draw(name, result, *operands)

    def seed(self, seed=None):
        if p.in_region():
            mark_use(self._bits._address)
        _seed(self._twister(), seed)
        self._swap_spare(np.nan)

    def tomaxint(self, size=None):
        return sample(lambda: self._draw("positive_int", INT64), size, dtype=INT64)


for _name, _method in METHODS.items():
    if hasattr(np.random.RandomState, _name):
        setattr(_Methods, _name, _method)


@dataclasses.dataclass(eq=False)
class RandomState(_Methods, np.random.RandomState):
    """One that compiled code has made. `_spare` holds its spare normal variate, or NaN."""

    _bits: Any
    _spare: Any

    def _swap_spare(self, value):
        kept, self._spare[0] = self._spare[0], value
        return kept

    def _twister(self):
        if self._bits._kind != MT19937:
            raise TypeError("can only re-seed a MT19937 BitGenerator")
        return bit_generators.twister_in(self._bits._block)

    @staticmethod
    def in_python(bits, spare):
        made = np.random.RandomState(bits.bit_generator)
        has_spare = not np.isnan(spare[0])
        own = {"has_gauss": int(has_spare), "gauss": spare[0] if has_spare else 0.0}
        made.set_state(made.get_state(legacy=False) | own)
        return made


@dataclasses.dataclass(eq=False)
class PassedRandomState(_Methods, np.random.RandomState):
    """One of Python's, which draws in place. `_spare` is the address of a flag, and then of the variate."""

    _bits: Any
    _spare: Any
    _is_twister: Any

    def _swap_spare(self, value):
        flag, spare = p.borrow(self._spare, (1,), INT32), p.borrow(self._spare + 8, (1,), FLOAT64)
        kept = spare[0] if flag[0] else np.float64(np.nan)
        flag[0], spare[0] = value == value, value if value == value else 0.0
        return kept

    def _twister(self):
        if not self._is_twister:
            raise TypeError("can only re-seed a MT19937 BitGenerator")
        return p.borrow(p.borrow(self._bits._address, (1,), UINT64)[0], (TWISTER + 1,), UINT32)

    @staticmethod
    def in_python(bits, spare, is_twister):
        return ctypes.cast(spare - _spare_offset(), ctypes.py_object).value


@functools.cache
def _spare_offset():
    shared, _, flag, _ = _random_states.of_numpy()
    return flag - id(shared)


def take_apart(state):
    if state is np.random.mtrand._rand:
        raise refusal("the RandomState behind np.random cannot be passed", "call the functions of np.random")
    # A call takes the lock of each Generator that it is given, and this one has the same lock.
    bits = np.random.Generator(state._bit_generator)
    is_twister = type(state._bit_generator) is np.random.MT19937
    return PassedRandomState, [bits, id(state) + _spare_offset(), is_twister]


@override(np.random.RandomState)
def random_state(seed=None):
    spare = p.alloc((1,), FLOAT64)
    spare[0] = np.nan
    if isinstance(seed, BitGenerator):
        return RandomState(generator(seed), spare)
    state = RandomState(Generator(*bit_generators.blank(MT19937), MT19937, seeding.seeds_of(0)), spare)
    _seed(state._twister(), seed)
    return state
