"""Finding devices, and the context that asks for offload."""

from __future__ import annotations

import functools
import itertools
import os
import re
import sys
import threading
from contextvars import Token
from typing import Any, Self

from anyjit import _core
from anyjit._compiler._targets import Target
from anyjit.errors import DeviceNotFoundError
from anyjit.overlays._tables import MethodTable

_WHAT_TO_INSTALL = (
    "For an NVIDIA GPU, install its driver, and for another, its vendor's OpenCL driver. "
    'For OpenCL on this CPU, `pip install "anyjit[opencl-cpu]"`.'
)
# For work that must be on some device, and is given none.
ANY_DEVICE = "gpu,accelerator,opencl"
_NOT_BUILT = "The hip and level_zero drivers are not built yet; `opencl` reaches the same hardware."


class Device:
    """The host, or a device that a driver offers. `selector` is a filter that picks exactly this one."""

    # These are the host's. A driver's description replaces them.
    backend, type, name, language = "host", "cpu", "this process", "host"
    has_float64 = has_atomics64 = True
    largest_group = largest_allocation = sys.maxsize
    _ordinal = 0

    def __init__(self, driver: _core.Driver | None, earlier: list[Device]) -> None:
        self.compute_units = len(os.sched_getaffinity(0))
        vars(self).update(driver.describe() if driver else {})
        self.index = sum((other.backend, other.type) == (self.backend, self.type) for other in earlier)
        self.selector = f"{self.backend}:{self.type}:{self.index}"
        self._driver = driver

    def __str__(self) -> str:
        return f"{self.selector} {self.name}"

    def __repr__(self) -> str:
        return f"<Device {self}>"

    def synchronize(self) -> None:
        """Waits for the launches that calls with `DeviceArray`s have left running."""
        if self._driver:
            self._driver.wait(for_others=False)

    def _require_driver(self) -> _core.Driver:
        if self._driver is None:
            raise ValueError("the host has no DeviceArrays; use the NumPy array itself")
        return self._driver

    def _target(self, overlay: MethodTable | None) -> Target:
        has = {
            "no float64": self.has_float64,
            "no 64-bit atomics": self.has_atomics64,
            "small groups": self.largest_group >= 256,
        }
        return Target(self.language, tuple(lack for lack in has if not has[lack]), overlay)

    @functools.cached_property
    def _own_context(self) -> DeviceContext:
        """For the calls that come here by their arguments alone."""
        return DeviceContext(self, False, None)


_HOST = Device(None, [])
_finding = threading.Lock()


def devices() -> list[Device]:
    """The host, and then every device that was found."""
    with _finding:
        return list(_find())


@functools.cache
def _find() -> list[Device]:
    found = [_HOST]
    for driver in [*_core.find_cuda(), *_core.find_opencl(opencl_libraries(), as_gpus=False)]:
        found.append(Device(driver, found))
    return found


def opencl_libraries() -> list[str]:
    # pip puts Intel's runtime in the environment's own `lib`, where no loader looks.
    roots = [
        sys.prefix,
        *(os.path.join(entry, "..", "..", "..") for entry in sys.path if entry.endswith("-packages")),
    ]
    bundled = [path for root in roots if os.path.exists(path := os.path.join(root, "lib", "libintelocl.so"))]
    listed = os.environ.get("ANYJIT_OPENCL_LIBRARIES")
    return (
        [*bundled[:1], "libOpenCL.so.1"] if listed is None else list(filter(None, listed.split(os.pathsep)))
    )


def select(selector: str | Device) -> Device:
    if isinstance(selector, Device):
        return selector
    if _core.selects_host(selector):
        return _HOST
    found = devices()
    position = _core.choose_device(selector, [device._driver for device in found if device._driver])
    if position is None:
        listing = "".join(f"\n  {device}" for device in found)
        remedy = _NOT_BUILT if re.search("hip|level_zero", selector.lower()) else _WHAT_TO_INSTALL
        raise DeviceNotFoundError(f"no device matches {selector!r}. There are:{listing}\n{remedy}")
    return found[position]


# The number under which a dispatcher keeps its programs for each device, overlay and kind of arguments.
_keys: dict[object, int] = {}
_next_key = itertools.count()


class DeviceContext(_core.Context):
    """What `device_context` gives: its `device`, and counts of what really happened inside it.

    `kernel_launches`, `bytes_to_device` and `bytes_from_device` count the device's work. `fallbacks`
    counts, for each call, its regions that had to be left on the host.
    """

    def __new__(
        cls, device: Device, strict: bool, overlay: MethodTable | None, parent: Self | None = None
    ) -> Self:
        key = _keys.setdefault((device, overlay, parent is None), next(_next_key))
        return super().__new__(cls, key, device._driver, parent)

    def __init__(
        self, device: Device, strict: bool, overlay: MethodTable | None, parent: Self | None = None
    ) -> None:
        self.device, self.strict, self.overlay, self.fallbacks = device, strict, overlay, 0
        self._target = device._target(overlay).for_residents() if parent else device._target(overlay)
        self._parent = parent
        self._token: Token[Any] | None = None

    @functools.cached_property
    def _for_residents(self) -> DeviceContext:
        """For the calls with arguments that are on the device, which are compiled otherwise."""
        return DeviceContext(self.device, self.strict, self.overlay, self)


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
