"""Finding devices, and the context that asks for offload."""

from __future__ import annotations

import functools
import itertools
import sys
import threading
from collections.abc import Iterable
from contextvars import ContextVar, Token
from typing import TYPE_CHECKING, Any, ClassVar, Self

from anyjit import _core, _system
from anyjit._compiler._tables import MethodTable
from anyjit._compiler._targets import HOST, Target
from anyjit._devices import _selectors
from anyjit._devices._timings import Profile, Timing
from anyjit.errors import DeviceNotFoundError

if TYPE_CHECKING:
    from anyjit._devices._drivers import Facts, Findings

# For work that must be on some device, and is given none. The first CPU is the host.
ANY_DEVICE = "gpu,accelerator,cpu:1"


class Device:
    """The host, or a device that a driver offers. `selector` is a filter that picks exactly this one.

    `target` names its code for `inspect` and `anyjit build`. A device also has the fields of its driver's
    `anyjit.backends.Description`.
    """

    # These are the host's. A driver's facts replace them.
    backend, type, name, language, target = "host", "cpu", "this process", "host", "host"
    has_float64 = has_atomics64 = rounds_float32 = has_subnormals32 = True
    has_shuffles = False
    largest_group = largest_allocation = sys.maxsize
    total_memory = _core.host_memory()[0]
    index = ordinal = 0
    uuid: str | None = None
    pci_address: str | None = None

    def __init__(self, facts: Facts, driver: _core.Driver | None = None) -> None:
        """If it is given no driver, its own is started when it is first needed."""
        self.compute_units = _core.available_cores()
        self._facts, self._started = facts, driver
        vars(self).update(facts)
        self.selector = f"{self.backend}:{self.type}:{self.index}"

    def __str__(self) -> str:
        return f"{self.selector} {self.name}"

    def __repr__(self) -> str:
        return f"<Device {self}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return select, (self.selector,)

    def synchronize(self) -> None:
        """Waits for the launches that calls with `DeviceArray`s have left running."""
        if self._started:
            self._started.wait(for_others=False)

    def available_memory(self) -> int:
        """The bytes that are free, without the pool's. Some drivers count only what anyjit has taken."""
        if self._driver is None:
            return _core.host_memory()[1]
        return self._driver.free_bytes()

    def pooled_memory(self) -> int:
        """The bytes that `free_unused_memory` would give back."""
        return self._started.pooled_bytes() if self._started else 0

    def free_unused_memory(self) -> None:
        """Gives back the freed buffers that are kept for reuse, so that another library can have them."""
        if self._started:
            self._started.free_pool()

    @property
    def _driver(self) -> _core.Driver | None:
        if self._started is None and self.backend != "host":
            started_devices(self.backend)
            if self._started is None:
                raise DeviceNotFoundError(f"{self} was listed, but its driver no longer offers it")
        return self._started

    def _require_driver(self) -> _core.Driver:
        if self._driver is None:
            raise ValueError("the host has no DeviceArrays; use the NumPy array itself")
        return self._driver

    def _target(self, overlay: MethodTable | None) -> Target:
        return self._own_target._replace(overlay=overlay)

    @functools.cached_property
    def _own_target(self) -> Target:
        """Its back end's target, without the traits that it lacks."""
        if self.backend == "host":
            return HOST
        from anyjit._devices._registry import target_named

        best = target_named(self.target)
        if best is None:
            raise DeviceNotFoundError(f"{self} was listed, but its back end no longer has {self.target}")
        return best._replace(
            float64=best.float64 and self.has_float64,
            rounds_float32=best.rounds_float32 and self.rounds_float32,
            subnormals32=best.subnormals32 and self.has_subnormals32,
            atomics64=best.atomics64 and self.has_atomics64,
            large_groups=best.large_groups and self.largest_group >= 256,
            shuffles=best.shuffles and self.has_shuffles,
            is_gpu=best.is_gpu or self.type == "gpu",
        )

    @functools.cached_property
    def _own_context(self) -> DeviceContext:
        """For the calls that come here by their arguments alone."""
        return DeviceContext(self, False, None)


_HOST = Device({})


class _Known:
    """What has been found so far, by the name of its back end."""

    lock = threading.RLock()
    devices: ClassVar[dict[str, list[Device]]] = {}
    problems: ClassVar[dict[str, str]] = {}
    started: ClassVar[set[str]] = set()


_system.at_fork(after_in_child=lambda: setattr(_Known, "lock", threading.RLock()))


def devices() -> list[Device]:
    """The host, and then every device that was found. It starts no driver, so forked workers still can."""
    from anyjit._devices import _drivers, _registry

    names = list(_registry.backends())
    with _Known.lock:
        if unknown := [name for name in names if name not in _Known.devices]:
            for name, findings in zip(unknown, _drivers.describe_elsewhere(unknown)):
                _note(name, findings, [Device(facts) for facts in findings.devices])
    return _devices_of(names)


def started_devices(backend: str | None = None) -> list[Device]:
    """Like `devices`, for work on one back end or on all. Devices that were listed stay the same objects."""
    from anyjit._devices import _drivers, _registry

    backends = {name: each for name, each in _registry.backends().items() if backend in (None, name)}
    with _Known.lock:
        for name, each in backends.items():
            # One that failed elsewhere may have ended that process.
            if name in _Known.started or name in _registry.failures:
                continue
            drivers, findings = _drivers.start(each)
            listed = {str(device): device for device in _Known.devices.get(name, ())}
            found = [listed.get(str(device), device) for device in map(Device, findings.devices)]
            for device, driver in zip(found, drivers):
                device._started = driver
            _note(name, findings, found)
            _Known.started.add(name)
    return _devices_of(backends)


