"""Finding the devices and the tools that some tests need."""

import dataclasses
import functools
import os

import anyjit
import pytest
from anyjit import _devices, backends
from anyjit._devices import _drivers
from anyjit.backends import _opencl


def require(found, what):
    """Skips a test that needs something which is missing. In CI that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")
    return found


def device_under_test():
    """`ANYJIT_TEST_DEVICE` is a language, such as opencl-c or opencl-c-as-gpu, or a selector."""
    return device_named(os.environ.get("ANYJIT_TEST_DEVICE", "spirv"))


def device_named(name):
    language = name.removesuffix("-as-gpu")
    if language not in ("spirv", "opencl-c"):
        return _devices.select(name)
    return device_taking(language, None if language == name else as_gpus())


@functools.cache
def as_gpus():
    """The OpenCL devices, given a GPU's schedule whatever they are."""
    find = functools.partial(backends.opencl_drivers, _opencl.libraries(), as_gpus=True)
    drivers, found = _drivers.start(dataclasses.replace(_opencl.backend, find_drivers=find))
    return list(map(anyjit.Device, found.devices, drivers))


def lacking(device, *traits):
    """The same device, with code for one that does not have these."""
    return anyjit.Device(device._facts | dict.fromkeys(traits, False), device._driver)


def device_taking(language, among=None):
    found = [device for device in among or anyjit.devices() if device.target == language]
    return require(found, f"an OpenCL runtime that takes {language}")[0]
