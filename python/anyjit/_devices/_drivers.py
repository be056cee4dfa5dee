"""Starting the drivers, or asking another process what they would find.

A driver that has been started does not survive a `fork`, even if it was only asked for its devices.
"""

import json
import os
import sys
from typing import Any

from anyjit import _core
from anyjit.errors import DeviceError

Description = dict[str, Any]


def start(opencl_libraries: list[str]) -> tuple[list[_core.Driver], list[str]]:
    """A driver for each device, and why each back end that is installed but gave none did so."""
    try:
        drivers, problems = _core.find_cuda(), []
    except DeviceError as error:
        drivers, problems = [], [str(error)]
    return [*drivers, *_core.find_opencl(opencl_libraries, as_gpus=False)], problems


def describe_elsewhere(opencl_libraries: list[str]) -> list[Description]:
    """What each driver of `start` would say of its device."""
    import subprocess

    done = subprocess.run(
        [
            sys.executable,
            "-P",
            "-c",
            f"import {__name__}; {__name__}._print_descriptions()",
            *opencl_libraries,
        ],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.fspath, sys.path))},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise DeviceError(
            f"the process that lists devices ended with status {done.returncode}\n{done.stderr}"
        )
    descriptions: list[Description] = json.loads(done.stdout)
    return descriptions


def _print_descriptions() -> None:
    # Nothing that a driver prints may get into the answer.
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)
        json.dump([driver.describe() for driver in start(sys.argv[1:])[0]], answer)
