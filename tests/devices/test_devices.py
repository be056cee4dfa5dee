"""Contexts, what moves between host and device, and the device runtime."""

import asyncio
import importlib.util
import shutil
import subprocess
import threading

import anyjit
import numpy as np
import pytest
from anyjit import device_context, njit, prange
from hardware import device_taking, require
from oracle import assert_same, check, compare
from processes import printed_by, python
from programs import PROGRAMS
from systems import needs_fork

double = njit(lambda a: a * 2, parallel=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_programs_give_numpys_answers(name, region):
    program = PROGRAMS[name]
    if name == "option pricing":
        require(importlib.util.find_spec("scipy"), "SciPy")
    actual = njit(program.function, parallel=True)(*program.fresh_arguments(0.03))
    assert_same(actual, program.numpy(*program.fresh_arguments(0.03)), ulps=256, scale=1)
    assert (region.kernel_launches > 0) == (region.device.backend != "host") and region.fallbacks == 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_spirv_is_valid(name, tmp_path):
    program, path = PROGRAMS[name], tmp_path / "kernels.spv"
    compiled = njit(program.function, parallel=True)
    path.write_bytes(compiled.inspect(*program.fresh_arguments(0.03), target="spirv", stage="binary"))
    assert b"anyjit_kernel" in path.read_bytes()
    subprocess.run(
        [require(shutil.which("spirv-val"), "spirv-val"), "--target-env", "opencl2.2", path], check=True
    )


def test_every_stage_can_be_inspected():
    a = np.ones(3)
    assert "OpEntryPoint" in double.inspect(a, target="spirv")
    assert "spir_kernel" in double.inspect(a, target="spirv", stage="llvm")
    assert "__kernel" in double.inspect(a, target="opencl-c")
    assert double.inspect(a, stage="binary").startswith(b"\x7fELF")
    with pytest.raises(ValueError, match="the targets are"):
        double.inspect(a, target="fpga")


def test_selectors():
    device = device_taking("spirv")
    for selector in ("cpu", "host", " HOST : cpu : 0 ", "hip, cpu"):
        with device_context(selector) as context:
            assert context.device is anyjit.devices()[0]
    for selector in (device, device.selector, f"cuda,{device.selector},host"):
        with device_context(selector) as context:
            assert context.device is device
    with pytest.raises(ValueError, match="not a device filter"):
        device_context("opencl:tpu")
    with (
        pytest.raises(anyjit.DeviceNotFoundError, match=r"(?s)host:cpu:0.*install"),
        device_context("opencl:99"),
    ):
        pass


def test_without_opencl_the_host_works_and_the_context_explains():
    code = """
        import anyjit
        print(anyjit.njit(lambda x: x + 1)(1), len(anyjit.devices()))
        with anyjit.device_context("opencl"):
            pass
    """
    done = python("-c", code, ANYJIT_OPENCL_LIBRARIES="")
    assert done.stdout == "2 1\n" and "pip install intel-opencl-rt" in done.stderr


def test_the_command_lists_devices():
    assert device_taking("spirv").selector in python("-m", "anyjit", "devices").stdout


def test_contexts_nest_and_belong_to_their_thread_or_task(opencl):
    a = np.ones(3)
    with device_context("host"):
        double(a)
    thread = threading.Thread(target=double, args=(a,))
    thread.start()
    thread.join()
    assert opencl.kernel_launches == 0

    async def task(selector):
        with device_context(selector) as context:
            await asyncio.sleep(0)
            double(a)
        return context.kernel_launches

    async def both():
        return await asyncio.gather(task(opencl.device), task("host"))

    assert asyncio.run(both()) == [1, 0]
    double(a)
    assert opencl.kernel_launches == 1


def test_leaving_a_context_ends_that_one_and_no_other(opencl):
    def batches():
        with device_context(opencl.device) as context:
            yield context

    def launches(*contexts):
        before = [context.kernel_launches for context in contexts]
        double(np.ones(3))
        return [context.kernel_launches - count for context, count in zip(contexts, before)]

    source = batches()
    suspended = next(source)
    with device_context(opencl.device) as later:
        source.close()
        assert launches(opencl, suspended, later) == [0, 0, 1]
    assert launches(opencl, suspended, later) == [1, 0, 0]

    with device_context(opencl.device) as earlier:
        source = batches()
        suspended = next(source)
    assert launches(opencl, earlier, suspended) == [0, 0, 1]
    thread = threading.Thread(target=source.close)
    thread.start()
    thread.join()
    assert launches(opencl, earlier, suspended) == [1, 0, 0]

    shared = device_context(opencl.device)
    with shared as outer:
        with shared as inner:
            assert launches(outer, inner) == [0, 1]
        assert launches(outer, inner) == [1, 0]


@needs_fork
def test_listing_devices_leaves_them_to_forked_workers(opencl):
    script = f"""
        import multiprocessing
        import anyjit, numpy as np

        def work(selector):
            with anyjit.device_context(selector or device) as context:
                total = anyjit.njit(lambda a: a.sum(), parallel=True)(np.ones(7))
            return float(total), context.device is device, context.kernel_launches > 0

        (device,) = [each for each in anyjit.devices() if each.selector == {opencl.device.selector!r}]
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.map(work, [None, device]), work(device.selector))
    """
    assert printed_by(script) == "[(7.0, True, True), (7.0, True, True)] (7.0, True, True)"


def smooth(a, b, steps):
    for _ in range(steps):
        b[1:-1] = (a[:-2] + a[1:-1] + a[2:]) / 3
        a[1:-1] = (b[:-2] + b[1:-1] + b[2:]) / 3


def test_arrays_go_up_once_and_come_back_once(opencl):
    a = np.arange(1000.0) ** 2
    check(smooth, a, a.copy(), 100, parallel=True)
    assert (opencl.kernel_launches, opencl.bytes_to_device, opencl.bytes_from_device) == (200, 16000, 16000)


def test_touching_an_element_moves_only_that(opencl):
    def poke(a):
        t = a + 1
        for step in range(10):
            t[step] = t[-1]
            t *= 2
        return t[3]

    check(poke, np.arange(1000.0), parallel=True)
    assert (opencl.bytes_to_device, opencl.bytes_from_device) == (8000 + 10 * 8, 11 * 8)


def test_serial_code_and_callees_share_arrays_with_kernels(opencl):
    def mixed(a):
        b = double(a)
        for i in range(1, b.size):
            b[i] += b[i - 1]
        print(b[:2])
        return double(b), double(b[::-2]).sum()

    check(mixed, np.arange(9.0))
    assert opencl.kernel_launches == 2 * 3, "the oracle calls the compiled callee too"


def test_elements_outside_a_view_are_never_written_back(opencl, capsys):
    @njit(parallel=True)
    def scale(view):
        view *= 2
        print("now")

    class Meddler:
        def write(self, _):
            m[:, 1] = -1

    m = np.ones((5, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.stdout", Meddler())
        scale(m[:, ::2])
    assert (m == [2, -1, 2]).all()


def test_arrays_are_up_to_date_after_a_failure(opencl):
    def fail(a):
        a += 1
        raise ValueError("late")

    check(fail, np.ones(4), parallel=True)


def countdown(n):
    return 0 if n == 0 else 1 + countdown(n - 1)


def doubling(a, times):
    return a if times == 0 else doubling(np.concatenate((a, a + 1)), times - 1)


def test_recursive_functions_share_arrays_with_kernels(opencl):
    serial = njit(doubling)
    check(lambda a: serial(a * 2, 3) * 3, np.arange(3.0), parallel=True)
    check(lambda a: doubling(a * 2, 3)[5], np.arange(3.0), parallel=True)


def stubborn(a):
    for i in prange(a.size):
        a[i] = countdown(i)
    return a * 2


def test_a_region_that_cannot_go_falls_back_with_one_warning():
    compiled = njit(stubborn, parallel=True)
    with pytest.warns(anyjit.OffloadWarning, match=r"recursive function.*line \d+") as caught:
        with device_context(device_taking("spirv")) as context:
            compare(compiled, np.zeros(5))
            compare(compiled, np.zeros(5))
    assert (len(caught), context.fallbacks, context.kernel_launches) == (1, 2, 2)
    with pytest.raises(anyjit.OffloadError, match="recursive"), device_context(context.device, strict=True):
        compiled(np.zeros(5))


def test_errors_are_the_same_everywhere_and_leave_the_device_usable(region):
    def gather(a, where):
        out = np.zeros(where.size)
        for i in prange(where.size):
            if where[i] == 77:
                raise KeyError(f"item {i} is {a[0] / 2}, {where[i] > 0}")
            out[i] = a[where[i]] + 1 // (int(where[i]) - 1)
        return out

    compiled, where = njit(gather, parallel=True), np.zeros(5000, np.int16)
    for bad in (0, -9, 77, 1, 2):
        where[4321] = bad
        compare(compiled, np.ones(3, np.float32), where)


def test_print_gives_whole_lines(region, capsys):
    @njit(parallel=True)
    def chatter(a):
        for i in prange(a.size):
            print("item", i, a[i], f"{a[i]:.1f}", i % 2 == 0)

    a = np.arange(300, dtype=np.float32) / 8
    chatter.py_func(a)
    expected = capsys.readouterr().out.splitlines()
    chatter(a)
    assert sorted(capsys.readouterr().out.splitlines()) == sorted(expected)


@njit(parallel=True)
def draws(seed, n):
    np.random.seed(seed)
    out = np.empty((2, n, 2))
    for round in range(2):
        for i in prange(n):
            out[round, i, 0] = np.random.random()
            out[round, i, 1] = np.random.uniform(-1.0, 0.0)
    return out


def test_draws_in_a_region_are_the_same_everywhere(region):
    actual, threads = draws(5, 20_000), anyjit.get_num_threads()
    with device_context("host"):
        anyjit.set_num_threads(1)
        expected = draws(5, 20_000)
        anyjit.set_num_threads(threads)
    assert_same(actual, expected)
    assert np.unique(actual).size == actual.size and abs(actual.mean()) < 0.01
    assert not np.isin(draws(6, 100), actual).any()


def test_a_region_that_runs_in_slices_runs_each_iteration_once(region):
    """Each loop may be long, for all that the compiler can tell."""

    @njit(parallel=True)
    def visit(line, table, most):
        total = 0
        for i in prange(len(line)):
            for step in range(most):
                line[i] += i
                if step == i % 3:
                    break
        for i in prange(len(table)):
            for j in prange(table.shape[1]):
                for step in range(most):
                    if step == j % 3:
                        break
                    table[i, j] += 1
                    total += i
        return total

    compare(visit, np.zeros(10_007), np.zeros((37, 301)), 10**7)
