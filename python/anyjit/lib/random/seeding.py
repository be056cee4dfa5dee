"""What `SeedSequence` computes: O'Neill's hashing of a seed's words into a pool, and of that into a state.

A sequence is one int64 vector of *seeds*. It has a header, the entropy's words and the spawn key's.
"""

import ctypes

import numpy as np

from anyjit import _system
from anyjit.lib import primitives as p
from anyjit.lib.addresses import cacheable, table_of
from anyjit.lib.numpy_versions import SPAWN_CHECKS_COUNT
from anyjit.lib.operands import INT64, UINT32, UINT64, is_array, is_number, kind

# How many children it has had, how many words of entropy there are, and whether those are of one number.
# One that was passed in has the address of Python's object for its `OWNER`, which counts the children.
SPAWNED, LENGTH, IS_NUMBER, OWNER, HEADER = range(5)
POOL = 4

_ENTROPY_SOURCE, _FILLED = _system.entropy_source()
_GET_ENTROPY = cacheable(table_of([_ENTROPY_SOURCE]), __name__, "get_entropy")


@ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.c_int64)
def _spawn_in_python(sequence, count):
    """Gives the number of the first of so many new children."""
    sequence.spawn(count)
    return sequence.n_children_spawned - count


_SPAWN = cacheable(table_of([_spawn_in_python]), __name__, "spawn")


def _through_words(entropy, count, take):
    """Calls `take(position, word)` for each word of 32 bits, from `count` on. It gives the next position."""
    if p.is_python(entropy) and p.large_as_floats(entropy) is not None and entropy > 0:
        take(count, entropy & 0xFFFFFFFF)
        return _through_words(entropy >> 32, count + 1, take)
    if is_array(entropy) and entropy.ndim == 0:
        return _through_words(entropy[()], count, take)
    if isinstance(entropy, str):
        p.refuse("a seed is made of integers, not of text", "use the text's code points")
    if not is_number(entropy):
        for item in entropy:
            count = _through_words(item, count, take)
        return count
    if kind(entropy) not in "biu":
        p.refuse(f"a seed is made of integers, not of {p.describe(entropy)}", "convert it with int()")
    if entropy < 0:
        raise ValueError("expected non-negative integer")
    bits = p.cast(entropy, UINT64)
    take(count, bits & 0xFFFFFFFF)
    if bits >> 32:
        take(count + 1, bits >> 32)
    return count + 1 + int(bits >> 32 != 0)


def _from_system():
    words = p.alloc((POOL,), UINT32)
    status = p.call_address(p.read(_GET_ENTROPY, (0,)), np.dtype(np.int8), words, np.int64(words.nbytes))
    if status != _FILLED:
        raise OSError("the system has no entropy to give")
    return words


def seeds_of(entropy, key=(), spawned=0):
    source = _from_system() if entropy is None else entropy
    length = _through_words(source, 0, lambda at, word: None)
    seeds = p.alloc((_through_words(key, HEADER + length, lambda at, word: None),), INT64)

    def store(at, word):
        seeds[at] = word

    seeds[SPAWNED], seeds[LENGTH], seeds[IS_NUMBER] = spawned, length, entropy is None or is_number(entropy)
    seeds[OWNER] = 0
    _through_words(key, _through_words(source, HEADER, store), store)
    return seeds


def children(seeds, count, make):
    """The list of `make(seeds)` for the next so many children."""
    count = p.index(count)
    if count < 0 and SPAWN_CHECKS_COUNT:
        raise ValueError("n_children must be non-negative")
    if count < 0:
        raise OverflowError("can't convert negative value to uint32_t")
    first, made = seeds[SPAWNED], p.new_container("list")
    if first + count > 0xFFFFFFFF:
        raise OverflowError("value too large to convert to uint32_t")
    if seeds[OWNER]:
        first = p.call_address(p.read(_SPAWN, (0,)), INT64, seeds[OWNER], np.int64(count))
    seeds[SPAWNED] = first + count
    for number in range(count):
        child = p.alloc((len(seeds) + 1,), INT64)
        for at in range(len(seeds)):
            child[at] = seeds[at]
        child[SPAWNED], child[OWNER], child[-1] = 0, 0, first + number
        made.append(make(child))
    return made


def _hasher(start, factor):
    """A function that hashes a word, with a key that moves on each time."""
    key = p.alloc((), UINT32)
    key[()] = start

    def hashed(word):
        word = p.cast(word, UINT32) ^ key[()]
        key[()] *= np.uint32(factor)
        word *= key[()]
        return word ^ (word >> 16)

    return hashed


def _mixed(x, y):
    word = np.uint32(0xCA01F9DD) * x - np.uint32(0x4973F715) * y
    return word ^ (word >> 16)


def pool_of(seeds):
    pool, hashed, length = p.alloc((POOL,), UINT32), _hasher(0x43B0D7E5, 0x931E8875), seeds[LENGTH]
    for at in range(POOL):
        pool[at] = hashed(seeds[HEADER + at] if at < length else 0)
    for source in range(POOL):
        for at in range(POOL):
            if at != source:
                pool[at] = _mixed(pool[at], hashed(pool[source]))
    for source in range(HEADER + min(length, POOL), len(seeds)):
        for at in range(POOL):
            pool[at] = _mixed(pool[at], hashed(seeds[source]))
    return pool


def state_of(seeds, count, dtype):
    """`generate_state`, in uint32 or uint64."""
    pool, hashed = pool_of(seeds), _hasher(0x8B51F9DD, 0x58F38DED)
    state = p.alloc((count,), dtype)
    for at in range(count):
        if dtype == UINT32:
            state[at] = hashed(pool[at % POOL])
        else:
            low = p.cast(hashed(pool[2 * at % POOL]), UINT64)
            state[at] = low | p.cast(hashed(pool[(2 * at + 1) % POOL]), UINT64) << 32
    return state


# The rest runs as Python.


def _words_in(value):
    if isinstance(value, int | np.integer):
        return [int(value) >> shift & 0xFFFFFFFF for shift in range(0, int(value).bit_length() or 1, 32)]
    return [word for item in value for word in _words_in(item)]


def seeds_from(sequence):
    """The vector for a `SeedSequence`, or `None` for one that has none."""
    if type(sequence) is not np.random.SeedSequence or sequence.pool_size != POOL:
        return None
    entropy, key = _words_in(sequence.entropy), _words_in(sequence.spawn_key)
    is_number = isinstance(sequence.entropy, int | np.integer)
    header = sequence.n_children_spawned, len(entropy), is_number, id(sequence)
    return np.array([*header, *entropy, *key], INT64)


def sequence_from(seeds):
    spawned, length, is_number, owner, *words = seeds.tolist()
    if owner:
        return ctypes.cast(owner, ctypes.py_object).value
    entropy = sum(word << 32 * at for at, word in enumerate(words[:length])) if is_number else words[:length]
    return np.random.SeedSequence(entropy, spawn_key=tuple(words[length:]), n_children_spawned=spawned)
