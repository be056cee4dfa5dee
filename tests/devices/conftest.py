"""The fixtures that run a program with the PTX interpreter or a test driver as a vendor's library."""

import os
import sys
import textwrap

import interpreter
import pytest
import vendor_drivers
from processes import python

PRELUDE = """
import ctypes, sys, threading, types
import anyjit, interpreter, numpy as np, pytest
from anyjit import gpu, to_device

card = interpreter.Card()
double = anyjit.njit(lambda a: a * 2, parallel=True)
"""


@pytest.fixture(scope="session")
def interpreter_environment():
    return {
        "LD_LIBRARY_PATH": interpreter.build(),
        "ANYJIT_OPENCL_LIBRARIES": "",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }


@pytest.fixture
def on_interpreter(interpreter_environment, tmp_path):
    def run(text):
        (tmp_path / "main.py").write_text(PRELUDE + textwrap.dedent(text))
        done = python("main.py", cwd=tmp_path, **interpreter_environment)
        assert (done.returncode, done.stderr) == (0, "")

    return run


@pytest.fixture(scope="session")
def level_zero_library(tmp_path_factory):
    return vendor_drivers.build_level_zero(tmp_path_factory.mktemp("level_zero"))


@pytest.fixture(scope="session")
def hip_library(tmp_path_factory):
    return vendor_drivers.build_hip(tmp_path_factory.mktemp("hip"))


@pytest.fixture
def run_program(tmp_path):
    """Runs a program that can import the tests' helpers. It must end well, and write no error."""

    def run(text, *folders, **environment):
        imports = (
            "import anyjit, numpy as np, pytest\nfrom anyjit import device_context, gpu, njit, to_device\n"
        )
        (tmp_path / "main.py").write_text(imports + textwrap.dedent(text))
        path = os.pathsep.join([*map(str, folders), *sys.path])
        done = python("main.py", cwd=tmp_path, PYTHONPATH=path, **environment)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout.strip()

    return run
