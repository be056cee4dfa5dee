"""Stands between `python_driver.rs`, which knows buffers by number, and a back end's `Driver`."""

import ctypes
import itertools
import traceback
from typing import Any

from anyjit._devices._interface import Driver, Groups, Sizes


class Adapter:
    def __init__(self, backend: str, driver: Driver) -> None:
        self._backend, self._driver = backend, driver
        self._buffers: dict[int, Any] = {}
        self._handles = itertools.count(1)
        self._allocated = 0
        self.wait, self.flush = driver.wait, driver.flush

    def allocate(self, size: int) -> int:
        handle = next(self._handles)
        self._buffers[handle] = self._driver.allocate(size)
        self._allocated += size
        return handle

    def free(self, handle: int, size: int) -> None:
        self._allocated -= size
        self._driver.free(self._buffers.pop(handle))

    def available_memory(self) -> int:
        known = self._driver.available_memory()
        return max(self._driver.description.total_memory - self._allocated, 0) if known is None else known

    def upload(self, handle: int, offset: int, address: int, size: int) -> None:
        with _view(address, size).toreadonly() as source:
            self._driver.upload(self._buffers[handle], offset, source)

    def download(self, handle: int, offset: int, address: int, size: int) -> None:
        with _view(address, size) as target:
            self._driver.download(self._buffers[handle], offset, target)

    def build(self, code: bytes, name: str) -> tuple[Any, int]:
        kernel = self._driver.build(code, name)
        limit = self._driver.largest_group(kernel)
        if limit < 1:
            raise ValueError(f"largest_group gave {limit}")
        return kernel, limit

    def launch(self, kernel: Any, shape: list[Sizes], arguments: list[tuple[str, int, int]]) -> None:
        self._driver.launch(kernel, Groups(*shape), [self._argument(*each) for each in arguments])

    def _argument(self, kind: str, word: int, size: int) -> Any:
        if kind == "local":
            return size
        return self._buffers[word] if kind == "buffer" else word.to_bytes(8, "little")[:size]

    def explain(self, doing: str, error: BaseException) -> str:
        """The message of the `DeviceError` for a driver's exception, with the line that raised it."""
        steps = [step for step in traceback.extract_tb(error.__traceback__) if step.filename != __file__]
        place = f" ({steps[-1].filename}, line {steps[-1].lineno})" if steps else ""
        return f"the {self._backend} driver failed while {doing}: {type(error).__name__}: {error}{place}"


def _view(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")
