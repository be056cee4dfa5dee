"""Compiled functions in other processes."""

import importlib.util
import pickle
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from anyjit import gpu, kernel, njit
from hardware import require
from processes import python, write
from systems import needs_fork

SENDER = """
    import pickle
    import numpy as np
    import anyjit

    PASSWORD = "not for the worker"
    WEIGHTS = np.arange(3.0)
    OFFSET = 1

    def is_even(n):
        return True if n == 0 else is_odd(n - 1)

    def is_odd(n):
        return False if n == 0 else is_even(n - 1)

    @anyjit.njit("int64(int64)")
    def factorial(n):
        return 1 if n < 2 else n * factorial(n - 1)

    @anyjit.vectorize(["f8(f8)"])
    def halve(x):
        return x / 2

    @anyjit.guvectorize(["(f8[:], f8[:])"], "(n)->()")
    def weigh(a, out):
        out[0] = a @ WEIGHTS

    slope = anyjit.stencil(lambda a: a[1] - a[0])

    def make(scale):
        @anyjit.njit(parallel=True)
        def f(a, n=3, *, step=lambda x: x + 1):
            return np.linalg.norm(halve(a)) * scale + step(OFFSET), is_even(n), factorial(n), a[n]

        return f

    f = make(10)
    f(np.ones(4))
    OFFSET = 100
    with open("sent", "wb") as file:
        pickle.dump((f, weigh, slope), file)
"""
RECEIVER = """
    import pickle
    import numpy as np

    f, weigh, slope = pickle.load(open("sent", "rb"))
    f = pickle.loads(pickle.dumps(f))
    print(*f(np.full(4, 2.0)), weigh(np.ones(3)), slope(np.arange(3) ** 2), f.targetoptions["parallel"])
    f(np.ones(2))
"""


@njit
def importable(x):
    return x


def test_a_function_travels_with_its_source_and_what_it_read(tmp_path):
    write(tmp_path, {"sender.py": SENDER})
    assert python("sender.py", cwd=tmp_path).stderr == ""
    (tmp_path / "sender.py").unlink()
    assert b"not for the worker" not in (tmp_path / "sent").read_bytes()
    done = python("-c", RECEIVER, cwd=tmp_path, ANYJIT_CACHE_DIR=tmp_path)
    assert done.stdout == "121.0 False 6 2.0 3.0 [1 3 0] True\n", done.stderr
    assert "IndexError: index 3" in done.stderr


def test_an_importable_function_goes_by_name_unless_cloudpickle_is_told():
    assert b"return x" not in pickle.dumps(importable)
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    try:
        assert b"return x" in cloudpickle.dumps(importable)
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


def test_unpickling_again_gives_the_function_that_is_already_compiled():
    f = njit(lambda x: np.sqrt(x))
    assert pickle.loads(pickle.dumps(f)) is f


@pytest.mark.parametrize(
    "run",
    [
        pytest.param("multiprocessing.get_context('fork').Pool(2).map(total, sizes)", marks=needs_fork),
        "multiprocessing.get_context('spawn').Pool(2).map(total, sizes)",
        "joblib.Parallel(2)(joblib.delayed(lambda n: total(n))(n) for n in sizes)",
    ],
)
def test_pools_of_processes(run):
    # With -c there is no file that a worker could import.
    program = f"""
        import multiprocessing, joblib, numpy as np, anyjit

        @anyjit.njit(parallel=True)
        def total(n):
            return int(np.arange(n).sum())

        sizes = [total(10**6) // 10**11, 10**6]
        print({run})
    """
    done = python("-c", program)
    assert done.stdout == "[6, 499999500000]\n", done.stderr


def test_the_dask_example_runs_on_each_workers_device(opencl):
    require(importlib.util.find_spec("distributed"), "Dask")
    done = python(Path(__file__).parents[2] / "examples" / "cluster.py", opencl.device.selector)
    assert done.returncode == 0, done.stderr
    workers = [line.split() for line in done.stdout.splitlines() if line.startswith("process")]
    assert len({words[1] for words in workers}) == 2
    assert all(opencl.device.selector in words and int(words[-2]) > 0 for words in workers)


def test_arrays_from_the_middle_of_a_message_are_taken():
    @njit
    def double(pair):
        pair[0][1:] *= 2
        return pair[0], pair[0][::2], pair[1].sum()

    a = np.zeros(33, np.uint8)[1:].view(np.float64)[::-1]
    a[:] = 1
    same, view, total = double((a, a))
    assert (same is a, total, a.tolist()) == (True, 7, [1, 2, 2, 2])
    view[:] = 0
    assert a.tolist() == [0, 2, 0, 2]


def test_pickling_outlasts_a_parse_in_the_middle_of_its_own(tmp_path):
    (tmp_path / "main.py").write_text(
        "import ast, gc, pickle, anyjit\n"
        "double = anyjit.njit(lambda x: 2 * x)\n"
        "pickle.dumps(anyjit.njit(lambda: 0))\n"
        "left = list(range(200))\n"
        "gc.callbacks.append(lambda *_: left and left.pop() and ast.parse('1'))\n"
        "gc.set_threshold(1)\n"
        "print(pickle.loads(pickle.dumps(double))(4))\n"
    )
    done = python("main.py", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("8\n", "")


def test_a_kernel_is_still_one_when_it_arrives(tmp_path):
    @kernel
    def number(a):
        a[gpu.global_id(0)] = gpu.global_id(0)

    (tmp_path / "kernel.pickle").write_bytes(pickle.dumps(number))
    script = """
        import pathlib, pickle, numpy
        a = numpy.zeros(3)
        pickle.loads(pathlib.Path("kernel.pickle").read_bytes())[3](a)
        print(a)
    """
    done = python("-c", script, cwd=tmp_path)
    assert done.stdout == "[0. 1. 2.]\n", done.stderr
