"""Jupyter, pandas, xarray, Dask's arrays and type checkers."""

import os
import sys
import time
from pathlib import Path

import anyjit
import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from anyjit import TypingError, guvectorize, njit, vectorize
from jupyter_client.manager import KernelManager
from processes import printed_by, python, write

FRAME = pd.DataFrame({"a": [3.0, 4.0, 5.0], "b": [4, 3, 12]}, index=list("xyz"))


@vectorize
def length(a, b):
    return np.sqrt(a * a + b * b)


@guvectorize(["(f8[:], f8[:])"], "(n)->()")
def spread(a, out):
    out[0] = a.max() - a.min()


@njit
def total(a):
    return a.sum()


def test_pandas():
    assert (total(FRAME["a"].values), total(FRAME.to_numpy())) == (12, 31)
    pd.testing.assert_series_equal(
        length(FRAME["a"], FRAME["b"][::-1]), np.hypot(FRAME["a"], FRAME["b"][::-1])
    )
    pd.testing.assert_frame_equal(length(FRAME, 0), FRAME.astype(float))
    pd.testing.assert_frame_equal(FRAME.rolling(2).apply(total, raw=True), FRAME.rolling(2).sum())
    with pytest.raises(TypingError, match=r"type Series(.|\n)*to_numpy"):
        total(FRAME["a"])


def test_xarray_and_dask_arrays():
    field = xr.DataArray(FRAME.to_numpy(), dims=("row", "column"))
    assert total(field.values) == 31
    xr.testing.assert_allclose(length(field, field[0]), np.hypot(field, field[0]))
    expected = field.max("row") - field.min("row")
    xr.testing.assert_equal(xr.apply_ufunc(spread, field, input_core_dims=[["row"]]), expected)
    chunked = dask.array.from_array(field.values.T, chunks=(1, 3))
    np.testing.assert_array_equal(spread(length(chunked, 0)).compute(), expected)


@pytest.fixture
def cell(tmp_path):
    """Runs a cell in a real kernel, and gives the content of its result or its error."""
    # Windows has no Unix sockets, and on macOS this path is too long for one.
    address = {"transport": "ipc", "ip": str(tmp_path / "k")} if sys.platform == "linux" else {}
    manager = KernelManager(connection_file=str(tmp_path / "k.json"), **address)
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel(cwd=tmp_path)
    client = manager.client()
    client.start_channels()

    def run(code):
        messages = []
        client.execute_interactive(code, output_hook=messages.append, timeout=120)
        shown = [each["content"] for each in messages if each["msg_type"] in ("execute_result", "error")]
        return shown[0].get("data", shown[0]) if shown else None

    try:
        client.wait_for_ready(120)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_notebook(cell):
    assert cell("import numpy as np, anyjit, pickle\ndef helper(x):\n    return x + 1") is None
    define = "%pwd\n@anyjit.njit\ndef f(a):\n    return helper(a).sum() * {}  # <script>alert(1)</script>"
    cell(define.format(1))
    assert cell("old = f; int(f(np.ones(3)))")["text/plain"] == "6"

    cell("def helper(x):\n    return x + 2")
    cell(define.format(10))
    assert cell("int(f(np.ones(3))), int(old(np.ones(3, int)))")["text/plain"] == "(90, 9)"
    assert cell("b'helper(a).sum() * 10' in pickle.dumps(f)")["text/plain"] == "True"

    page = cell("f.explain(np.ones(3))")["text/html"]
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "x + 2" in cell("f(None)")["evalue"]


def test_a_notebooks_magics(cell, tmp_path):
    def save(factor, offset):
        text = f"def gain(x):\n    return x * {factor}\n@njit\ndef f(x):\n    return gain(x) + {offset}\n"
        (tmp_path / "edited.py").write_text(f"from anyjit import njit\n{text}")
        os.utime(tmp_path / "edited.py", (time.time() + factor,) * 2)

    save(2, 0)
    assert cell("import anyjit\n%load_ext autoreload\n%load_ext line_profiler\n%autoreload 2") is None
    assert cell("import edited; from edited import f; f(1)")["text/plain"] == "2"
    cell("pass")
    save(30, 5)
    assert cell("edited.f(1), f(1)")["text/plain"] == "(35, 35)"

    assert cell("%%time\n@anyjit.njit\ndef timed(n):\n    return n + 1\ntimed(1)")["text/plain"] == "2"
    assert cell("%prun -q timed(1)") is None
    assert cell("%lprun -f f f(1.5)") is None
    profile = "with anyjit.disable_jit():\n    profile = %lprun -r -f edited.gain f(1)\n"
    assert (
        cell(profile + "[len(each) for each in profile.get_stats().timings.values()]")["text/plain"] == "[1]"
    )
    assert cell("f(1.5)")["text/plain"] == "50.0"


@pytest.mark.parametrize("imports", ["anyjit, threadpoolctl", "threadpoolctl, anyjit"])
def test_the_usual_limits_on_threads(imports):
    script = f"""
        import {imports}
        before = anyjit.get_num_threads()
        with threadpoolctl.threadpool_limits(1):
            print(before, anyjit.get_num_threads(), end=" ")
        print(anyjit.get_num_threads())
    """
    assert printed_by(script, OMP_NUM_THREADS="3,2", ANYJIT_NUM_THREADS="") == "3 1 3"
    assert printed_by(script, OMP_NUM_THREADS=3, ANYJIT_NUM_THREADS=4) == "4 4 4"


def test_a_type_checker_sees_the_signature(tmp_path):
    program = """
        from anyjit import njit

        @njit
        def bare(x: float) -> int: return int(x)

        @njit("f8(f8)", parallel=True)
        def called(x: float) -> float: return x

        reveal_type(bare(1.0))
        called("text")
    """
    write(tmp_path, {"program.py": program})
    options = ["--follow-imports=silent", f"--cache-dir={os.devnull}"]
    environment = {"MYPYPATH": str(Path(anyjit.__file__).parent.parent)}
    environment = {} if "site-packages" in anyjit.__file__ else environment
    said = python("-m", "mypy", *options, "program.py", cwd=tmp_path, **environment).stdout
    assert 'Revealed type is "int"' in said.replace("builtins.", "")
    assert 'incompatible type "str"; expected "float"' in said
    assert "Found 1 error" in said
