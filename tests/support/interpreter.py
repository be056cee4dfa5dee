"""The PTX interpreter in `crates/ptx-interpreter`: building it, and its settings, counters and trace."""

import contextlib
import ctypes
import json
import math
import shutil
import subprocess
import types
from pathlib import Path

from hardware import require
from systems import only_on_linux

ROOT = Path(__file__).parents[2]


def build():
    """The folder that has its `libcuda.so`."""
    only_on_linux("the PTX interpreter")
    cargo = require((ROOT / "Cargo.toml").exists() and shutil.which("cargo"), "the source, with Cargo,")
    command = [
        cargo,
        "build",
        "--locked",
        "--profile=quick",
        "--package=ptx-interpreter",
        "--message-format=json",
    ]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    files = [file for line in done.stdout.splitlines() for file in json.loads(line).get("filenames", ())]
    return next(Path(file).parent for file in files if file.endswith("libcuda.so"))


class Launch(types.SimpleNamespace):
    """`Counts` in the interpreter's `machine.rs` says what the fields mean."""

    @property
    def threads(self):
        return math.prod(self.groups + self.group_size)

    @property
    def scale(self):
        """What the counts of a sampled launch must be multiplied by."""
        return math.prod(self.groups) / self.groups_run

    @property
    def fetched_bytes(self):
        return 32 * self.sectors


class Card:
    """Its attributes are the interpreter's settings and counters, which `controls.rs` lists."""

    def __init__(self):
        vars(self)["library"] = ctypes.CDLL("libcuda.so")

    def __getattr__(self, name):
        value = ctypes.c_size_t()
        if not self.library.interpreter_get(name.encode(), ctypes.byref(value)) & 1:
            raise AttributeError(name)
        return value.value

    def __setattr__(self, name, value):
        if not self.library.interpreter_set(name.encode(), ctypes.c_size_t(value)) & 1:
            raise AttributeError(name)

    @contextlib.contextmanager
    def trace(self, device):
        """Gives the `launches`, `copies` and count of `waits` inside it, once it has ended."""
        device.synchronize()
        trace, waits_before = types.SimpleNamespace(), self.waits
        self.traces = True
        yield trace
        trace.waits = self.waits - waits_before
        device.synchronize()
        self.traces = False
        text = ctypes.create_string_buffer(self.trace_bytes)
        self.library.interpreter_take_trace(text, ctypes.c_size_t(len(text)))
        lines = [json.loads(line) for line in text.raw.splitlines()]
        trace.launches = [Launch(**line) for line in lines if "groups" in line]
        trace.copies = [types.SimpleNamespace(**line) for line in lines if "bytes" in line]
