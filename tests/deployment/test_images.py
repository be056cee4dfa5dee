"""Building images, and running from them with no llvmlite."""

import importlib
import os
import shutil
import sys
from pathlib import Path

import anyjit
import pytest
from anyjit.backends import _opencl
from hardware import device_taking
from processes import python, write
from systems import IS_WINDOWS

KERNELS = """
    from anyjit import njit, prange
    from anyjit.overlays import device_function, extern

    _work_dimensions = extern("_Z12get_work_dimv", "uint32()")
    OFFSET = 1

    # MEND
    def dimensions():
        return _work_dimensions()

    @njit("void(float64[:], float64[:], float64, boolean)", parallel=True)
    def update(out, a, x, on_device):
        for i in prange(out.size):
            out[i] = a[i] * x + (dimensions() if on_device else OFFSET)
"""

USE = """
    import sys
    import numpy as np
    import anyjit, kernels

    anyjit.load_image("kernels.image")
    a = np.arange(3.0)
    with anyjit.device_context(sys.argv[1], strict=True) as context:
        kernels.update(a, np.ones(3), 2, context.device.backend != "host")
        kernels.update(a, a, np.float64(2), False)
    print(a, context.kernel_launches)
"""


@pytest.fixture(scope="module")
def without_llvmlite(tmp_path_factory):
    """Settings for a Python that finds what is installed here, but for llvmlite."""
    prefix = tmp_path_factory.mktemp("bare")
    packages = prefix / "lib" / "python" / "site-packages"
    packages.mkdir(parents=True)
    for name in ["anyjit", "numpy"] + ["platformdirs"] * (sys.platform != "linux"):
        folder = Path(importlib.import_module(name).__file__).parent
        for source in folder.parent.glob(f"{folder.name}*"):
            if IS_WINDOWS:
                # There a link needs a privilege.
                shutil.copytree(source, packages / source.name, ignore=shutil.ignore_patterns("tests"))
            else:
                (packages / source.name).symlink_to(source)
    libraries = os.pathsep.join(_opencl.libraries())
    settings = {
        "PYTHONPATH": packages,
        "ANYJIT_OPENCL_LIBRARIES": libraries,
        "ANYJIT_CACHE_DIR": prefix / "cache",
    }
    assert "No module named 'llvmlite'" in python("-S", "-c", "import anyjit, llvmlite", **settings).stderr
    return settings


def build(folder, *options):
    return python("-m", "anyjit", "build", "kernels", "-o", "kernels.image", *options, cwd=folder)


@pytest.fixture
def folder(tmp_path):
    write(tmp_path, {"kernels.py": KERNELS.replace("# MEND", "@device_function"), "use.py": USE})
    return tmp_path


def test_a_module_that_leaks_is_refused_with_the_path(tmp_path):
    write(tmp_path, {"kernels.py": KERNELS})
    done = build(tmp_path)
    assert done.returncode == 1 and not (tmp_path / "kernels.image").exists()
    assert "kernels.update -> kernels.dimensions -> _Z12get_work_dimv" in done.stderr


@pytest.mark.parametrize(
    ("language", "printed"),
    [("host", "[7. 7. 7.] 0"), ("spirv", "[11. 11. 11.] 2"), ("opencl-c", "[11. 11. 11.] 2")],
)
def test_mended_it_runs_everywhere_without_llvmlite(folder, without_llvmlite, language, printed):
    selector = device_taking(language).selector
    done = build(folder, "--target", "opencl")
    assert done.returncode == 0 and "[3/3] kernels.update" in done.stderr
    done = python("-S", "use.py", selector, cwd=folder, **without_llvmlite)
    assert done.stdout.strip() == printed, done.stderr


def test_an_image_for_the_host_has_nothing_for_a_device(folder, without_llvmlite, with_opencl):
    build(folder)
    assert (
        "no loaded image has kernels.update"
        in python("-S", "use.py", "opencl", cwd=folder, **without_llvmlite).stderr
    )


def test_an_entry_that_no_longer_fits_is_never_run(folder, without_llvmlite):
    build(folder)
    (folder / "kernels.py").write_text(
        (folder / "kernels.py").read_text().replace("OFFSET = 1", "OFFSET = 2")
    )
    done = python("use.py", "host", cwd=folder)
    assert done.stdout == "[10. 10. 10.] 0\n" and "ImageWarning" in done.stderr
    done = python("-S", "use.py", "host", cwd=folder, **without_llvmlite)
    assert "ImageError: the image's entry for kernels.update does not fit the source" in done.stderr


def test_an_image_of_format_1_from_another_release_opens_and_is_compiled_anew(folder):
    (folder / "kernels.image").write_bytes(
        (Path(__file__).parents[1] / "data" / "format-1.image").read_bytes()
    )
    assert anyjit._core.Image(bytes(32), folder / "kernels.image").functions()[0] == "kernels.update"
    done = python("use.py", "host", cwd=folder)
    assert done.stdout == "[7. 7. 7.] 0\n" and "does not fit this release" in done.stderr


def test_a_damaged_image_is_an_error(folder):
    build(folder, "--cpu", anyjit._core.cpu_names()[0][0])
    path = folder / "kernels.image"
    whole = path.read_bytes()
    for damaged in (b"", b"text", whole[:20], whole[:-1], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]):
        path.write_bytes(damaged)
        with pytest.raises(anyjit.ImageError, match="cannot be loaded"):
            anyjit.load_image(path)
    with pytest.raises(anyjit.ImageError, match=r"\(os error 2\)"):
        anyjit.load_image(folder / "absent")


def test_bad_options_are_explained(folder):
    assert "the targets are" in build(folder, "--target", "fpga").stderr
    assert "the choices are" in build(folder, "--cpu", "z80").stderr
