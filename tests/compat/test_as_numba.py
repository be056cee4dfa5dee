"""Programs that import Numba, run with anyjit in its place."""

import os

import pytest
from processes import python, write

PROGRAM = """
    import multiprocessing
    import sys

    import numba
    import numba.core.types
    import numpy as np
    from numba import cuda, njit, prange
    from numba import *
    from numba.core import cgutils
    from numba.core.errors import NumbaPerformanceWarning, TypingError
    from numba.cuda.cudadrv.driver import CudaAPIError
    from numba.extending import intrinsic, overload
    from numba.np.numpy_support import as_dtype

    @njit(parallel=True, cache=True)
    def total(a):
        found = 0
        for i in prange(len(a)):
            found += a[i]
        return found

    @cuda.jit(device=True)
    def never(x):
        return x

    def describe(_):
        return type(total).__module__, int(total(np.full(4, 200, np.uint8)))

    if __name__ == "__main__":
        assert not cuda.is_available() and numba.types.int8 is numba.core.types.int8 is int8
        assert as_dtype(numba.float32) == np.float32 and numba.version_info >= (0, 60)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(describe(0) == pool.apply(describe, [0]), *describe(0), *sys.argv[1:])
        sys.exit(3)
"""


@pytest.mark.parametrize(
    "command",
    [
        ["-m", "anyjit", "run", "program.py"],
        ["-m", "anyjit", "run", "-m", "program"],
        ["-c", "import anyjit, runpy; anyjit.as_numba(); runpy.run_module('program', {}, '__main__', True)"],
    ],
)
def test_a_program_and_its_workers_get_anyjit(command, tmp_path):
    write(tmp_path, {"program.py": PROGRAM})
    done = python(*command, "--help", "-m", cwd=tmp_path)
    assert (done.stdout, done.returncode) == ("True anyjit._calling._dispatcher 800 --help -m\n", 3), (
        done.stderr
    )


def test_a_program_gets_anyjit_whatever_it_puts_first_on_its_path(tmp_path):
    program = """
        import sys
        sys.path.insert(0, "site")
        import numba, sitecustomize
        print(type(numba.njit(lambda: 0)).__module__.split(".")[0], sitecustomize.OWNER)
    """
    files = {"site/numba.py": "raise SystemExit('the real one')", "own/sitecustomize.py": "OWNER = 'user'"}
    write(tmp_path, files | {"program.py": program})
    path = os.pathsep.join(filter(None, [str(tmp_path / "own"), os.environ.get("PYTHONPATH")]))
    done = python("-m", "anyjit", "run", "program.py", cwd=tmp_path, PYTHONPATH=path)
    assert (done.stdout, done.stderr) == ("anyjit user\n", "")


def test_numbas_settings_are_read(tmp_path):
    program = """
        import anyjit
        numba = anyjit.as_numba()
        print(numba.get_num_threads(), numba.config.NUMBA_NUM_THREADS, type(numba.njit(lambda: 0)).__name__)
        numba.config.DISABLE_JIT = False
        print(numba.njit(lambda: 7)())
        try:
            import numba.no_such_module
        except ModuleNotFoundError:
            numba.set_num_threads(4)
    """
    settings = {"NUMBA_NUM_THREADS": 3, "NUMBA_DISABLE_JIT": 1, "NUMBA_CACHE_DIR": tmp_path}
    done = python("-c", program, ANYJIT_CACHE_DIR="", ANYJIT_NUM_THREADS="", **settings)
    assert done.stdout == "3 3 function\n7\n"
    assert "must be between 1 and 3" in done.stderr
    assert list((tmp_path / "anyjit").iterdir())


def test_it_is_too_late_once_numba_is_imported(tmp_path):
    write(tmp_path, {"numba.py": ""})
    done = python("-c", "import numba, anyjit; anyjit.as_numba()", cwd=tmp_path)
    assert "Numba is already imported" in done.stderr


def test_pytest_runs_under_it_with_rewritten_asserts(tmp_path):
    test = """
        import numba, pytest

        def test_it():
            @numba.njit
            def positive(x):
                assert x > 0, "not positive"

            with pytest.raises(AssertionError, match="not positive"):
                positive(0)
    """
    write(tmp_path, {"test_it.py": test})
    done = python("-m", "anyjit", "run", "-m", "pytest", cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1)
    assert done.returncode == 0, done.stdout


def test_generated_functions_compile(tmp_path):
    program = """
        import ast, numba

        def made(source):
            names = {}
            exec(source, names)
            return numba.njit(names["f"])

        tree = ast.parse("\\n\\ndef f(x):\\n    return x - 1")
        tree.body[0].body[0].value.op = ast.Mult()
        functions = [made(f"def f(x):\\n    return x + {n}") for n in (1, 2)]
        functions += [made("f = lambda x: -x"), made(compile(tree, "<tree>", "exec"))]
        print(*[f(10) for f in functions])
    """
    write(tmp_path, {"program.py": program})
    done = python("-m", "anyjit", "run", "program.py", cwd=tmp_path)
    assert done.stdout == "11 12 -10 10\n", done.stderr
