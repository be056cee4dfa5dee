"""Finding devices, and the context that asks for offload."""

from __future__ import annotations

import functools
import itertools
import os
import sys
import threading
from contextvars import Token
from typing import Any, Self

from anyjit import _core
from anyjit.errors import DeviceNotFoundError
from anyjit.overlays._tables import MethodTable

_WHAT_TO_INSTALL = (
    "For a GPU, install its vendor's OpenCL driver. "
    'For OpenCL on this CPU, `pip install "anyjit[opencl-cpu]"`. '
    "There are no cuda, level_zero or hip drivers in this release; `opencl` reaches the same hardware."
)


class Device:
    """The host, or a device that a driver offers. `selector` is a filter that picks exactly this one."""

    def __init__(self, driver: _core.Driver | None, earlier: list[Device]) -> None:
        host = ("host", "cpu", "this process", "host", True, len(os.sched_getaffinity(0)))
        self.backend, self.type, self.name, self.language, self.has_float64, self.compute_units = (
            driver.describe() if driver else host
        )
        self.index = sum((other.backend, other.type) == (self.backend, self.type) for other in earlier)
        self.selector = f"{self.backend}:{self.type}:{self.index}"
        self._driver = driver

    def __str__(self) -> str:
        return f"{self.selector} {self.name}"

    def __repr__(self) -> str:
        return f"<Device {self}>"


_HOST = Device(None, [])
_finding = threading.Lock()


def devices() -> list[Device]:
    """The host, and then every device that was found."""
    with _finding:
        return list(_find())


@functools.cache
def _find() -> list[Device]:
    # pip puts Intel's runtime in the environment's own `lib`, where no loader looks.
    roots = [
        sys.prefix,
        *(os.path.join(entry, "..", "..", "..") for entry in sys.path if entry.endswith("-packages")),
    ]
    bundled = [path for root in roots if os.path.exists(path := os.path.join(root, "lib", "libintelocl.so"))]
    listed = os.environ.get("ANYJIT_OPENCL_LIBRARIES")
    libraries = (
        [*bundled[:1], "libOpenCL.so.1"] if listed is None else list(filter(None, listed.split(os.pathsep)))
    )
    found = [_HOST]
    for driver in _core.find_devices(libraries):
        found.append(Device(driver, found))
    return found


def select(selector: str | Device) -> Device:
    if isinstance(selector, Device):
        return selector
    if _core.selects_host(selector):
        return _HOST
    found = devices()
    position = _core.choose_device(selector, [device._driver for device in found if device._driver])
    if position is None:
        listing = "".join(f"\n  {device}" for device in found)
        raise DeviceNotFoundError(f"no device matches {selector!r}. There are:{listing}\n{_WHAT_TO_INSTALL}")
    return found[position]


_keys: dict[object, int] = {}
_next_key = itertools.count()


class DeviceContext(_core.Context):
    """What `device_context` gives: its `device`, and counts of what really happened inside it.

    `kernel_launches`, `bytes_to_device` and `bytes_from_device` count the device's work. `fallbacks`
    counts, for each call, its regions that had to be left on the host.
    """

    def __new__(cls, device: Device, strict: bool, overlay: MethodTable | None) -> Self:
        return super().__new__(cls, _keys.setdefault((device, overlay), next(_next_key)), device._driver)

    def __init__(self, device: Device, strict: bool, overlay: MethodTable | None) -> None:
        self.device, self.strict, self.overlay, self.fallbacks = device, strict, overlay, 0
        self._place = (device, overlay) if device._driver else None
        self._token: Token[Any] | None = None


class device_context:
    """Inside it, the regions of compiled functions run on the device that the selector picks.

    With `strict`, a region that cannot is an `OffloadError`. An `overlay` is a table of overrides that
    goes on top of the device's own.
    """

    def __init__(
        self, selector: str | Device, strict: bool = False, overlay: MethodTable | None = None
    ) -> None:
        if not isinstance(selector, str | Device) or not isinstance(overlay, MethodTable | None):
            raise TypeError("device_context takes a selector or a Device, and an overlay is a MethodTable")
        if isinstance(selector, str):
            _core.selects_host(selector)
        self._arguments = selector, bool(strict), overlay

    def __enter__(self) -> DeviceContext:
        selector, strict, overlay = self._arguments
        context = DeviceContext(select(selector), strict, overlay)
        # Kept with the context and not here, so that threads and tasks can share this object.
        context._token = _core.current_context().set(context)
        return context

    def __exit__(self, *_: object) -> None:
        variable = _core.current_context()
        variable.reset(variable.get()._token)


def current() -> DeviceContext | None:
    context: DeviceContext | None = _core.current_context().get(None)
    return context


def current_overlay() -> MethodTable | None:
    context = current()
    return context.overlay if context else None
