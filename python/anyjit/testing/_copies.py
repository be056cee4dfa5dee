"""Checks of a driver's buffers, its copies and the order of its commands."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from anyjit import device_context, njit, to_device
from anyjit._devices import DeviceContext
from anyjit.testing._comparing import Array, compare, expect, whole_numbers


def check_copies(context: DeviceContext) -> None:
    """Buffers are distinct, and give back what was copied to them, whole or from an offset."""
    random = np.random.default_rng(0)
    arrays = [random.integers(0, 256, size, np.uint8) for size in (1, 255, 257, 257, 4099, 3_000_001)]
    copies = [to_device(array) for array in arrays]
    for array, there in zip(arrays, copies):
        expect(f"a copy of {array.size} bytes", there.to_host(), array)
        expect("its second half", there[array.size // 2 :].to_host(), array[array.size // 2 :])


def check_memory(context: DeviceContext) -> None:
    """Buffers can be freed and made again, and the free memory is no more than the total."""
    device = context.device
    for value in range(3):
        expect("a new buffer", to_device(np.full(1000, value)).to_host(), np.full(1000, value))
        device.free_unused_memory()
    if not 0 <= (available := device.available_memory()) <= device.total_memory:
        raise AssertionError(f"{available} of {device.total_memory} bytes are free")


def _alternate(a: Array, b: Array, steps: int) -> None:
    for _ in range(steps):
        b[1:-1] = (a[:-2] + 3 * a[2:]) % 1009
        a[1:-1] = (b[:-2] + 3 * b[2:]) % 1009


def check_order(context: DeviceContext) -> None:
    """Each launch sees the stores of the one before it, with no copy between them."""
    a = np.arange(5000, dtype=np.int32)
    compare(context, _alternate, a, a.copy(), 40)
    expect(
        "the launches and the bytes uploaded",
        (context.kernel_launches, context.bytes_to_device),
        (80, 40_000),
    )


def _poke(a: Array) -> Array:
    for step in range(1, 6):
        a[::-1] += 1
        a[7 * step] = a[-step]
    return a[20:30].copy()


def check_elements(context: DeviceContext) -> None:
    """The host reads and writes single elements between launches."""
    compare(context, _poke, whole_numbers(1001, dtype=np.int16))


def check_threads(context: DeviceContext) -> None:
    """Several threads launch one kernel at once, each with its own arguments."""
    add = njit(lambda a, number: a + number, parallel=True, cache=False)

    def work(number: int) -> None:
        a = np.arange(1000 + number)
        with device_context(context.device, strict=True):
            for _ in range(20):
                expect(f"the sum on thread {number}", add(a, number), a + number)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
