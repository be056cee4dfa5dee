"""How a back end tests itself. Install it with `pip install .`, and then run this."""

import anyjit
import numpy as np
from anyjit import device_context, njit, prange
from anyjit.overlays import check_consistent
from anyjit.testing import check_backend
from anyjit_pocl import rotate_left

WORDS = np.array([0, 1, 0x8000_0001, 0xFFFF_FFFF], np.uint32)


@njit
def count_bits(words: np.ndarray) -> np.ndarray:
    return np.bitwise_count(words)


@njit
def rotate_all(words: np.ndarray, bits: int) -> None:
    for i in prange(len(words)):
        words[i] = rotate_left(words[i], bits)


def check_the_override() -> None:
    assert "popcount" in count_bits.inspect(WORDS, target="pocl")
    with device_context("pocl"):
        check_consistent(count_bits, WORDS)


def check_the_device_function() -> None:
    words = WORDS.copy()
    with device_context("pocl"):
        rotate_all(words, 4)
    assert words.tolist() == [0, 0x10, 0x18, 0xFFFF_FFFF]
    with np.testing.assert_raises(anyjit.DeviceOnlyError):
        rotate_all(words, 4)


if __name__ == "__main__":
    passed = check_backend("pocl")
    check_the_override()
    check_the_device_function()
    print("passed:", *passed)
