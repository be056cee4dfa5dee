"""The cache on disk. Each run is a new process, which says what it computed and whether it loaded LLVM."""

import os
import subprocess
import sys

import numpy as np
import pytest
from anyjit import njit
from processes import python, write
from systems import IS_WINDOWS, let_everyone_write

FILES = {
    "helpers.py": """
        def bump(x):
            return x + 1
    """,
    "main.py": """
        import math, sys
        import numpy as np
        import helpers
        from anyjit import njit
        from anyjit.overlays import host

        FACTOR = 2
        TABLE = np.array([10.0])

        @njit
        def work(a):
            return helpers.bump(a.sum()) * FACTOR + TABLE[0] + math.cos(0.0 * a[0])

        print(work(np.ones(3)), "llvmlite" in sys.modules)
    """,
}


@pytest.fixture
def project(tmp_path):
    class Project:
        cache = tmp_path / "cache"

        def run(self, **environment):
            done = python("main.py", cwd=tmp_path, ANYJIT_CACHE_DIR=self.cache, **environment)
            assert done.returncode == 0, done.stderr
            value, compiled = done.stdout.split()
            return float(value), "miss" if compiled == "True" else "hit"

        def edit(self, name, old, new):
            (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))

        def file(self):
            (only,) = self.cache.iterdir()
            return only

    write(tmp_path, FILES)
    made = Project()
    assert made.run() == (19, "miss")
    return made


def test_a_hit_loads_no_llvm_and_survives_unrelated_edits(project):
    assert project.run() == (19, "hit")
    project.edit("main.py", "FACTOR = 2", "# A new line.\nFACTOR = 2")
    project.edit("main.py", "10.0", "20.0")
    assert project.run() == (29, "hit")


OVERRIDE = "host.device_override({})(lambda *x: {})\nFACTOR ="


@pytest.mark.parametrize(
    ("file", "old", "new", "value"),
    [
        ("helpers.py", "x + 1", "x + 2", 21),
        ("main.py", "FACTOR = 2", "FACTOR = 3", 23),
        ("main.py", "FACTOR =", OVERRIDE.format("math.cos", 5.0), 23),
        ("main.py", "FACTOR =", OVERRIDE.format("np.cos", 6.0), 24),
        ("main.py", "@njit", "@njit(fastmath=True)", 19),
    ],
    ids=["callee", "constant", "override", "override of what the library calls", "option"],
)
def test_edits_miss(project, file, old, new, value):
    project.edit(file, old, new)
    assert [project.run(), project.run()] == [(value, "miss"), (value, "hit")]


def test_code_that_calls_numpys_generators_or_python_is_cached(project):
    draw = "np.random.default_rng(1).gamma(2.0) * (time.time() > 0)"
    project.edit("main.py", "math.cos(0.0 * a[0])", draw)
    project.edit("main.py", "import math", "import time")
    expected = 18 + np.random.default_rng(1).gamma(2.0)
    assert [project.run(), project.run()] == [(expected, "miss"), (expected, "hit")]


def test_editing_an_override_misses(project):
    project.edit("main.py", "FACTOR =", OVERRIDE.format("math.cos", 5.0))
    project.run()
    project.edit("main.py", "5.0", "7.0")
    assert project.run() == (25, "miss")


def test_damage_only_costs_time(tmp_path, monkeypatch):
    monkeypatch.setenv("ANYJIT_CACHE_DIR", str(tmp_path / "cache"))

    def compute():
        return njit(lambda a: a.sum() * 2)(np.ones(3))

    compute()
    (file,) = (tmp_path / "cache").iterdir()
    whole = file.read_bytes()
    flipped = [
        whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in (0, 9, 20, 60, len(whole) // 2)
    ]
    for damaged in [b"", whole[:10], whole[:-1], *flipped]:
        file.write_bytes(damaged)
        assert compute() == 6
        assert file.read_bytes() == whole


def test_a_cache_that_cannot_be_written_only_costs_time(project):
    project.file().chmod(0o400)
    project.cache.chmod(0o500)
    assert project.run() == (19, "hit")
    project.edit("main.py", "FACTOR = 2", "FACTOR = 3")
    assert project.run() == (23, "miss")
    # Permissions do not stop root, but nobody can make a folder inside a file.
    project.cache = project.file() / "inside"
    assert project.run() == (23, "miss")


def test_the_folder_is_private_and_is_ignored_if_others_can_write_to_it(project):
    if not IS_WINDOWS:
        assert [path.stat().st_mode & 0o777 for path in (project.cache, project.file())] == [0o700, 0o600]
    assert project.run() == (19, "hit")
    let_everyone_write(project.cache)
    assert project.run() == (19, "miss")


def test_an_entry_that_others_can_write_to_is_replaced(project):
    let_everyone_write(project.file())
    assert [project.run(), project.run()] == [(19, "miss"), (19, "hit")]


def test_the_size_is_bounded_and_only_the_caches_own_files_go(project):
    old = project.file()
    unfinished = old.with_name(f"{old.name}.77-0.part")
    names = ["notes.txt", "app.anyjit", "results.anyjit.npy", f"{'0' * 32}.anyjit", f"{old.name}.saved"]
    foreign = {project.cache / name for name in names}
    for file in (old, unfinished, *foreign):
        file.write_bytes(bytes(2 << 20))
        os.utime(file, (0, 0))
    project.edit("main.py", "@njit", "@njit(fastmath=True)")
    project.run(ANYJIT_CACHE_MB=1)
    assert not old.exists() and not unfinished.exists()
    assert "1 files" in python("-m", "anyjit", "cache", ANYJIT_CACHE_DIR=project.cache).stdout
    assert "0 files" in python("-m", "anyjit", "cache", "clear", ANYJIT_CACHE_DIR=project.cache).stdout
    assert set(project.cache.iterdir()) == foreign


def test_cache_false_opts_out(project):
    project.edit("main.py", "@njit", "@njit(cache=False)")
    assert [project.run(), project.run()] == [(19, "miss")] * 2


def test_many_processes_fill_one_cache(project, tmp_path):
    project.file().unlink()
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"ANYJIT_CACHE_DIR": str(project.cache)},
        "stdout": subprocess.PIPE,
    }
    children = [subprocess.Popen([sys.executable, "main.py"], **options) for _ in range(8)]
    assert [child.communicate()[0].split()[0] for child in children] == [b"19.0"] * 8
    assert project.run() == (19, "hit") and project.file().suffix == ".anyjit"


def test_source_is_taken_when_a_function_is_decorated(project, tmp_path):
    project.edit("main.py", "print(work", "open('main.py', 'w').close()\nprint(work")
    assert project.run() == (19, "hit")
    write(tmp_path, FILES)
    project.edit(
        "main.py", "print(work", "open('helpers.py', 'w').write('def bump(x):\\n    return 0')\nprint(work"
    )
    assert project.run()[0] == 19
