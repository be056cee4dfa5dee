"""The xoroshiro128+ generator of Blackman and Vigna, with the streams that Numba gives each seed.

The states are a device array with a record for each thread. Neighbours are 2**64 draws apart.
"""

import math
from typing import Any

import numpy as np

from anyjit._calling._dispatcher import njit
from anyjit.cuda._arrays import DeviceNDArray, device_array

xoroshiro128p_dtype = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)

_WORD = 2**64 - 1
_JUMP = (np.uint64(0xBEAC0467EBA5FACB), np.uint64(0xD86B048B86AA9922))
_TURN = 2 * math.pi


def _rotated(word: Any, count: Any) -> Any:
    return word << np.uint64(count) | word >> np.uint64(64 - count)


def _advanced(first: Any, second: Any) -> Any:
    mixed = first ^ second
    return _rotated(first, 55) ^ mixed ^ mixed << np.uint64(14), _rotated(mixed, 36)


def _jumped(first: Any, second: Any) -> Any:
    far_first = far_second = np.uint64(0)
    for word in _JUMP:
        for bit in range(64):
            if word >> np.uint64(bit) & np.uint64(1):
                far_first, far_second = far_first ^ first, far_second ^ second
            first, second = _advanced(first, second)
    return far_first, far_second


@njit
def _states_from(word: Any, skipped: int, count: int) -> Any:
    states, state = np.empty((count, 2), np.uint64), (word, word)
    for at in range(-skipped, count):
        if at >= 0:
            states[at, 0], states[at, 1] = state
        state = _jumped(*state)
    return states


def _splitmix64(seed: int) -> int:
    word = seed + 0x9E3779B97F4A7C15 & _WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB & _WORD
    return word ^ word >> 31


def init_xoroshiro128p_states(
    states: DeviceNDArray, seed: int, subsequence_start: int = 0, stream: object = 0
) -> None:
    words = _states_from(np.uint64(_splitmix64(int(seed))), int(subsequence_start), len(states))
    states.copy_to_device(words.view(xoroshiro128p_dtype))


def create_xoroshiro128p_states(
    n: int, seed: int, subsequence_start: int = 0, stream: object = 0
) -> DeviceNDArray:
    states = device_array(n, xoroshiro128p_dtype, stream=stream)
    init_xoroshiro128p_states(states, seed, subsequence_start)
    return states


@njit
def xoroshiro128p_next(states: Any, index: Any) -> Any:
    state = states[index]
    first, second = state["s0"], state["s1"]
    state["s0"], state["s1"] = _advanced(first, second)
    return first + second


@njit
def xoroshiro128p_uniform_float64(states: Any, index: Any) -> Any:
    return np.float64(xoroshiro128p_next(states, index) >> np.uint64(11)) * 2.0**-53


@njit
def xoroshiro128p_uniform_float32(states: Any, index: Any) -> Any:
    return np.float32(xoroshiro128p_uniform_float64(states, index))


@njit
def xoroshiro128p_normal_float32(states: Any, index: Any) -> Any:
    """By Box and Muller's transform, of which one half is used."""
    radius, angle = xoroshiro128p_uniform_float32(states, index), xoroshiro128p_uniform_float32(states, index)
    return np.sqrt(-2 * np.log(radius)) * np.cos(_TURN * angle)


@njit
def xoroshiro128p_normal_float64(states: Any, index: Any) -> Any:
    """Numba makes this of two `float32` draws too, and takes the logarithm as one."""
    radius, angle = xoroshiro128p_uniform_float32(states, index), xoroshiro128p_uniform_float32(states, index)
    return np.sqrt(-2 * np.float64(np.log(radius))) * np.cos(_TURN * np.float64(angle))
