"""Forks, threads, a full disk, a killed helper, and leaving with work in flight."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import anyjit
import numpy as np
import pytest
from anyjit import njit, prange
from anyjit._compiler import _toolchain
from processes import printed_by, python, write
from systems import IS_WINDOWS, needs_fork


def test_sixteen_threads_call_and_compile_at_once():
    shared = njit(lambda a: (a * 3).sum(), parallel=True, cache=False)
    dtypes, gate = ["f8", "i8", "i4", "c16"], threading.Barrier(16)

    def work(number):
        own = njit(lambda a: a[number] + number, cache=False)
        a = np.arange(100_000).astype(dtypes[number % 4])
        gate.wait()
        return all((shared(a), own(a)) == (shared.py_func(a), own.py_func(a)) for _ in range(20))

    with ThreadPoolExecutor(16) as pool:
        assert all(pool.map(work, range(16)))
    assert len(shared.signatures) == len(dtypes)


@needs_fork
def test_a_fork_during_another_threads_compiles_and_regions():
    script = """
        import os, signal, threading, time
        import numpy as np
        from anyjit import njit

        a, is_done = np.arange(300_000.0), False

        def scaled(factor):
            return njit(lambda a: (np.abs(a) * factor).sum(), parallel=True, cache=False)(a) / a.sum()

        def compile_for_ever():
            while not is_done:
                assert scaled(2) == 2

        def run_for_ever(total=njit(lambda a: (a * 2).sum(), parallel=True)):
            while not is_done:
                assert total(a) == 2 * a.sum()

        threads = [threading.Thread(target=work) for work in (compile_for_ever, run_for_ever)]
        for thread in threads:
            thread.start()
        for pause in range(8):
            time.sleep(0.013 * pause)
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(int(scaled(7)))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        is_done = True
    """
    assert printed_by(script, ANYJIT_NUM_THREADS=3).split() == ["7"] * 8


@needs_fork
def test_a_fork_after_using_a_device_is_a_clear_error_there(opencl):
    script = f"""
        import os, signal, sys
        import numpy as np
        import anyjit

        double, a = anyjit.njit(lambda a: a * 2, parallel=True), np.ones(10)
        selector = {opencl.device.selector!r}

        def on_device(function):
            with anyjit.device_context(selector, strict=True):
                return function(a).sum()

        on_device(double)
        kept = anyjit.to_device(a, selector)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            for use in (
                lambda: on_device(double),
                lambda: on_device(anyjit.njit(lambda a: a * 3, parallel=True)),
                lambda: anyjit.to_device(a, selector),
                lambda: double(kept),
                kept.to_host,
            ):
                try:
                    use()
                except anyjit.DeviceError as error:
                    print("spawn" in str(error))
            del kept
            print(double(a).sum(), flush=True)
            os._exit(0)
        print(os.waitpid(child, 0)[1], on_device(double), kept.to_host().sum())
    """
    assert printed_by(script).split() == ["True"] * 5 + ["20.0", "0", "20.0", "10.0"]


@pytest.mark.skipif(IS_WINDOWS, reason="Windows has no RLIMIT_FSIZE")
def test_a_full_disk_leaves_no_partial_file(tmp_path):
    # A limit on the size of files makes a write fail part of the way through, as a full disk does.
    script = """
        import resource, sys
        import anyjit, kernels
        from anyjit._command import main

        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print(kernels.half(3.0))
        sys.exit(main(["build", "kernels", "-o", "kernels.image"]))
    """
    kernels = "from anyjit import njit\nhalf = njit('f8(f8)')(lambda x: x / 2)"
    write(tmp_path, {"script.py": script, "kernels.py": kernels, "kernels.image": "the old image"})
    done = python("script.py", cwd=tmp_path, ANYJIT_CACHE_DIR=tmp_path / "cache")
    assert (done.returncode, done.stdout) == (1, "1.5\n"), done.stderr
    assert "File too large" in done.stderr and "Traceback" not in done.stderr
    assert sorted(file.name for file in tmp_path.rglob("*.*")) == ["kernels.image", "kernels.py", "script.py"]
    assert (tmp_path / "kernels.image").read_text() == "the old image"


def spirv():
    return njit(lambda a: a + 1, parallel=True).inspect(np.ones(3), target="spirv", stage="binary")


def test_a_killed_compile_helper_is_replaced(monkeypatch):
    expected = spirv()
    _toolchain._helper.process.kill()
    assert spirv() == expected

    send, victims = _toolchain._Helper._send, []

    def kill_at_a_request(helper, message):
        if isinstance(message, tuple) and len(victims) < deaths:
            victims.append(helper.process)
            os.kill(helper.process.pid, 9)
        send(helper, message)

    monkeypatch.setattr(_toolchain._Helper, "_send", kill_at_a_request)
    deaths = 1
    assert spirv() == expected
    deaths = 100
    with pytest.raises(anyjit.AnyjitError, match=f"helper ended with status {9 if IS_WINDOWS else -9}"):
        spirv()
    assert all(victim.returncode is not None for victim in victims)
    deaths = 0
    assert spirv() == expected


WORK_IN_FLIGHT = {
    "a serial loop": "njit(spin)(2**62)",
    "a region": "njit(spin, parallel=True)(2**62)",
    "short calls": "f = njit(spin)\n    while True: f(1000)",
    "compiles": "while True: njit(spin, cache=False)(1)",
    "printing": "sys.stdout = Slow()\n    njit(chatter, parallel=True)(2**62)",
    "raising": "f = njit(lambda x: 1 // x)\n    while True:\n        with suppress(Exception): f(x=0)",
}


@pytest.mark.parametrize("work", WORK_IN_FLIGHT)
def test_leaving_the_interpreter_with_work_in_flight(work):
    script = f"""
