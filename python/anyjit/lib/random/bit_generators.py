"""Bit generators that compiled code makes.

Each is a *block* of uint64 words: NumPy's `bitgen_t`, with NumPy's own functions, and then the state as those
expect it. A block points into itself, so it is never copied.
"""

import ctypes

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.addresses import address_of, cacheable
from anyjit.lib.operands import UINT32, UINT64
from anyjit.lib.random.seeding import sequence_from, state_of

CLASSES = (np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.SFC64, np.random.Philox)
PCG64, PCG64DXSM, MT19937, SFC64, PHILOX = range(len(CLASSES))

# Where the state starts, and how many words of 32 bits a Mersenne twister has.
STATE, TWISTER = 5, 624


def _functions_of(bits):
    return (ctypes.c_uint64 * STATE).from_address(bits.ctypes.bit_generator.value)[:]


_FUNCTIONS = cacheable(np.array([_functions_of(cls(0)) for cls in CLASSES], UINT64), __name__, "functions")


def _place_of_low_half():
    """Of a number of 128 bits. Where C has no such type, as on Windows, NumPy keeps the high half first."""
    bits = np.random.PCG64(0)
    address = ctypes.c_void_p.from_address(bits.ctypes.state_address).value
    return (ctypes.c_uint64 * 2).from_address(address)[:].index(bits.state["state"]["state"] % 2**64)


_LOW = _place_of_low_half()
_HIGH = 1 - _LOW


def _step(block, kind):
    p.call_address(_FUNCTIONS[kind, 1], UINT64, block[0], block)


def _seed_pcg(block, address, seeds):
    """The state points to two numbers of 128 bits, which must be aligned."""
    words, at = state_of(seeds, 4, UINT64), STATE + 3 + p.index(address >> 3 & 1)
    block[STATE] = address + p.cast(8 * at, UINT64)
    low, high = words[3] << 1 | 1, words[2] << 1 | words[3] >> 63
    block[at + _LOW] = low + words[1]
    block[at + _HIGH] = high + words[0] + p.cast(low + words[1] < low, UINT64)
    block[at + 2 + _LOW], block[at + 2 + _HIGH] = low, high
    _step(block, PCG64)


def twister_in(block):
    """Its words, and then the count of those that have been drawn."""
    return block[STATE : STATE + TWISTER // 2 + 1].view(UINT32)


def _seed_twister(block, seeds):
    twister, words = twister_in(block), state_of(seeds, TWISTER, UINT32)
    for at in range(TWISTER):
        twister[at] = words[at]
    twister[0], twister[TWISTER] = 1 << 31, TWISTER - 1


def _seed_sfc(block, seeds):
    words = state_of(seeds, 3, UINT64)
    block[STATE], block[STATE + 1], block[STATE + 2], block[STATE + 3] = words[0], words[1], words[2], 1
    for _ in range(12):
        _step(block, SFC64)


def _seed_philox(block, address, seeds):
    """The state points to a counter and a key. Its buffer of four words starts as used up."""
    words, counter, key = state_of(seeds, 2, UINT64), STATE + 8, STATE + 12
    block[STATE], block[STATE + 1], block[STATE + 2] = address + 8 * counter, address + 8 * key, 4
    block[key], block[key + 1] = words[0], words[1]


def blank(kind):
    """The address and the block of a generator whose state is all zeros."""
    block = p.alloc((320 if kind == MT19937 else 24,), UINT64)
    for at in range(len(block)):
        block[at] = _FUNCTIONS[kind, at] if at < STATE else 0
    address = address_of(block)
    block[0] = address + 8 * STATE
    return address, block


def seeded(kind, seeds):
    address, block = blank(kind)
    if kind == MT19937:
        _seed_twister(block, seeds)
    elif kind == SFC64:
        _seed_sfc(block, seeds)
    elif kind == PHILOX:
        _seed_philox(block, address, seeds)
    else:
        _seed_pcg(block, address, seeds)
    return address, block


def in_python(kind, block, seeds):
    """NumPy's bit generator in the same state. This runs as Python."""
    bits, words = CLASSES[kind](sequence_from(seeds)), block[STATE:]
    state, halves = bits.state, words.view(UINT32).tolist()
    if kind == MT19937:
        state["state"] = {"key": halves[:TWISTER], "pos": halves[TWISTER]}
    elif kind == SFC64:
        state.update(state={"state": words[:4]}, has_uint32=halves[8], uinteger=halves[9])
    elif kind == PHILOX:
        state.update(state={"counter": words[8:12], "key": words[12:14]}, buffer=words[3:7])
        state.update(buffer_pos=halves[4], has_uint32=halves[14], uinteger=halves[15])
    else:
        numbers = words[int(words[0] - block[0]) // 8 :][:4].reshape(2, 2).tolist()
        current, step = (number[_HIGH] << 64 | number[_LOW] for number in numbers)
        state["state"] = {"state": current, "inc": step}
        state.update(has_uint32=halves[2], uinteger=halves[3])
    bits.state = state
    return bits
