"""What a back end supplies. `anyjit.backends` is its public face."""

from __future__ import annotations

import abc
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Self, TypeAlias

from anyjit import _core
from anyjit._compiler import _tables
from anyjit._compiler._tables import MethodTable
from anyjit._devices._selectors import TYPES

INTERFACE_VERSION = 1

Sizes: TypeAlias = tuple[int, int, int]


class Language(NamedTuple):
    # It has the library's code for the language, such as the maths that its drivers lack.
    table: MethodTable
    # The pattern of an architecture's name, and one that fits it.
    architectures: str = ""
    example: str = ""


LANGUAGES = {
    "spirv": Language(_tables.opencl),
    "opencl-c": Language(_tables.opencl),
    "ptx": Language(_tables.cuda, r"sm_[0-9]{2,3}a?", "sm_90"),
    "amdgpu": Language(_tables.amdgpu, r"gfx[0-9]{2,3}[0-9a-f]", "gfx90a"),
}


def _check_choice(what: str, value: object, choices: Iterable[str]) -> None:
    if value not in list(choices):
        raise ValueError(f"{what} is one of {', '.join(choices)}, so it cannot be {value!r}")


def _check_name(what: str, name: object, pattern: str) -> None:
    if (
        not isinstance(name, str)
        or not re.fullmatch(pattern, name)
        or name in ("host", "host-kernel", *TYPES)
    ):
        raise ValueError(f"{name!r} cannot be the name of {what}; use one word of its own, in lower case")