def _note(backend: str, findings: Findings, found: list[Device]) -> None:
    from anyjit._devices import _registry

    _Known.devices[backend] = found
    _Known.problems.pop(backend, None)
    if findings.problem:
        _Known.problems[backend] = findings.problem
    if findings.failure:
        _registry.failures.setdefault(backend, findings.failure)


def _devices_of(backends: Iterable[str]) -> list[Device]:
    from anyjit._devices import _registry

    _registry.warn_of_failures()
    return [_HOST, *(device for name in backends for device in _Known.devices.get(name, ()))]


def problems() -> dict[str, str]:
    """What is wrong with each back end that has been tried, or with its runtime."""
    from anyjit._devices import _registry

    return _Known.problems | _registry.failures


def _installed() -> list[str]:
    from anyjit._devices import _registry

    return list(_registry.entry_points())


def select(selector: str | Device) -> Device:
    """It starts only the back ends that the selector needs."""
    if isinstance(selector, Device):
        return selector
    for wanted in _selectors.parse(selector, _installed):
        if wanted.is_host:
            return _HOST
        if device := wanted.pick(started_devices(wanted.backend)):
            return device
    from anyjit._devices import _registry

    listing = [f"  {device}" for device in started_devices()]
    advice = {name: backend.advice for name, backend in _registry.backends().items()} | problems()
    lines = [f"no device matches {selector!r}. There are:", *listing, *filter(None, advice.values())]
    raise DeviceNotFoundError("\n".join(lines))


# The number under which a dispatcher keeps its programs for each device, overlay and kind of arguments.
_keys: dict[object, int] = {}
_next_key = itertools.count()


class DeviceContext(_core.Context):
    """What `device_context` gives: its `device`, and counts of what really happened inside it.

    `kernel_launches`, `bytes_to_device` and `bytes_from_device` count the device's work. `fallbacks`
    counts, for each call, its regions that had to be left on the host.
    """

    def __new__(
        cls,
        device: Device,
        strict: bool,
        overlay: MethodTable | None,
        parent: Self | None = None,
        profile: Profile | None = None,
    ) -> Self:
        key = _keys.setdefault((device, overlay, parent is None), next(_next_key))
        return super().__new__(cls, key, device._driver, parent, strict, profile and profile.add)

    def __init__(
        self,
        device: Device,
        strict: bool,
        overlay: MethodTable | None,
        parent: Self | None = None,
        profile: Profile | None = None,
    ) -> None:
        self.device, self.strict, self.overlay, self.fallbacks = device, strict, overlay, 0
        self._target = device._target(overlay).for_residents() if parent else device._target(overlay)
        self._parent, self._profile = parent, profile
        # While it is entered: what entered it, and a token that only the thread or task which did so can use.
        self._entry: tuple[device_context, Token[Any]] | None = None

    @property
    def timings(self) -> list[Timing]:
        """How long the kernels and copies of each source line took, the longest first."""
        if self._profile is None:
            raise ValueError("times are taken only under device_context(..., profile=True)")
        return self._profile.timings()

    @functools.cached_property
    def _for_residents(self) -> DeviceContext:
        """For the calls with arguments that are on the device, which are compiled otherwise."""
        return DeviceContext(self.device, self.strict, self.overlay, self, self._profile)


class device_context:
    """Inside it, the regions of compiled functions run on the device that the selector picks.

    With `strict`, a region that cannot is an `OffloadError`. An `overlay` is a table of overrides that
    goes on top of the device's own. With `profile`, the context has `timings`.
    """

    def __init__(
        self,
        selector: str | Device,
        strict: bool = False,
        overlay: MethodTable | None = None,
        *,
        profile: bool = False,
    ) -> None:
        if not isinstance(selector, str | Device) or not isinstance(overlay, MethodTable | None):
            raise TypeError("device_context takes a selector or a Device, and an overlay is a MethodTable")
        if isinstance(selector, str):
            _selectors.parse(selector, _installed)
        self._arguments = selector, bool(strict), overlay, profile
        # Threads and tasks may share this object, so several can be entered at once.
        self._entered: list[DeviceContext] = []

    def __enter__(self) -> DeviceContext:
        selector, strict, overlay, profile = self._arguments
        context = DeviceContext(select(selector), strict, overlay, None, Profile() if profile else None)
        context._entry = self, _nest.set((*_nest.get(), context))
        self._entered.append(context)
        _core.current_context().set(context)
        return context

    def __exit__(self, *_: object) -> None:
        """A generator may leave its context inside a later one, or on another thread."""
        nest = _nest.get()
        own = [each for each in nest if each._entry and each._entry[0] is self] or self._entered
        context = own[-1]
        self._entered.remove(context)
        if context._entry:
            try:
                _nest.reset(context._entry[1])
            except ValueError:
                context._abandon()
        context._entry = None
        _set_nest(tuple(each for each in nest if each is not context))


# The contexts that this thread or task is in, the innermost last.
_nest: ContextVar[tuple[DeviceContext, ...]] = ContextVar("anyjit.device_contexts", default=())


def _set_nest(nest: tuple[DeviceContext, ...]) -> DeviceContext | None:
    """Makes these the current contexts, but for those left elsewhere, and gives the innermost."""
    nest = tuple(context for context in nest if not context._is_abandoned)
    innermost = nest[-1] if nest else None
    _nest.set(nest)
    _core.current_context().set(innermost)
    return innermost


def current() -> DeviceContext | None:
    context: DeviceContext | None = _core.current_context().get(None)
    return _set_nest(_nest.get()) if context and context._is_abandoned else context


def current_overlay() -> MethodTable | None:
    context = current()
    return context.overlay if context else None
