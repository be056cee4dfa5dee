"""The fixture that runs a program against a stand-in for NVIDIA's library."""

import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from hardware import require
from processes import python

PRELUDE = """
import ctypes, sys, threading, types
import anyjit, numpy as np, pytest
from anyjit import gpu, to_device

fake = ctypes.CDLL("libcuda.so")
count = lambda name: ctypes.c_int.in_dll(fake, name)
double = anyjit.njit(lambda a: a * 2, parallel=True)
"""


@pytest.fixture(scope="session")
def stand_in_folder(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("cuda"), Path(__file__).parents[1] / "data" / "fake_cuda.c"
    compiler = require(shutil.which("cc"), "a C compiler")
    subprocess.run([compiler, "-shared", "-fPIC", "-o", folder / "libcuda.so", source], check=True)
    return folder


@pytest.fixture
def with_stand_in(stand_in_folder, tmp_path):
    def run(text):
        (tmp_path / "main.py").write_text(PRELUDE + textwrap.dedent(text))
        done = python("main.py", cwd=tmp_path, LD_LIBRARY_PATH=stand_in_folder, ANYJIT_OPENCL_LIBRARIES="")
        assert (done.returncode, done.stderr) == (0, "")

    return run
