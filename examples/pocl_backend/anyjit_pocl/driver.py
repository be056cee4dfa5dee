"""The driver: buffers, copies, builds and launches on one of PoCL's devices."""

import contextlib
import functools
from collections.abc import Iterator

import pyopencl as cl
from anyjit import DeviceError
from anyjit.backends import Description, Driver, Groups

_PLATFORM = "Portable Computing Language"
_OUT_OF_MEMORY = (
    cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE,
    cl.status_code.OUT_OF_HOST_MEMORY,
    cl.status_code.INVALID_BUFFER_SIZE,
)


def pocl_devices() -> list[cl.Device]:
    try:
        platforms = [platform for platform in cl.get_platforms() if platform.name == _PLATFORM]
        return [device for platform in platforms for device in platform.get_devices()]
    except cl.Error as error:
        if error.code == cl.status_code.PLATFORM_NOT_FOUND_KHR:
            return []
        raise DeviceError(f"PoCL cannot start: {error}") from error


def describe(device: cl.Device) -> Description:
    """anyjit chooses code by these, and keeps each launch within them."""
    if device.type & cl.device_type.CPU:
        kind = "cpu"
    elif device.type & cl.device_type.GPU:
        kind = "gpu"
    else:
        kind = "accelerator"
    width, height, depth = device.max_work_item_sizes[:3]
    float32 = device.single_fp_config
    return Description(
        name=f"{device.name} (PyOpenCL)",
        type=kind,
        language="opencl-c",
        compute_units=device.max_compute_units,
        largest_group=device.max_work_group_size,
        largest_group_sizes=(width, height, depth),
        local_memory=device.local_mem_size,
        largest_allocation=device.max_mem_alloc_size,
        total_memory=device.global_mem_size,
        parameter_bytes=device.max_parameter_size,
        has_float64=device.double_fp_config != 0,
        has_atomics64="cl_khr_int64_base_atomics" in device.extensions,
        rounds_float32=bool(float32 & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT),
        has_subnormals32=bool(float32 & cl.device_fp_config.DENORM),
    )


@contextlib.contextmanager
def reporting_memory() -> Iterator[None]:
    """After a `MemoryError`, anyjit frees its pool and tries again. Any command may allocate."""
    try:
        yield
    except cl.Error as error:
        if error.code in _OUT_OF_MEMORY:
            raise MemoryError from error
        raise


class PoclDriver(Driver):
    """It has one in-order queue, which gives its commands the order that anyjit asks for."""

    def __init__(self, device: cl.Device) -> None:
        self.device = device
        self.description = describe(device)

    @functools.cached_property
    def queue(self) -> cl.CommandQueue:
        """It is made at the first command, so that listing devices stays cheap."""
        return cl.CommandQueue(cl.Context([self.device]))

    @reporting_memory()
    def allocate(self, size: int) -> cl.Buffer:
        return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size)

    def free(self, buffer: cl.Buffer) -> None:
        # OpenCL keeps it until the commands that use it are done.
        buffer.release()

    @reporting_memory()
    def upload(self, buffer: cl.Buffer, offset: int, source: memoryview) -> None:
        cl.enqueue_copy(self.queue, buffer, source, dst_offset=offset, is_blocking=True)

    @reporting_memory()
    def download(self, buffer: cl.Buffer, offset: int, target: memoryview) -> None:
        cl.enqueue_copy(self.queue, target, buffer, src_offset=offset, is_blocking=True)

    def build(self, code: bytes, name: str) -> cl.Kernel:
        options = ["-w"]
        if self.description.rounds_float32:
            options.append("-cl-fp32-correctly-rounded-divide-sqrt")
        # PoCL has a cache of its own.
        program = cl.Program(self.queue.context, code.decode()).build(options, cache_dir=False)
        return cl.Kernel(program, name)

    def largest_group(self, kernel: cl.Kernel) -> int:
        return kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self.device)

    @reporting_memory()
    def launch(self, kernel: cl.Kernel, groups: Groups, arguments: list[cl.Buffer | bytes | int]) -> None:
        for at, argument in enumerate(arguments):
            kernel.set_arg(at, cl.LocalMemory(argument) if isinstance(argument, int) else argument)
        # OpenCL counts in work-items, not in groups.
        items = [count * size for count, size in zip(groups.counts, groups.size)]
        offset = [first * size for first, size in zip(groups.first, groups.size)]
        cl.enqueue_nd_range_kernel(self.queue, kernel, items, groups.size, offset)

    def flush(self) -> None:
        self.queue.flush()

    def wait(self) -> None:
        self.queue.finish()
