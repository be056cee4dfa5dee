"""The exceptions and warnings that anyjit adds to Python's and NumPy's."""

__all__ = [
    "AnyjitError",
    "AnyjitWarning",
    "ConsistencyError",
    "DeviceError",
    "DeviceNotFoundError",
    "DeviceOnlyError",
    "ImageError",
    "ImageWarning",
    "InternalError",
    "NarrowingWarning",
    "OffloadError",
    "OffloadWarning",
    "ParallelWarning",
    "TypingError",
]


class AnyjitError(Exception):
    """The base of anyjit's own exceptions."""


class TypingError(AnyjitError, TypeError):
    """A function cannot be compiled for these arguments."""


class DeviceError(AnyjitError, RuntimeError):
    """A device's driver failed."""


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


class InternalError(AnyjitError):
    """A bug in anyjit."""


class AnyjitWarning(UserWarning):
    """The base of anyjit's warnings."""


class ParallelWarning(AnyjitWarning):
    """A `prange` loop runs serially."""


class OffloadWarning(AnyjitWarning):
    """A region runs on the host, although a device was asked for."""


class NarrowingWarning(AnyjitWarning):
    """Scalar arithmetic is done in a narrower type than Numba would use."""


class ImageWarning(AnyjitWarning):
    """An image's entry no longer fits, so the function is compiled anew."""
