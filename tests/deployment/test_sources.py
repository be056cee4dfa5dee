"""Source files as people save them, and the other places where a function's text can be."""

import importlib
import itertools
import os
import sys
import traceback
import zipfile

import pytest
from anyjit import TypingError, njit
from processes import printed_by, python

MODULE = '''\
from anyjit import njit

def helper(x):
    """Doubles, café."""
    return x \\
        * 2

@njit
def work(x):
    text = """é
b"""
    if x < 0:
        raise ValueError(text)
    return helper(x) + len(text)

first, second = njit(lambda x: ("é", x + 1)), njit(lambda x: ("ü", x + 2))

@njit
def refused(x):
    return "é", x.nothing
'''

SAVED = {
    "plain": MODULE.encode(),
    "CRLF": MODULE.replace("\n", "\r\n").encode(),
    "CR": MODULE.replace("\n", "\r").encode(),
    "BOM": MODULE.encode("utf-8-sig"),
    "BOM and CRLF": MODULE.replace("\n", "\r\n").encode("utf-8-sig"),
    "coding line": f"# -*- coding: latin-1 -*-\n{MODULE}".encode("latin-1"),
    "tabs": MODULE.replace("    ", "\t").encode(),
    "no last newline": MODULE.rstrip().encode(),
    "page breaks": MODULE.replace("\n\n", "\n\f\n# \u2028 \x1c \x85\n").encode(),
    # Python reads the micro sign as the Greek letter, and the ligature as two letters.
    "non-ASCII names": MODULE.replace("(x", "(\u00b5")
    .replace(" x", " \u03bc")
    .replace("helper", "\ufb01n_größe")
    .replace("text", "文字")
    .encode(),
}
_numbers = itertools.count()


def import_saved(content, folder, is_zipped, monkeypatch):
    name = f"saved_{next(_numbers)}"
    if is_zipped:
        folder = folder / "all.zip"
        with zipfile.ZipFile(folder, "w") as archive:
            archive.writestr(f"{name}.py", content)
    else:
        (folder / f"{name}.py").write_bytes(content)
    monkeypatch.syspath_prepend(folder)
    return importlib.import_module(name)


@pytest.mark.parametrize("is_zipped", [False, True], ids=["file", "zip"])
@pytest.mark.parametrize("way", SAVED)
def test_a_module_however_it_is_saved(way, is_zipped, tmp_path, monkeypatch):
    module = import_saved(SAVED[way], tmp_path, is_zipped, monkeypatch)
    for compiled in (module.work, module.first, module.second):
        assert compiled(5) == compiled.py_func(5)
    reports = []
    for function in (module.work, module.work.py_func):
        with pytest.raises(ValueError) as raised:
            function(-1)
        reports.append((str(raised.value), list(traceback.walk_tb(raised.tb))[-1][1]))
    assert reports[0] == reports[1]
    line = module.refused.py_func.__code__.co_firstlineno + 2
    with pytest.raises(TypingError, match=rf"\.py:{line}:(.|\n)*\.nothing"):
        module.refused(1)


def test_lambdas_that_share_a_line():
    # fmt: off
    functions = [lambda: 1, lambda: 2, lambda x=1: x + 2, lambda x=lambda: 9: -x(), (lambda: lambda: 5)()]
    functions += [lambda: None, lambda: (), lambda *a: a, lambda: (
        7), lambda: (lambda: 8)() + 1, lambda f=lambda: 3: f() * 2, lambda: "a" if 0 else 6, lambda: 0 or 4]
    # fmt: on
    assert [njit(function)() for function in functions] == [function() for function in functions]


class Shapes:
    @staticmethod
    @njit
    def area(x):
        return x * x

    class Inner:
        @staticmethod
        @njit
        def area(x):
            __hidden = x + 1
            return __hidden * _Inner__SCALE + __SCALE


_Inner__SCALE, __SCALE = 10, 1000

if sys.maxsize:

    def twice_defined(x):
        return x + 1
else:

    def twice_defined(x):
        return x + 2


