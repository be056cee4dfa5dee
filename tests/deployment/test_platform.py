"""Each thing that depends on the system or the processor, once. Run this first on a new platform."""

import ctypes
import math
import re
import sys
import threading
import time
from pathlib import Path

import anyjit
import numpy as np
import pytest
from anyjit import _core, cfunc, njit, prange, types
from anyjit._compiler import _llvm
from oracle import assert_same, check
from processes import printed_by, python, write
from systems import LIBC

SIZED = "i1 i2 i4 i8 u1 u2 u4 u8".split()


@pytest.mark.parametrize("dtype", SIZED)
def test_each_sized_integer_comes_back_as_numpys(dtype):
    check(lambda a: (a - a[::-1], a[1], a.sum()), np.array([0, np.iinfo(dtype).max, 3], dtype))


@pytest.mark.parametrize("kind", [np.intc, np.long, np.longlong, np.uintc, np.ulong, np.ulonglong])
def test_each_of_cs_integers_has_its_own_size(kind):
    a = np.array([np.iinfo(kind).max, 1], kind)
    found = njit(lambda a: a + a[1])(a)
    assert (found.dtype, found.tolist()) == (a.dtype, (a + a[1]).tolist())


def test_long_is_the_systems():
    assert types.long_.dtype.itemsize == types.ulong.dtype.itemsize == ctypes.sizeof(ctypes.c_long)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: np.random.randint(0, 1000, 9),
        lambda: np.random.randint(0, 2**40, 9, np.int64),
        lambda: np.random.permutation(9),
        lambda: np.random.choice(3, 9, p=np.array([0.2, 0.3, 0.5])),
        lambda: np.random.poisson(4.0, 9),
        lambda: np.random.multinomial(20, np.array([0.5, 0.5])),
        lambda: np.random.zipf(1.05, 40),
    ],
)
def test_the_legacy_stream_draws_numpys_default_integers(draw):
    def seeded():
        np.random.seed(3)
        return draw()

    check(seeded)


@pytest.mark.parametrize("name", ["PCG64", "PCG64DXSM", "MT19937", "SFC64", "Philox"])
def test_each_bit_generator_is_laid_out_as_numpys_routines_expect(name):
    def draw():
        generator = np.random.Generator(bits(5))
        return generator.integers(0, 2**40, 9), generator

    bits = getattr(np.random, name)
    (drawn, generator), (expected, plain) = njit(draw)(), draw()
    assert (drawn.tolist(), generator.random()) == (expected.tolist(), plain.random())


def test_the_system_gives_entropy():
    draw = njit(lambda: np.random.default_rng().integers(0, 2**62))
    assert draw() != draw()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rare_arguments_reach_the_maths_library(dtype):
    check(lambda x: (np.sin(x), np.cos(x), np.tan(x), np.fmod(x, dtype(0.7))), dtype(1e22), ulps=4)


def test_the_functions_that_only_the_maths_library_has():
    check(lambda x: (math.erfc(x), math.gamma(x), math.lgamma(x)), 4.5, ulps=16)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_folding_a_constant_gives_the_bits_that_running_does(kind):
    def results(values):
        return [(np.log(kind(x)), np.exp(kind(x)), np.arctan(kind(x))) for x in values]

    values = tuple(float(x) for x in range(2, 14))
    assert njit(lambda: results(values))() == njit(results)(np.array(values))


def test_threads_vectors_and_atomics():
    def spread(a, bins):
        total, counts = 0.0, np.zeros(7, np.int64)
        for i in prange(a.size):
            total += np.sqrt(a[i] * a[i])
            counts[bins[i]] += 1
        return total, counts

    check(spread, np.arange(100_003.0), np.arange(100_003) % 7, parallel=True)


@njit
def deep(n):
    # The frame spans several pages.
    local = np.empty(1500)
    for at in range(1500):
        local[at] = at
    return 0.0 if n == 0 else local[n % 1500] + deep(n - 1)


def test_the_end_of_each_threads_stack_is_found():
    def recurse():
        outcomes.append(deep(3))
        with pytest.raises(RecursionError):
            deep(10**9)
        outcomes.append("stopped")

    outcomes = []
    recurse()
    thread = threading.Thread(target=recurse)
    thread.start()
    thread.join()
    assert outcomes == [6, "stopped"] * 2


# More of each kind than any convention has registers for.
CODES = ["f8", "i8", "f4", "i4"] * 5 + ["i1", "u1", "i2", "f4", "i1", "i8"]
VALUES = tuple((at + 1) * (0.5 if "f" in code else 1 if "u" in code else -1) for at, code in enumerate(CODES))


@pytest.fixture
def c_convention(request):
    if request.config.getoption("--as-macos"):
        pytest.skip("compiled code packs the stack as on a Mac, and this system's C does not")


def test_c_passes_a_cfunc_arguments_on_the_stack(tmp_path, monkeypatch):
    names = ", ".join(f"a{at}" for at in range(len(CODES)))
    weighted = " + ".join(f"float(a{at}) * {3**at}" for at in range(len(CODES)))
    write(tmp_path, {"many_parameters.py": f"def weigh({names}): return {weighted}"})
    monkeypatch.syspath_prepend(tmp_path)
    from many_parameters import weigh

    assert cfunc(f"f8({', '.join(CODES)})")(weigh).ctypes(*VALUES) == weigh(*VALUES)


def test_compiled_code_passes_c_arguments_on_the_stack(c_convention):
    received = []
    prototype = ctypes.CFUNCTYPE(None, *map(np.ctypeslib.as_ctypes_type, CODES))
    receive = prototype(lambda *args: received.extend(args))
    njit(lambda values: receive(*values))(VALUES)
    assert tuple(received) == VALUES


