"""`np.random.Generator`, its bit generators and `SeedSequence`."""

import ctypes
import dataclasses
from typing import Any

import numpy as np

from anyjit.errors import refusal
from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable, table_of
from anyjit.lib.operands import INT64, UINT32, UINT64, new_shape
from anyjit.lib.random import bit_generators, seeding
from anyjit.lib.random.generator import Distributions
from anyjit.lib.random.generator_choices import Choices
from anyjit.lib.random.generator_vectors import Vectors
from anyjit.lib.random.marks import mark_use
from anyjit.lib.stand_ins.identity import StandIn
from anyjit.lib.table import override


@dataclasses.dataclass(eq=False)
class SeedSequence(StandIn, np.random.SeedSequence):
    _seeds: Any

    _stands_for = np.random.SeedSequence

    def spawn(self, n_children):
        return seeding.children(self._seeds, n_children, SeedSequence)

    def generate_state(self, n_words, dtype=np.uint32):
        dtype = p.as_dtype(dtype)
        if dtype not in (UINT32, UINT64):
            raise ValueError("only support uint32 or uint64")
        return seeding.state_of(self._seeds, new_shape(n_words)[0], dtype)

    in_python = staticmethod(seeding.sequence_from)


def _made(cls, kind, seeds):
    return cls(*bit_generators.seeded(kind, seeds), kind, seeds)


@dataclasses.dataclass(eq=False)
class _Bits(StandIn):
    """The fields of a bit generator, which `bit_generators.py` describes."""

    _address: Any
    _block: Any
    _kind: Any
    _seeds: Any


@dataclasses.dataclass(eq=False)
class BitGenerator(_Bits, np.random.BitGenerator):
    @property
    def _stands_for(self):
        return bit_generators.CLASSES[p.known(self._kind)]

    @property
    def seed_seq(self):
        return SeedSequence(self._seeds)

    def spawn(self, n_children):
        return seeding.children(self._seeds, n_children, lambda seeds: _made(BitGenerator, self._kind, seeds))

    @staticmethod
    def in_python(address, block, kind, seeds):
        return bit_generators.in_python(kind, block, seeds)


@ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.c_void_p)
def _seeds_in_python(generator, out):
    """Gives the length of the seeds, or -1. With `out`, it stores them there and gives the kind."""
    bits = generator.bit_generator
    seeds = seeding.seeds_from(bits.seed_seq)
    if seeds is None or type(bits) not in bit_generators.CLASSES:
        return -1
    if not out:
        return len(seeds)
    ctypes.memmove(out, seeds.ctypes.data, seeds.nbytes)
    return bit_generators.CLASSES.index(type(bits))


_SEEDS = cacheable(table_of([_seeds_in_python]), __name__, "seeds")


@dataclasses.dataclass(eq=False)
class Generator(_Bits, Distributions, Choices, Vectors, np.random.Generator):
    """One of Python's has the object's address for its `_owner`, draws in place, and has no block or seeds.

    Both sorts are one class, so that a variable or an attribute can hold either.
    """

    _owner: Any = 0

    _stands_for = np.random.Generator

    @property
    def bit_generator(self):
        if self._owner:
            raise ValueError("compiled code cannot reach the bit generator of a Generator that was passed in")
        return BitGenerator(self._address, self._block, self._kind, self._seeds)

    def _origin(self):
        """Its kind and its seeds. Reading Python's at every call would slow those that only draw."""
        if not self._owner:
            return self._kind, self._seeds
        if p.in_region():
            mark_use(self._address)
        length = p.call_address(_SEEDS[0], INT64, np.int64(self._owner), np.int64(0))
        if length < 0:
            raise TypeError(
                "compiled code spawns only from NumPy's bit generators, with a usual SeedSequence"
            )
        seeds = p.alloc((p.index(length),), INT64)
        return p.index(p.call_address(_SEEDS[0], INT64, np.int64(self._owner), seeds)), seeds

    def spawn(self, n_children):
        kind, seeds = self._origin()
        return seeding.children(seeds, n_children, lambda child: _made(Generator, kind, child))

    @staticmethod
    def in_python(address, block, kind, seeds, owner):
        if owner:
            return ctypes.cast(owner, ctypes.py_object).value
        return np.random.Generator(bit_generators.in_python(kind, block, seeds))


_NO_BLOCK, _NO_SEEDS = np.zeros(0, UINT64), np.zeros(0, INT64)


def take_apart(value):
    if type(value) is np.random.Generator:
        address = value.bit_generator.ctypes.bit_generator.value
        return Generator, [np.uint64(address), _NO_BLOCK, -1, _NO_SEEDS, id(value)]
    seeds = seeding.seeds_from(value)
    if seeds is None:
        raise refusal(
            "a SeedSequence must have the default `pool_size`", "pass a Generator that is made of it"
        )
    return SeedSequence, [seeds]


def _seeds_for(seed):
    return seed._seeds if isinstance(seed, SeedSequence) else seeding.seeds_of(seed)


@override(np.random.SeedSequence)
def seed_sequence(entropy=None, *, spawn_key=(), n_children_spawned=0):
    return SeedSequence(seeding.seeds_of(entropy, spawn_key, n_children_spawned))


def _define_bit_generator(kind):
    @override(bit_generators.CLASSES[kind])
    def bit_generator(seed=None):
        return _made(BitGenerator, kind, _seeds_for(seed))


for _kind in range(len(bit_generators.CLASSES)):
    _define_bit_generator(_kind)


@override(np.random.Generator)
def generator(bit_generator):
    bits = bit_generator
    if not isinstance(bits, BitGenerator):
        p.refuse("a Generator is made of a bit generator that the function makes", "pass the Generator in")
    return Generator(bits._address, bits._block, bits._kind, bits._seeds)


@override(np.random.default_rng)
def default_rng(seed=None):
    if isinstance(seed, np.random.Generator):
        return seed
    if isinstance(seed, np.random.RandomState):
        return seed._bits
    if isinstance(seed, BitGenerator):
        return generator(seed)
    return _made(Generator, bit_generators.PCG64, _seeds_for(seed))