def test_methods_and_functions_that_share_a_name():
    for compiled in (Shapes.area, Shapes().Inner.area, njit(twice_defined)):
        assert compiled(3) == compiled.py_func(3)


def test_python_dash_c():
    program = "import anyjit\n# \f \u2028\ndef f(x):\n    return x + 1\nprint(anyjit.njit(f)(1))"
    for command in (["-c", program], ["-B", "-c", program, "-c", "more"], [f"-Bc{program}"]):
        done = python(*command)
        assert done.stdout == "2\n", done.stderr


def test_functions_with_no_source_compile(tmp_path, monkeypatch):
    module = import_saved(b"def f(x):\n    return x", tmp_path, False, monkeypatch)
    os.remove(module.__file__)
    made = {}
    exec("def f(x):\n    return x", made)
    for function in (module.f, made["f"]):
        for compiled in (njit(function), njit(lambda x, f=function: f(x))):
            assert compiled(1) == 1


def test_bytecode_that_cannot_be_read_back_is_refused():
    made = {}
    exec("def f(x):\n    try:\n        return 1 // x\n    except ZeroDivisionError:\n        return 0", made)
    with pytest.raises(TypingError, match="no source"):
        njit(made["f"])(1)


@pytest.mark.parametrize("keeps_time", [False, True], ids=["edited", "replaced by an older file"])
@pytest.mark.parametrize(
    "edit", [b"def f(x):\n    return x + 2", b"\n\ndef f(x):\n    return 0", b"def (", b"\xff"]
)
def test_a_file_edited_after_import_is_never_misread(edit, keeps_time, tmp_path, monkeypatch):
    module = import_saved(b"def f(x):\n    return x + 1", tmp_path, False, monkeypatch)
    with open(module.__file__, "wb") as file:
        file.write(edit)
    if keeps_time:
        os.utime(module.__file__, (1e9, 1e9))
    assert njit(module.f)(1) == 2


@pytest.mark.parametrize(
    "edit", [b"def f(x):\n    return x + 2", b"\n" * 99 + b"def f(x):\n    return 0", None]
)
def test_a_replaced_archive_is_never_misread(edit, tmp_path, monkeypatch):
    module = import_saved(b"def f(x):\n    return x + 1", tmp_path, True, monkeypatch)
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        if edit:
            archive.writestr(f"{module.__name__}.py", edit)
    assert njit(module.f)(1) == 2


def test_a_file_edited_before_anyjit_is_imported():
    script = """
        import sys, time
        def save(value):
            with open("helpers.py", "w") as file:
                file.write(f"def f():\\n    return {value}")
        save(1)
        import helpers
        save(2)
        time.sleep(0.05)
        import anyjit
        print(anyjit.njit(helpers.f)())
    """
    assert printed_by(script) == "1"


def test_a_reloaded_module_and_its_older_functions(tmp_path, monkeypatch):
    text = b"from anyjit import njit\n@njit\ndef f(x):\n    return x + 1"
    module = import_saved(text, tmp_path, False, monkeypatch)
    old = module.f
    with open(module.__file__, "wb") as file:
        file.write(text + b"00")
    assert (importlib.reload(module).f(1), old(1)) == (101, 2)


def test_lambdas_on_one_line_are_told_apart_without_columns():
    script = """
        import numpy as np
        from anyjit import njit, stencil
        row = [lambda x, y: x - y, lambda y, x: x - y, lambda x, y: 0.0, lambda x, y: -0.0]
        nested = [lambda k: lambda x, y: x + k, lambda k: lambda x, y: x * k]
        print(*(njit(f)(x=5, y=2) == f(x=5, y=2) and njit(f)(5, 2) for f in row + [g(4) for g in nested]))
        left, right = stencil(lambda a: a[-1]), stencil(lambda a: a[2])
        print(left.neighborhood, right(np.arange(4)))
    """
    assert printed_by(script, PYTHONNODEBUGRANGES=1) == "3 -3 0.0 -0.0 9 20\n((-1, -1),) [2 3 0 0]"
