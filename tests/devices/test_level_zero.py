"""The Level Zero driver, on a test driver that runs its SPIR-V with OpenCL."""

import ctypes.util

import pytest
from hardware import require
from systems import MATHS_LIBRARY


@pytest.fixture
def on_level_zero(run_program, level_zero_library):
    return lambda text: run_program(text, ANYJIT_LEVEL_ZERO_LIBRARY=level_zero_library)


def test_it_conforms(on_level_zero):
    on_level_zero("""
        from anyjit.testing import CHECKS, check_backend

        assert check_backend("level_zero") == list(CHECKS)
    """)


def test_properties_limits_and_failures_come_through_the_c_interface(on_level_zero):
    on_level_zero("""
        import gc
        from anyjit.overlays import extern
        from hardware import device_taking

        device = to_device(np.ones(1), "level_zero").device
        assert (str(device), device.target) == ("level_zero:gpu:0 Level Zero test driver", "level_zero")
        assert (device.largest_group, device.largest_group_sizes) == (512, [512, 256, 64])
        assert (device.total_memory, device.largest_allocation) == (1 << 30, 1 << 29)
        assert (device.compute_units, device.local_memory, device.parameter_bytes) == (6, 32 << 10, 2048)
        assert device.has_float64 and device.has_atomics64 and device.has_subnormals32
        assert device.pci_address == "0001:c1:02" and device.uuid == device_taking("spirv").uuid is not None

        @anyjit.kernel
        def wait(a):
            gpu.barrier()
            a[gpu.global_id(0)] = gpu.local_id(0)

        absent = extern("absent_function", "int32(int32)")
        with device_context(device):
            with pytest.raises((ValueError, anyjit.DeviceError), match="at most 256"):
                wait[512, 512](np.zeros(512))
            with pytest.raises(anyjit.DeviceError, match="(?s)0x70000004 while building.*absent_function"):
                anyjit.kernel(lambda a: a.fill(absent(1)))[1](np.zeros(1))
            large = njit(lambda a: np.empty_like(a, shape=50_000_000))
            held = [large(to_device(np.ones(1))) for _ in range(2)]
            with pytest.raises(MemoryError):
                large(held[0])
        del held
        gc.collect()
        device.free_unused_memory()
        assert device.available_memory() == 1 << 30
        with pytest.raises(BufferError, match="cannot be shared"):
            to_device(np.ones(3), device).__dlpack__()
        assert np.from_dlpack(to_device(np.ones(3), device), device="cpu").tolist() == [1, 1, 1]
    """)


def test_the_real_loader_has_every_function_and_the_error_says_what_to_install(run_program):
    loader = require(ctypes.util.find_library("ze_loader"), "Level Zero's loader")
    program = """
        with pytest.raises(anyjit.DeviceNotFoundError, match="install Level Zero's loader"):
            to_device(np.ones(1), "level_zero:99")
    """
    run_program(program, ANYJIT_LEVEL_ZERO_LIBRARY=loader)


def test_a_library_that_is_something_else_is_named(run_program):
    program = """
        with pytest.raises(anyjit.DeviceNotFoundError, match="Level Zero is installed, but has no zeInit"):
            to_device(np.ones(1), "level_zero")
    """
    run_program(program, ANYJIT_LEVEL_ZERO_LIBRARY=MATHS_LIBRARY)
