"""`anyjit.backends`: loading back ends, and keeping their tables, their targets and their code apart."""

import ast
import dataclasses
import os
import sys
import tomllib
from pathlib import Path

import anyjit
import pytest
from anyjit import backends, overlays
from anyjit._devices._registry import BUILT_IN
from anyjit.backends import Backend, Target
from packages import install_backends
from processes import python, write

BROKEN = {
    "absent": ("import its_runtime", "No module named 'its_runtime'"),
    "exits": ("raise SystemExit(3)", "SystemExit: 3"),
    "future": ("backend = backend_of(list, interface=2, novelty=1)", "version 2 of .* has version 1"),
    "impostor": ("backend = 'text'", "impostor:backend is not an anyjit.backends.Backend"),
    "misnamed": ("backend = backend_of(list, name='other')", "must have its own name, which is other"),
    "thief": (
        "backend = backend_of(list, targets=[Target('spirv', 'spirv')])",
        "opencl already has a target",
    ),
    "raises": ("backend = backend_of(lambda: 1 / 0)", "ZeroDivisionError"),
    "wrong": ("backend = backend_of(lambda: [object()])", "is not a Driver"),
    "dies": ("import os\nbackend = backend_of(lambda: os._exit(7))", "ended the process .* status 7"),
}

# Two back ends over the same devices, in the same language, which differ in their tables.
ADDING = """
    import numpy as np
    from anyjit.backends import installed

    backend = backend_of(lambda: installed()["opencl"].find_drivers()[:1], targets=[
        Target(__name__, "spirv"), Target(__name__ + "-c", "opencl-c", has_float64=False)
    ])

    @backend.table.device_override(np.negative, consistent=False)
    def negative(x):
        return x + AMOUNT
"""


@pytest.mark.usefixtures("with_opencl")
def test_a_broken_back_end_costs_one_warning_and_leaves_the_others_working(run_program, tmp_path):
    sources = {name: source for name, (source, _) in BROKEN.items()}
    sources["idle"] = "def find():\n    raise DeviceError('Plug it in.')\nbackend = backend_of(find)"
    site = install_backends(tmp_path / "site", **sources)
    write(site, {"damaged-1.dist-info/entry_points.txt": "[anyjit.backends]\nno equals sign\n"})
    program = f"""
        import re, warnings

        with warnings.catch_warnings(record=True, action="always") as caught:
            with device_context("host"):
                assert njit(lambda x: x + 1)(1) == 2 and not caught
            for _ in range(2):
                assert anyjit.devices()[1].backend == "opencl"
                assert (to_device(np.ones(2), "opencl") + 1).to_host().tolist() == [2, 2]
                for name, (_, why) in {BROKEN | {"idle": ("", "Plug it in")}}.items():
                    with pytest.raises(anyjit.DeviceNotFoundError, match=why):
                        to_device(np.ones(2), name)
        assert {{(each.category, each.filename) for each in caught}} == {{(anyjit.BackendWarning, __file__)}}
        print(*sorted(re.match("the back end (.*?) cannot be used", str(each.message))[1] for each in caught))
    """
    assert run_program(program, site).split() == sorted(BROKEN)
    done = python("-m", "anyjit", "devices", PYTHONPATH=os.pathsep.join([str(site), *sys.path]))
    assert done.returncode == 0 and "opencl:" in done.stdout
    assert len(done.stderr.splitlines()) == len(sources)
    assert (
        "future cannot be used: ImportError: it is for version 2" in done.stderr
        and "Plug it in" in done.stderr
    )


@pytest.mark.usefixtures("with_opencl")
def test_a_selector_starts_only_the_back_ends_that_it_needs(run_program, tmp_path):
    site = install_backends(tmp_path / "site", noisy="backend = backend_of(lambda: print('started') or [])")
    program = """
        for selector in ("host", "opencl,noisy", "noisy,host", "gpu,host"):
            print(selector)
            with device_context(selector):
                pass
    """
    assert run_program(program, site).split() == ["host", "opencl,noisy", "noisy,host", "started", "gpu,host"]