import math, sys, threading, time
from contextlib import suppress
from anyjit import njit, prange

def spin(n):
    total = 0.0
    for i in prange(n):
        total += math.sqrt(i)
    return total

def chatter(n):
    for i in prange(n):
        print(i)

class Slow:
    def write(self, text, sleep=time.sleep):
        sleep(0.001)
    def flush(self):
        pass

class Lingering:
    # This gives the other threads time to wake while the interpreter is being taken down.
    # By then `time.sleep` fails on Windows.
    def __del__(self, lock=threading.Lock()):
        lock.acquire()
        lock.acquire(timeout=0.1)

def work():
    {WORK_IN_FLIGHT[work]}

njit(spin)(1)
print("left", flush=True)
sys.modules["lingering"] = Lingering()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.4)
"""
    assert printed_by(script, ANYJIT_NUM_THREADS=2) == "left"


@njit
def dive(n):
    return dive(n + 1) + 1 if n else 0


@pytest.mark.parametrize("stack_bytes", [0, 1 << 17])
def test_runaway_recursion_on_other_threads(stack_bytes):
    @njit(parallel=True)
    def in_a_region(starts):
        total = 0
        for i in prange(len(starts)):
            total += dive(starts[i])
        return total

    def work():
        anyjit.set_num_threads(4)
        for call in (lambda: dive(1), lambda: in_a_region(np.arange(200_000) // 50_000)):
            with pytest.raises(RecursionError):
                call()
        return in_a_region(np.full(200_000, -3))

    assert (dive(-5), in_a_region(np.array([-1]))) == (5, 1)
    usual = threading.stack_size(stack_bytes)
    try:
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(work).result() == 600_000
    finally:
        threading.stack_size(usual)


@needs_fork
def test_a_child_that_is_forked_inside_a_region_does_not_wait_for_lost_threads():
    script = """
        import math, os, signal, sys, threading
        from anyjit import njit, prange, set_num_threads

        @njit(parallel=True)
        def announce(n):
            total = 0.0
            for i in prange(n):
                if i % (n // 2) == 0:
                    print(i)
                total += math.sqrt(i)
            return total

        parent, children, has_begun, has_forked = os.getpid(), [], threading.Event(), threading.Event()

        class Forker:
            def write(self, text):
                # The worker is held in the middle of its piece until the fork is over.
                if threading.current_thread() is not threading.main_thread():
                    has_begun.set()
                    has_forked.wait(20)
                elif not has_forked.is_set():
                    has_begun.wait(20)
                    children.append(os.fork())
                    signal.alarm(20)
                    has_forked.set()

        set_num_threads(2)
        sys.stdout = Forker()
        try:
            announce(10**7)
        except RuntimeError as error:
            os._exit(7 if os.getpid() != parent and "fork" in str(error) else 1)
        finally:
            sys.stdout = sys.__stdout__
        print(os.waitstatus_to_exitcode(os.waitpid(children[0], 0)[1]))
    """
    assert printed_by(script) == "7"


@pytest.mark.parametrize(("jit", "distinct"), [("anyjit", "3 1"), ("anyjit.as_numba()", "3 3")])
@needs_fork
def test_a_fork_seeds_anew_what_python_or_numba_does(jit, distinct):
    script = f"""
        import multiprocessing, random
        import anyjit, numpy as np
        {jit}.njit(lambda: (random.seed(1), np.random.seed(1)))()
        draw = {jit}.njit(lambda: (random.random(), np.random.random()))
        draw()
        forking = multiprocessing.get_context("fork")
        draws = forking.SimpleQueue()
        for _ in range(3):
            forking.Process(target=lambda: draws.put(draw())).start()
        print(*(len(set(column)) for column in zip(*(draws.get() for _ in range(3)))))
    """
    assert printed_by(script) == distinct
