"""The exceptions and warnings that anyjit adds to Python's and NumPy's."""

from typing import NamedTuple

__all__ = [
    "AnyjitError",
    "AnyjitWarning",
    "BackendWarning",
    "ConformanceError",
    "ConsistencyError",
    "DeviceError",
    "DeviceLimitError",
    "DeviceNotFoundError",
    "DeviceOnlyError",
    "ImageError",
    "ImageWarning",
    "InternalError",
    "InterpreterWarning",
    "NarrowingWarning",
    "OffloadError",
    "OffloadWarning",
    "ParallelWarning",
    "TypingError",
]


class AnyjitError(Exception):
    """The base of anyjit's own exceptions."""


class Refusal(NamedTuple):
    """Something that is in the way of compiling, the way out, and the line to blame if there is one."""

    cause: str
    help: str
    file: str | None = None
    line: int | None = None


class TypingError(AnyjitError, TypeError):
    """A function cannot be compiled for these arguments. `refusals` has what the message shows, as data."""

    # The arguments of the job that was refused. A slot is left out of a pickle.
    __slots__ = ("_job",)
    _job: tuple[object, ...]

    refusals: tuple[Refusal, ...] = ()
    # Whether it may compile if its lists are passed in another way.
    _needs_container = False
    # Whether no signature takes the arguments, which Python could not mend.
    _is_of_signature = False
    # For each refusal, the file and the line of it and of each call that leads to it.
    _places: tuple[list[tuple[str, int]], ...] = ()


def refusal(cause: str, help: str) -> TypingError:
    """The error for a refusal that has no place in the source."""
    error = TypingError(f"{cause}\nhelp: {help}")
    error.refusals = (Refusal(cause, help),)
    return error


class DeviceError(AnyjitError, RuntimeError):
    """A device's driver failed."""


class DeviceLimitError(DeviceError, ValueError):
    """A launch asks for more than its device has."""


class DeviceNotFoundError(AnyjitError, RuntimeError):
    """No device matches a selector."""


class DeviceOnlyError(AnyjitError, RuntimeError):
    """A device function was called on the host."""


class OffloadError(AnyjitError, RuntimeError):
    """A region that had to run on the device cannot."""


class ImageError(AnyjitError, RuntimeError):
    """An image cannot be built or read, or lacks code that cannot be compiled here."""


class ConsistencyError(AnyjitError, AssertionError):
    """A function gives different results on the host and on a device."""


class ConformanceError(AnyjitError, AssertionError):
    """A back end fails `anyjit.testing.check_backend`. `failures` has each failed check's exception."""

    failures: dict[str, Exception]


class InternalError(AnyjitError):
    """A bug in anyjit."""


class AnyjitWarning(UserWarning):
    """The base of anyjit's warnings."""


class BackendWarning(AnyjitWarning):
    """A back end is installed and cannot be used."""


class InterpreterWarning(AnyjitWarning):
    """Some statements of a `jit` function run in Python."""


class ParallelWarning(AnyjitWarning):
    """A `prange` loop runs serially."""


class OffloadWarning(AnyjitWarning):
    """A region runs on the host, although a device was asked for."""


class NarrowingWarning(AnyjitWarning):
    """Scalar arithmetic is done in a narrower type than Numba would use."""


class ImageWarning(AnyjitWarning):
    """An image's entry no longer fits, so the function is compiled anew."""