@pytest.mark.usefixtures("with_opencl")
def test_back_ends_that_share_a_language_share_no_code_in_the_cache_or_an_image(run_program, tmp_path):
    site = install_backends(tmp_path / "site", one=ADDING + "    AMOUNT = 1", two=ADDING + "    AMOUNT = 2")
    module = """
        import anyjit, numpy as np

        @anyjit.njit("int64[::1](int64[::1])")
        def negate(a):
            return np.negative(a)
    """
    write(site, {"work.py": module})
    calls = """
        import sys, work

        def outcome(selector):
            with device_context(selector, strict=True):
                try:
                    return work.negate(np.array([10])).item()
                except anyjit.ImageError:
                    return "absent"

        print(*map(outcome, ["one", "two", "opencl"]))
    """
    building = """
        from anyjit._command import main
        import contextlib, io
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            assert main(["build", "work", "-o", "work.image", "--target", "two", "opencl"]) == 0
    """
    without_llvm = """
        import sys
        sys.modules["llvmlite"] = None
    """
    from_image = """
        anyjit.load_image("work.image")
    """
    on_a_gpu = """
        from hardware import device_named
        print(outcome(device_named("spirv-as-gpu")))
    """
    assert run_program(calls + building, site) == "11 12 -10"
    assert run_program(without_llvm + calls, site) == "11 12 -10"
    printed = run_program(
        without_llvm + from_image + calls + on_a_gpu, site, ANYJIT_CACHE_DIR=tmp_path / "empty"
    )
    assert printed.split() == ["absent", "12", "-10", "-10"]


@pytest.mark.usefixtures("with_opencl")
def test_a_targets_traits_and_an_overlays_ancestors_are_heeded(run_program, tmp_path):
    program = """
        import one
        from anyjit.overlays import MethodTable

        overlay = MethodTable("mine", one.backend.table)
        overlay.device_override(np.negative, consistent=False)(lambda x: 7 * x)
        negate = njit(lambda a: np.negative(a))
        for selector in ("one", "opencl"):
            with device_context(selector, strict=True, overlay=overlay):
                print(negate(np.array([10])).item())
        assert "__kernel" in negate.inspect(np.ones(2, np.float32), target="one-c")
        assert negate.inspect(np.ones(2), target="opencl-c") != "" == njit(lambda a: a / 3).inspect(
            np.ones(2), target="one-c"
        )
        for name in ("one:sm_90", "cuda", "cuda:gfx90a", "spirv:", None):
            with pytest.raises(ValueError, match="the targets are such as .*amdgpu:gfx90a.*one-c"):
                negate.inspect(np.ones(2), target=name)
    """
    site = install_backends(tmp_path / "site", one=ADDING + "    AMOUNT = 1")
    assert run_program(program, site).split() == ["70", "-10"]


def test_mistakes_in_a_back_ends_data_are_named():
    good = Backend(
        interface=1, name="mine", table=overlays.opencl, targets=[Target("a", "spirv")], find_drivers=list
    )
    for changes, message in [
        ({"name": "gpu"}, "cannot be the name"),
        ({"name": "Mine:1"}, "cannot be the name"),
        ({"table": overlays.gpu}, "must descend from overlays.opencl"),
        ({"table": None}, "is a MethodTable"),
        ({"targets": []}, "at least one Target"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            dataclasses.replace(good, **changes)
    with pytest.raises(ValueError, match="one of spirv, opencl-c, ptx, amdgpu"):
        Target("mine", "metal")
    sizes = dict.fromkeys(
        ["compute_units", "largest_group", "local_memory", "largest_allocation", "total_memory"], 1
    )
    about = backends.Description(
        name="a", type="gpu", language="spirv", largest_group_sizes=(1, 1, 1), **sizes
    )
    for field, value in {
        "type": "tpu",
        "compute_units": 0,
        "largest_group_sizes": (1,),
        "uuid": "GPU-1",
    }.items():
        with pytest.raises(ValueError, match=field):
            dataclasses.replace(about, **{field: value})


def test_the_built_in_back_ends_use_only_the_public_interface():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["anyjit.backends"] == BUILT_IN
    assert list(backends.installed())[:4] == list(BUILT_IN)
    public = {"anyjit": anyjit.__all__, "anyjit.backends": backends.__all__}
    for name in BUILT_IN:
        for node in ast.walk(ast.parse(Path(backends.__file__).with_name(f"_{name}.py").read_text())):
            if isinstance(node, ast.ImportFrom):
                assert {alias.name for alias in node.names} <= set(public[node.module])
            elif isinstance(node, ast.Import):
                assert {alias.name for alias in node.names} <= sys.stdlib_module_names
            elif isinstance(node, ast.Attribute):
                assert not node.attr.startswith("_")


def test_an_image_for_an_old_card_serves_a_new_one(run_program, interpreter_environment, tmp_path):
    write(tmp_path, {"work.py": "import anyjit\ntotal = anyjit.njit('int64(int64[::1])')(lambda a: a.sum())"})
    done = python("-m", "anyjit", "build", "work", "-o", "work.image", "--target", "cuda:sm_60", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    program = """
        import sys, work

        sys.modules["llvmlite"] = None
        anyjit.load_image("work.image")
        with device_context("cuda", strict=True) as context:
            print(context.device.target, work.total(np.arange(1000)))
    """
    assert (
        run_program(program, LD_LIBRARY_PATH=interpreter_environment["LD_LIBRARY_PATH"])
        == "cuda:sm_90 499500"
    )
