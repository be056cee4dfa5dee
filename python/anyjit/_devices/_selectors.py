"""Selectors: comma-separated filters of the form `backend:type:index`. The first that matches wins."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from anyjit._devices import Device

TYPES = ("cpu", "gpu", "accelerator")


class Filter(NamedTuple):
    backend: str | None
    type: str | None
    position: int

    @property
    def is_host(self) -> bool:
        """Whether it picks the host whatever else there is, so that no driver need be started."""
        return self.position == 0 and self.backend in (None, "host") and self.type in (None, "cpu")

    def pick(self, devices: list[Device]) -> Device | None:
        found = [
            each
            for each in devices
            if self.backend in (None, each.backend) and self.type in (None, each.type)
        ]
        if self.type is not None:
            found = distinct(found)
        return found[self.position] if self.position < len(found) else None


def parse(selector: str, installed: Callable[[], list[str]]) -> list[Filter]:
    """`installed` gives the names of the back ends. It is called only if a filter may have one."""
    return [_parse_filter(text, installed) for text in selector.split(",")]


def _parse_filter(text: str, installed: Callable[[], list[str]]) -> Filter:
    parts = [part.strip().lower() for part in text.split(":")]
    backend = parts.pop(0) if _is_backend(parts[0], installed) else None
    type = parts.pop(0) if parts and parts[0] in TYPES else None
    position = int(parts.pop(0)) if parts and re.fullmatch("[0-9]{1,19}", parts[0]) else 0
    if parts:
        raise ValueError(
            f"{text.strip()!r} is not a device filter. Write backend:type:index with at least one part, "
            f'as in "gpu" or "opencl:cpu:0". The back ends are {", ".join(["host", *installed()])}; '
            "the types are cpu, gpu and accelerator"
        )
    return Filter(backend, type, position)


def _is_backend(word: str, installed: Callable[[], list[str]]) -> bool:
    return word == "host" or (word not in TYPES and not word.isdigit() and word in installed())


def twin_of(device: Device, devices: list[Device]) -> Device | None:
    """The first of these that is the same hardware, through a back end that comes before this one's."""
    for other in devices:
        if other.backend == device.backend:
            break
        if device.uuid and device.uuid == other.uuid:
            return other
        if device.pci_address and device.pci_address == other.pci_address:
            return other
    return None


def distinct(devices: list[Device]) -> list[Device]:
    """Each piece of hardware once."""
    return [device for device in devices if twin_of(device, devices) is None]