@dataclass(frozen=True)
class Target:
    """What kernels are compiled for: a language, and the traits of the best device that takes it.

    Its name is for `inspect` and `anyjit build`. In "ptx" and "amdgpu" an architecture follows the name,
    as in `cuda:sm_90`. A device that lacks one of the traits gets code without it.
    """

    name: str
    language: str
    _: KW_ONLY
    has_float64: bool = True
    has_atomics64: bool = True
    rounds_float32: bool = True
    has_subnormals32: bool = True
    # Whether a group can have 256 work-items.
    has_large_groups: bool = True
    # Whether a GPU's reductions may use `SPV_INTEL_subgroups`. It counts only in "spirv".
    has_shuffles: bool = False
    # Whether all its devices get a GPU's schedule. One whose type is "gpu" always does.
    is_gpu: bool = False

    def __post_init__(self) -> None:
        _check_name("a target", self.name, "[a-z][a-z0-9_-]*")
        _check_choice("a target's language", self.language, LANGUAGES)


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a driver says of its device. Sizes of memory are in bytes."""

    name: str
    type: str
    language: str
    architecture: str = ""
    compute_units: int
    # The most work-items in a group, and along each of its dimensions.
    largest_group: int
    largest_group_sizes: Sizes
    # What one group may share.
    local_memory: int
    largest_allocation: int
    total_memory: int
    # What all of a kernel's parameters may take.
    parameter_bytes: int = 1024
    has_float64: bool = False
    has_atomics64: bool = False
    # Whether float32 division and square roots are correctly rounded.
    rounds_float32: bool = False
    # Whether float32 arithmetic keeps subnormal numbers.
    has_subnormals32: bool = False
    # Whether its SPIR-V may use `SPV_INTEL_subgroups`.
    has_shuffles: bool = False
    # How many work-items a CPU runs in one vector.
    vector_lanes: int = 1
    # Either shows that another back end has the same device: 32 hexadecimal digits, and as in "0000:c1:00".
    uuid: str | None = None
    pci_address: str | None = None

    def __post_init__(self) -> None:
        _check_choice("a device's type", self.type, TYPES)
        _check_choice("a device's language", self.language, LANGUAGES)
        if len(self.largest_group_sizes) != 3 or min(self.largest_group_sizes) < 1:
            raise ValueError("largest_group_sizes must be three numbers of at least 1")
        for field in ("compute_units", "largest_group", "largest_allocation", "total_memory", "vector_lanes"):
            if getattr(self, field) < 1:
                raise ValueError(f"{field} must be at least 1")
        for field, pattern in (("uuid", "[0-9a-f]{32}"), ("pci_address", "[0-9a-f]{4,}(:[0-9a-f]{2}){2}")):
            if (text := getattr(self, field)) is not None and not re.fullmatch(pattern, text):
                raise ValueError(f"{field} must match {pattern}, so it cannot be {text!r}")


class Groups(NamedTuple):
    """The block of whole work-groups that one launch runs."""

    # The work-items in each group.
    size: Sizes
    # The number of the first group, since a long region is launched a slice at a time.
    first: Sizes
    counts: Sizes


class Driver(abc.ABC):
    """One device. Its methods are called one at a time, on a thread of its own.

    Commands take effect in the order that they are given. A `MemoryError` says that the device is full,
    and any other exception reaches the user as a `DeviceError`.
    """

    description: Description

    @abc.abstractmethod
    def allocate(self, size: int) -> Any:
        """A buffer of so many bytes, which may be any object. Its contents need not be set."""

    @abc.abstractmethod
    def free(self, buffer: Any) -> None:
        """Launches that use the buffer may still be running."""

    @abc.abstractmethod
    def upload(self, buffer: Any, offset: int, source: memoryview) -> None:
        """Copies bytes into a buffer. It must be done with `source` when it returns."""

    @abc.abstractmethod
    def download(self, buffer: Any, offset: int, target: memoryview) -> None:
        """Fills `target` from a buffer, after the commands so far. It must not keep `target`."""

    @abc.abstractmethod
    def build(self, code: bytes, name: str) -> Any:
        """The kernel of this name, as any object. It is dropped with its program, on any thread."""

    @abc.abstractmethod
    def launch(self, kernel: Any, groups: Groups, arguments: list[Any]) -> None:
        """Queues a kernel. Each argument is a buffer, or the `bytes` of a scalar.

        The last may be an `int`, which is how many bytes of dynamic local memory each group needs.
        """

    @abc.abstractmethod
    def wait(self) -> None:
        """Returns when the commands so far are done."""

    def flush(self) -> None:
        """Makes sure that the commands so far will run. It need not wait for them."""
        self.wait()

    def largest_group(self, kernel: Any) -> int:
        """The most work-items that a group of this kernel can have."""
        return self.description.largest_group

    def available_memory(self) -> int | None:
        """The bytes that are free. With `None`, they are the total less what has been allocated."""
        return None


# One of the drivers that are built into anyjit, for one device.
NativeDriver: TypeAlias = _core.Driver


@dataclass(frozen=True, kw_only=True)
class Backend:
    """What an entry point in the group `anyjit.backends` names.

    `find_drivers` gives a driver for each device. It raises `DeviceError` if a runtime is installed and
    cannot start. `advice` says what to install, when no device matches a selector.
    """

    # The `INTERFACE_VERSION` that it was written for, as a literal number.
    interface: int
    # For selectors. It is also the name of the entry point.
    name: str
    table: MethodTable
    # A device gets the first that has its language.
    targets: Sequence[Target]
    find_drivers: Callable[[], Iterable[Driver | NativeDriver]]
    advice: str = ""

    def __new__(cls, *, interface: object = INTERFACE_VERSION, **_: object) -> Self:
        # This comes before the other fields, which another version may not share.
        if interface != INTERFACE_VERSION:
            raise ImportError(
                f"it is for version {interface} of anyjit's interface for back ends, "
                f"and this anyjit has version {INTERFACE_VERSION}"
            )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        _check_name("a back end", self.name, "[a-z][a-z0-9_]*")
        if not isinstance(self.table, MethodTable) or not callable(self.find_drivers):
            raise TypeError("a back end's table is a MethodTable, and its find_drivers is a function")
        if not self.targets or not all(isinstance(target, Target) for target in self.targets):
            raise TypeError("a back end's targets are a list of at least one Target")
        for target in self.targets:
            needed = LANGUAGES[target.language].table
            if needed not in _tables.lineage(self.table):
                raise ValueError(f"a table for {target.language} must descend from overlays.{needed.name}")
        self.table._is_overlay = False