def test_compiled_code_passes_c_arguments_in_registers():
    ldexp = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double, ctypes.c_int)(("ldexp", LIBC))
    check(lambda x, n: ldexp(x, n), 1.5, -3)


def test_the_code_is_for_the_convention_under_test(request):
    is_for_mac = sys.platform == "darwin" or request.config.getoption("--as-macos")
    text = njit(lambda x: x + 1).inspect(1, stage="llvm")
    assert ("apple" in text, "windows" in text) == (is_for_mac, sys.platform == "win32")


MATRIX = np.random.default_rng(0).random((37, 37)) + 37 * np.eye(37)
ROUTINES = {
    "multiply": lambda m: (m @ m[:, :11], m.astype(np.float32) @ m.astype(np.float32) > 99),
    "contract": lambda m: np.einsum("ijk,jl->kil", m[:36].reshape(6, 6, 37)[:, :, ::2], m[:6, :3]),
    "sort": lambda m: np.sort(m.ravel()),
    "select": lambda m: np.median(m),
    "argsort": lambda m: np.argsort(m.ravel()),
    "search": lambda m: np.searchsorted(np.arange(0, 40, 0.1), m.ravel()),
    "transform": lambda m: np.fft.fft(m[0]),
    "draw_doubles": lambda m: (np.random.seed(1), np.random.random(999)),
    "draw_bounded": lambda m: (np.random.seed(1), np.random.randint(0, 9, 999)),
    "invert": lambda m: np.linalg.inv(m),
    "solve": lambda m: np.linalg.solve(m, m[0]),
    "determinant": lambda m: np.linalg.det(m / 37),
    "log_determinant": lambda m: np.linalg.slogdet(m)[1],
    "cholesky": lambda m: np.linalg.cholesky(m + m.T),
    "diagonalise": lambda m: np.linalg.eigvalsh(m + m.T),
    "decompose": lambda m: np.linalg.svdvals(m),
    "format_float": lambda m: float(f"{m[0, 1]:.3e}"),
    "parse_float": lambda m: float("1.5e" + str(len(m))),
    "hold_text": lambda m: appended(len(m)),
    "extend_text": lambda m: appended(len(m)),
}


def appended(count):
    text = ""
    for at in range(count):
        text += str(at)
    return text


@pytest.mark.parametrize("name", ROUTINES)
def test_each_routine_of_the_runtime(name):
    compiled = njit(ROUTINES[name])
    assert f"anyjit_{name}" in compiled.inspect(MATRIX, stage="llvm")
    assert_same(compiled(MATRIX), compiled.py_func(MATRIX), ulps=512, scale=40)


def test_those_are_all_the_routines():
    source = Path(__file__).parents[2] / "crates/anyjit-runtime/src/routines/mod.rs"
    if not source.exists():
        pytest.skip("the Rust sources are not here")
    assert set(re.findall(r"::(\w+)", source.read_text().rpartition("among!(")[2])) == set(ROUTINES)


def test_the_helper_forgets_each_spirv_module():
    def compiled(function):
        return njit(function, parallel=True).inspect(np.ones(3), target="spirv", stage="binary")

    first = compiled(lambda a: a + 1)
    compiled(lambda a: np.where(a > 0, a, 0).sum())
    assert compiled(lambda a: a + 1) == first


@pytest.mark.parametrize(
    "triple", ["x86_64-linux-gnu", "arm64-apple-macosx11.0.0", "x86_64-pc-windows-msvc-elf"]
)
def test_the_needs_of_a_users_object_are_read_in_each_systems_format(triple):
    llvm = _llvm._binding()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(codemodel="small")
    text = "declare void @_needed()\ndefine void @own() { call void @_needed()\n ret void }"
    assert _core.undefined_symbols(machine.emit_object(llvm.parse_assembly(text))) == ["_needed"]


def test_the_host_is_described():
    host = anyjit.devices()[0]
    assert 0 < host.available_memory() <= host.total_memory and host.compute_units >= 1


def test_only_a_file_that_changes_after_the_start_is_newer_than_the_process(tmp_path):
    write(tmp_path, {"old": ""})
    time.sleep(0.1)
    script = """
        import os, pathlib
        from anyjit import _core
        old = pathlib.Path(os.environ["OLD"])
        before, times = _core.change_time(old), old.stat()
        old.write_text("edited")
        os.utime(old, ns=(times.st_atime_ns, times.st_mtime_ns))
        print(before < _core.process_start_time() <= _core.change_time(old))
    """
    assert printed_by(script, OLD=tmp_path / "old") == "True"


@pytest.mark.parametrize("cpu", [name for name in _core.cpu_names()[0] if name != "x86-64-v4"])
def test_an_image_for_each_cpu_runs(tmp_path, cpu):
    kernels = """
        from anyjit import njit

        @njit("float64(float64[::1])")
        def total(a):
            return (a * 2).sum()
    """
    use = """
        import sys, anyjit, kernels, numpy
        anyjit.load_image("kernels.image")
        print(kernels.total(numpy.arange(99.0)), "llvmlite.binding" in sys.modules)
    """
    write(tmp_path, {"kernels.py": kernels, "use.py": use})
    built = python("-m", "anyjit", "build", "kernels.py", "-o", "kernels.image", "--cpu", cpu, cwd=tmp_path)
    assert built.returncode == 0, built.stderr
    assert python("use.py", cwd=tmp_path).stdout == "9702.0 False\n"


def test_the_run_command_gives_the_programs_status(tmp_path):
    write(tmp_path, {"program.py": "import sys, numba; print(sys.argv[1]); sys.exit(7)"})
    done = python("-m", "anyjit", "run", "program.py", "two words", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (7, "two words\n")
