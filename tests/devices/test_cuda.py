"""The CUDA driver's commands, on the PTX interpreter."""

import pytest
from processes import python, write


def test_every_thread_uses_the_primary_context_and_leaves_none_current(on_interpreter):
    on_interpreter("""
        there = to_device(np.arange(1000.0), "gpu")
        assert str(there.device) == "cuda:gpu:0 PTX interpreter"
        thread = threading.Thread(target=double, args=(there,))
        thread.start(), thread.join()
        assert double(there).shape == (1000,) and there.to_host()[-1] == 999
        assert (card.launches, card.retains, card.context_depth) == (2, 1, 0)
    """)


def test_a_grid_taller_than_cuda_takes_is_launched_in_parts(on_interpreter):
    on_interpreter("""
        @anyjit.kernel(boundscheck=False)
        def mark(a):
            a[gpu.group_id(1), gpu.local_id(1)] = gpu.group_id(1)

        there = to_device(np.zeros((70_000, 2)), "cuda")
        with card.trace(there.device) as trace:
            mark[(1, 140_000), (1, 2)](there)
        assert [launch.groups for launch in trace.launches] == [[1, 65_535, 1], [1, 70_000 - 65_535, 1]]
        assert (there.to_host().T == np.arange(70_000)).all()
    """)


def test_large_copies_are_pinned_and_do_not_wait_for_kernels(on_interpreter):
    on_interpreter("""
        a = np.random.default_rng(0).random(2_500_001)
        small = to_device(np.ones(4), "cuda")
        with card.trace(small.device) as trace:
            there = to_device(a, "cuda")
            assert card.queued > 0
            assert (there.to_host() == a).all() and (small.to_host() == 1).all()
        assert [copy.is_pinned for copy in trace.copies] == [True] * 10 + [False]
    """)


def test_groups_have_the_size_that_keeps_most_threads_busy(on_interpreter):
    on_interpreter("""
        there = to_device(np.ones(1 << 18), "cuda")
        for limit, size in ((1024, 256), (384, 128), (320, 64)):
            card.group_limit = limit
            with card.trace(there.device) as trace:
                anyjit.njit(lambda a: a + 1)(there)
            assert trace.launches[0].group_size == [size, 1, 1]
    """)


def test_an_older_card_reduces_with_no_shuffles(on_interpreter):
    on_interpreter("""
        card.capability, card.group_limit = 61, 96
        a = np.arange(40_000).reshape(40, 1000)
        there = to_device(a, "cuda")
        with card.trace(there.device) as trace:
            rows, total = anyjit.njit(lambda a: (a.max(axis=1), a.sum()))(there)
        assert (rows.to_host() == a[:, -1]).all() and total == a.sum()
        assert {(launch.shuffles, launch.group_size[0]) for launch in trace.launches} == {(0, 64)}
    """)


def test_no_memory_passes_and_a_fault_stays(on_interpreter):
    on_interpreter("""
        card.memory_bytes = 1 << 26
        with pytest.raises(MemoryError):
            to_device(np.zeros(1 << 24), "cuda")
        there = to_device(np.ones(4), "cuda")
        for status in (700, 0):
            card.fault = status
            with pytest.raises(anyjit.DeviceError, match="ILLEGAL_ADDRESS.*cannot be used again"):
                there.to_host()
        assert double(np.ones(2)).tolist() == [2, 2]
    """)


def test_a_driver_that_cannot_start_says_why(on_interpreter):
    on_interpreter("""
        card.init_status = 803
        with pytest.raises(anyjit.DeviceNotFoundError, match="SYSTEM_DRIVER_MISMATCH.*versions") as caught:
            to_device(np.ones(4), "cuda")
        assert "install its driver" not in str(caught.value)
    """)


def test_a_busy_card_is_tried_again_and_the_pool_is_given_back(on_interpreter):
    on_interpreter("""
        card.retain_status = 2
        with pytest.raises(MemoryError):
            to_device(np.ones(4), "cuda")
        card.retain_status = 0
        there = to_device(np.ones(4), "cuda")

        def fill_pool():
            for size in (100, 200, 300):
                to_device(np.ones(size), "cuda")

        fill_pool()
        assert card.allocations == 4
        there.device.free_unused_memory()
        assert card.allocations == 1

        fill_pool()
        card.room_for_launch = 2
        assert double(there).shape == (4,) and card.launches == 1
    """)


def test_a_temporary_takes_no_memory_of_the_hosts(on_interpreter):
    on_interpreter("""
        @anyjit.njit(parallel=True)
        def huge(a, n, host_reads):
            big = np.empty(n, np.uint8)
            big[:] = 1
            for i in range(n if host_reads else 0):
                a[0] += big[i]
            return a + big[-1]

        size = 1 << 42
        card.memory_bytes = 2 * size
        card.sampled_groups = 1
        there = to_device(np.ones(1), "cuda")
        assert huge(there, size, False).shape == (1,)
        if open("/proc/sys/vm/overcommit_memory").read().strip() == "0":
            with pytest.raises(MemoryError):
                huge(there, size, True)
    """)


def test_limits_are_met_or_named(on_interpreter):
    on_interpreter("""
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

        square = to_device(np.ones((64, 64), np.float32), "cuda")
        for limit in (256, 128):
            card.group_limit = limit
            with card.trace(square.device) as trace:
                assert (anyjit.njit(lambda a: a @ a, parallel=True)(square).to_host() == 64).all()
            group = trace.launches[-1].group_size
            assert (group == [16, 16, 1]) == (limit == 256) and np.prod(group) <= limit
    """)


@pytest.mark.parametrize("built_for", ["sm_120", "sm_80"])
def test_an_image_serves_a_card_that_runs_its_code(on_interpreter, tmp_path, built_for):
    write(
        tmp_path,
        {"shipped.py": "import anyjit\nf = anyjit.njit('(f8[::1],)', parallel=True)(lambda a: a + 1)"},
    )
    done = python(
        "-m", "anyjit", "build", "shipped", "-o", "image", "--target", f"cuda:{built_for}", cwd=tmp_path
    )
    assert done.returncode == 0, done.stderr
    on_interpreter("""
        card.capability = 120
        sys.modules["llvmlite"] = None
        import shipped
        anyjit.load_image("image")
        assert shipped.f(to_device(np.ones(4), "cuda")).to_host().tolist() == [2] * 4
        assert card.launches == 1
    """)
