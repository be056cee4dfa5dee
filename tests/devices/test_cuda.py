"""The CUDA driver's commands, against a stand-in for NVIDIA's library."""

import pytest
from processes import python, write


def test_every_thread_uses_the_primary_context_and_leaves_none_current(with_stand_in):
    with_stand_in("""
        there = to_device(np.arange(1000.0), "gpu")
        assert str(there.device) == "cuda:gpu:0 Stand-in"
        thread = threading.Thread(target=double, args=(there,))
        thread.start(), thread.join()
        assert double(there).shape == (1000,) and there.to_host()[-1] == 999
        assert (count("launches").value, count("retains").value, fake.context_depth()) == (2, 1, 0)
    """)


def test_a_grid_taller_than_cuda_takes_is_launched_in_parts(with_stand_in):
    with_stand_in("""
        @anyjit.kernel(boundscheck=False)
        def mark(a):
            a[gpu.local_id(1)] = gpu.group_id(1)

        mark[(1, 140_000), (1, 2)](to_device(np.zeros(2), "cuda"))
        shape = list((ctypes.c_uint * 6).in_dll(fake, "last_shape"))
        assert (count("launches").value, shape) == (2, [1, 70_000 - 65_535, 1, 1, 2, 1])
    """)


def test_no_memory_passes_and_a_fault_stays(with_stand_in):
    with_stand_in("""
        with pytest.raises(MemoryError):
            to_device(np.zeros(1 << 24), "cuda")
        there = to_device(np.ones(4), "cuda")
        for status in (700, 0):
            count("fault").value = status
            with pytest.raises(anyjit.DeviceError, match="ILLEGAL_ADDRESS.*cannot be used again"):
                there.to_host()
        assert double(np.ones(2)).tolist() == [2, 2]
    """)


def test_a_driver_that_cannot_start_says_why(with_stand_in):
    with_stand_in("""
        count("init_status").value = 803
        with pytest.raises(anyjit.DeviceNotFoundError, match="SYSTEM_DRIVER_MISMATCH.*versions") as caught:
            to_device(np.ones(4), "cuda")
        assert "install its driver" not in str(caught.value)
    """)


def test_a_busy_card_is_tried_again_and_the_pool_is_given_back(with_stand_in):
    with_stand_in("""
        count("retain_status").value = 2
        with pytest.raises(MemoryError):
            to_device(np.ones(4), "cuda")
        count("retain_status").value = 0
        there = to_device(np.ones(4), "cuda")

        def fill_pool():
            for size in (100, 200, 300):
                to_device(np.ones(size), "cuda")

        fill_pool()
        assert count("allocations").value == 4
        there.device.free_unused_memory()
        assert count("allocations").value == 1

        fill_pool()
        count("room_for_launch").value = 2
        assert double(there).shape == (4,) and count("launches").value == 1
    """)


def test_a_temporary_takes_no_memory_of_the_hosts(with_stand_in):
    with_stand_in("""
        @anyjit.njit(parallel=True)
        def huge(a, n, host_reads):
            big = np.empty(n, np.uint8)
            big[:] = 1
            for i in range(n if host_reads else 0):
                a[0] += big[i]
            return a + big[-1]

        size = 1 << 42
        ctypes.c_size_t.in_dll(fake, "largest_allocation").value = 2 * size
        there = to_device(np.ones(1), "cuda")
        assert huge(there, size, False).shape == (1,)
        if open("/proc/sys/vm/overcommit_memory").read().strip() == "0":
            with pytest.raises(MemoryError):
                huge(there, size, True)
    """)


def test_limits_are_met_or_named(with_stand_in):
    with_stand_in("""
        @anyjit.kernel
        def deep(a):
            a[gpu.local_id(2)] = 1

        with pytest.raises(anyjit.DeviceError, match="at most 64 in dimension 2"):
            deep[(1, 1, 128), (1, 1, 128)](to_device(np.zeros(128), "cuda"))

        @anyjit.kernel
        def roomy(a):
            shared = gpu.local_array(6144, np.float64)
            shared[gpu.local_id(0)] = a[gpu.global_id(0)]
            gpu.barrier()
            a[gpu.global_id(0)] = shared[0]

        there = to_device(np.zeros(8), "cuda")
        with pytest.raises(anyjit.DeviceError, match="49168 bytes of local memory.* 49152"):
            roomy[8, 8](there)
        anyjit.kernel(roomy, boundscheck=False)[8, 8](there)

        @anyjit.njit(parallel=True)
        def add_all(arrays, out):
            for i in anyjit.prange(len(out)):
                for a in arrays:
                    out[i] += a[0]

        with pytest.raises(anyjit.DeviceError, match="261 arrays.*parameters"):
            add_all((np.ones(1),) * 260, there)

        square, last_shape = to_device(np.ones((64, 64), np.float32), "cuda"), ctypes.c_uint * 6
        for limit in (256, 128):
            count("group_limit").value = limit
            anyjit.njit(lambda a: a @ a, parallel=True)(square)
            group = list(last_shape.in_dll(fake, "last_shape"))[3:]
            assert (group == [16, 16, 1]) == (limit == 256) and np.prod(group) <= limit
    """)


@pytest.mark.parametrize("built_for", ["sm_120", "sm_80"])
def test_an_image_serves_a_card_that_runs_its_code(with_stand_in, tmp_path, built_for):
    write(
        tmp_path,
        {"shipped.py": "import anyjit\nf = anyjit.njit('(f8[::1],)', parallel=True)(lambda a: a + 1)"},
    )
    done = python(
        "-m", "anyjit", "build", "shipped", "-o", "image", "--target", f"cuda:{built_for}", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    with_stand_in("""
        sys.modules["llvmlite"] = None
        import shipped
        anyjit.load_image("image")
        shipped.f(to_device(np.ones(4), "cuda"))
        assert count("launches").value == 1
    """)
