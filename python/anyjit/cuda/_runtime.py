"""Which device the dialect works on, and its streams and events.

A device has one queue, so every stream is that queue, and an event waits for it.
"""

import contextlib
import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import NamedTuple, Self

from anyjit import _devices
from anyjit._devices import Device
from anyjit._devices._selectors import distinct


def current_device() -> Device:
    """The context's device, or else the first GPU, or else the host."""
    context = _devices.current()
    return context.device if context else _devices.select("gpu,host")


class Gpu:
    """A device as the dialect lists it. In a `with` block it is the current one."""

    def __init__(self, id: int, device: Device) -> None:
        self.id, self.device, self.name = id, device, device.name.encode()
        self._contexts = contextlib.ExitStack()

    def __enter__(self) -> None:
        context = _devices.current()
        if context is None or context.device is not self.device:
            self._contexts.enter_context(_devices.device_context(self.device))

    def __exit__(self, *_: object) -> None:
        self._contexts.close()

    @property
    def compute_capability(self) -> tuple[int, int]:
        """Another vendor's device has the warp operations of 7.0."""
        _, is_cuda, number = self.device.target.partition("cuda:sm_")
        return divmod(int(number), 10) if is_cuda else (7, 0)

    @property
    def deallocations(self) -> SimpleNamespace:
        return SimpleNamespace(clear=self.device.free_unused_memory)

    def synchronize(self) -> None:
        self.device.synchronize()


def list_devices() -> list[Gpu]:
    """The GPUs, or inside a context for another kind of device, that one."""
    context = _devices.current()
    if context is not None and context.device.type != "gpu" and context.device.backend != "host":
        return [Gpu(0, context.device)]
    found = distinct([device for device in _devices.devices() if device.type == "gpu"])
    return [Gpu(id, device) for id, device in enumerate(found)]


def get_current_device() -> Gpu:
    device = current_device()
    return next((gpu for gpu in list_devices() if gpu.device is device), Gpu(0, device))


def is_available() -> bool:
    """Whether there is a GPU, or this is inside a context for a device."""
    return bool(list_devices())


def detect() -> bool:
    for gpu in list_devices():
        print(f"id {gpu.id}  {gpu.device}")
    return is_available()


def synchronize() -> None:
    current_device().synchronize()


class Stream(NamedTuple):
    device: Device

    def synchronize(self) -> None:
        self.device.synchronize()

    @contextlib.contextmanager
    def auto_synchronize(self) -> Iterator[Self]:
        yield self
        self.synchronize()


def stream() -> Stream:
    return Stream(current_device())


class Event:
    def __init__(self, timing: bool = True) -> None:
        self._seconds: float | None = None

    def record(self, stream: Stream | int = 0) -> None:
        """Waits for the work so far, and notes the time."""
        (stream.device if isinstance(stream, Stream) else current_device()).synchronize()
        self._seconds = time.perf_counter()

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        """`record` has waited already."""

    def wait(self, stream: Stream | int = 0) -> None:
        """`record` has waited already."""

    def elapsed_time(self, end: "Event") -> float:
        """In milliseconds."""
        if self._seconds is None or end._seconds is None:
            raise ValueError("both events must have been recorded")
        return 1000 * (end._seconds - self._seconds)
