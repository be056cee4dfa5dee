"""The HIP driver, on a test driver that checks code objects and launches, and runs nothing."""

import ctypes.util
import os

import pytest
from hardware import require


@pytest.fixture
def on_hip(run_program, hip_library):
    def run(text, **environment):
        return run_program(text, ANYJIT_HIP_LIBRARY=hip_library, ANYJIT_OPENCL_LIBRARIES="", **environment)

    return run


def test_properties_memory_and_arguments_come_through_the_c_interface(on_hip):
    on_hip("""
        import ctypes, os
        from anyjit.testing import check_backend
        from vendor_drivers import hip_launches

        first, second = [device for device in anyjit.devices() if device.backend == "hip"]
        assert (str(first), first.target) == ("hip:gpu:0 HIP test driver", "amdgpu:gfx90a")
        assert (second.target, second.pci_address) == ("amdgpu:gfx1030", "0001:c1:02")
        assert (first.largest_group, first.largest_group_sizes) == (1024, [1024, 512, 256])
        assert (first.compute_units, first.total_memory, first.local_memory) == (104, 1 << 30, 64 << 10)
        assert check_backend(second, ["leaks", "table", "copies", "memory"])
        with pytest.raises(MemoryError):
            njit(lambda a: np.empty_like(a, shape=(1 << 27) - 1))(to_device(np.ones(1), first))

        @anyjit.kernel(boundscheck=False)
        def mark(a, byte, double, short, flag, single):
            a[gpu.group_id(1), gpu.local_id(1)] = (byte + double + short + single) * flag

        scalars = np.uint8(201), np.float64(1.5), np.uint16(60_001), np.True_, np.float32(2.5)
        for device in (first, second):
            mark[(1, 140_000), (1, 2)](to_device(np.zeros((70_000, 2)), device), *scalars)
            launches = hip_launches()
            assert [each.groups for each in launches] == [[1, 65_536, 1], [1, 70_000 - 65_536, 1]]
            assert [each.arguments[-3:] for each in launches] == [[0, 0, 0], [0, 65_536, 0]]
            assert launches[0].group_size == [1, 2, 1] and launches[0].arguments[0] == "buffer"

        current = ctypes.c_int(-1)
        ctypes.CDLL(os.environ["ANYJIT_HIP_LIBRARY"]).hipGetDevice(ctypes.byref(current))
        assert current.value == 0

        @anyjit.kernel(boundscheck=False)
        def store(bytes, doubles, shorts, singles, byte, double, short, single):
            at = gpu.global_id(0)
            bytes[at], doubles[at], shorts[at], singles[at] = byte, double, short, single

        numbers = [each for each in scalars if each.dtype != bool]
        store[4](*(to_device(np.zeros(4, each.dtype), first) for each in numbers), *numbers)
        (launch,) = hip_launches()
        assert {int.from_bytes(each.tobytes(), "little") for each in numbers} <= set(launch.arguments)

        @anyjit.kernel(boundscheck=False)
        def total(a):
            a[gpu.global_id(0)] = gpu.subgroup_sum(a[gpu.global_id(0)])
            gpu.fence()

        total[96, 48](to_device(np.zeros(96), first))
        assert [each.shared_bytes for each in hip_launches()] == [4 * 48]
    """)


def test_the_librarys_kernels_load_and_their_launches_fit_their_metadata(on_hip):
    on_hip("""
        import offloaded
        from vendor_drivers import hip_launches

        for at, name in enumerate(["sum", "scan", "scatter", "product", "rows that may raise", "transpose"]):
            function, *args = offloaded.CASES[name]
            with device_context(f"hip:{at % 2}", strict=True) as context:
                njit(function)(*args)
            assert len(hip_launches()) == context.kernel_launches > 0, name
    """)


def test_a_gpu_that_two_back_ends_reach_counts_once(on_hip, level_zero_library, interpreter_environment):
    program = """
        from anyjit._command import main

        def picked(selector):
            with device_context(selector) as context:
                return context.device.selector

        assert [picked(f"gpu:{at},host") for at in range(3)] == ["cuda:gpu:0", "hip:gpu:1", "host:cpu:0"]
        assert [picked("hip:gpu"), picked("level_zero")] == ["hip:gpu:0", "level_zero:gpu:0"]
        assert len(anyjit.cuda.list_devices()) == 2
        main(["devices"])
    """
    settings = {"LD_LIBRARY_PATH": interpreter_environment["LD_LIBRARY_PATH"]}
    lines = on_hip(program, ANYJIT_LEVEL_ZERO_LIBRARY=level_zero_library, **settings).splitlines()
    twins = [line.partition("the same as ")[2] for line in lines]
    assert twins == ["", "", "cuda:gpu:0]", "", "hip:gpu:1]"]


@pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="this machine has an AMD GPU")
def test_the_real_runtime_has_every_function_and_says_that_there_is_no_gpu(run_program):
    runtime = require(ctypes.util.find_library("amdhip64"), "HIP's runtime")
    program = """
        with pytest.raises(anyjit.DeviceNotFoundError, match="HIP is installed, but gave hipError"):
            to_device(np.ones(1), "hip")
    """
    run_program(program, ANYJIT_HIP_LIBRARY=runtime, ANYJIT_OPENCL_LIBRARIES="")
