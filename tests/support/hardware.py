"""Finding the devices and the tools that some tests need."""

import os

import anyjit
import pytest


def require(found, what):
    """Skips a test that needs something which is missing. In CI that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed")
    return found


def device_under_test():
    """`ANYJIT_TEST_DEVICE` is a language, such as opencl-c, or a selector."""
    wanted = os.environ.get("ANYJIT_TEST_DEVICE", "spirv")
    return device_taking(wanted) if wanted in ("spirv", "opencl-c") else anyjit._devices.select(wanted)


def device_taking(language):
    found = [device for device in anyjit.devices() if device.language == language]
    return require(found, f"an OpenCL runtime that takes {language}")[0]
