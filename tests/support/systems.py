"""What the tests need that differs between systems."""

import ctypes
import os
import signal
import sys
from pathlib import Path

import pytest

IS_WINDOWS = sys.platform == "win32"
# The C library, with its maths.
LIBC = ctypes.CDLL("ucrtbase" if IS_WINDOWS else None)
MATHS_LIBRARY = {"linux": "libm.so.6", "darwin": "libSystem.B.dylib", "win32": "ucrtbase.dll"}[sys.platform]

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
needs_memory_limit = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")


def only_on_linux(what):
    if sys.platform != "linux":
        pytest.skip(f"{what} is only for Linux")


def press_ctrl_c():
    if IS_WINDOWS:
        # There `os.kill` would end the process.
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)


def let_everyone_write(path):
    if not IS_WINDOWS:
        path.chmod(0o777)
        return
    security, descriptor, revision, dacl = ctypes.WinDLL("advapi32"), ctypes.c_void_p(), 1, 4
    assert security.ConvertStringSecurityDescriptorToSecurityDescriptorW(
        "D:(A;;FA;;;WD)", revision, ctypes.byref(descriptor), None
    )
    assert security.SetFileSecurityW(str(path), dacl, descriptor)


def peak_memory():
    """The most bytes that this process has had in memory."""
    if IS_WINDOWS:
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class _MallocInfo(ctypes.Structure):
    _fields_ = [(f"field{at}", ctypes.c_size_t) for at in range(10)]


class _HeapEntry(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_uint32),
        ("overhead_and_region", ctypes.c_uint16),
        ("flags", ctypes.c_uint16),
        ("rest", ctypes.c_size_t * 3),
    )


def allocated_bytes():
    """What `malloc` has given out, from its heaps and as mappings."""
    if IS_WINDOWS:
        kernel, heaps = ctypes.PyDLL("kernel32"), (ctypes.c_void_p * 256)()
        count = kernel.GetProcessHeaps(len(heaps), heaps)
        return sum(_busy_bytes(kernel, ctypes.c_void_p(heap)) for heap in heaps[:count])
    if not hasattr(LIBC, "mallinfo2"):
        pytest.skip("this C library has no mallinfo2")
    LIBC.mallinfo2.restype = _MallocInfo
    info = LIBC.mallinfo2()
    return info.field7 + info.field4


def _busy_bytes(kernel, heap):
    entry, total, is_busy = _HeapEntry(), 0, 4
    kernel.HeapLock(heap)
    try:
        while kernel.HeapWalk(heap, ctypes.byref(entry)):
            total += entry.size if entry.flags & is_busy else 0
    finally:
        kernel.HeapUnlock(heap)
    return total


class _Pages(ctypes.Structure):
    _fields_ = (
        ("start", ctypes.c_size_t),
        ("allocation", ctypes.c_size_t * 2),
        ("size", ctypes.c_size_t),
        ("state", ctypes.c_uint32),
        ("protection", ctypes.c_uint32),
        ("type", ctypes.c_uint32),
    )


def anonymous_code_bytes():
    """The size of the executable pages that no file holds."""
    if IS_WINDOWS:
        query, pages, address, total = ctypes.WinDLL("kernel32").VirtualQuery, _Pages(), 0, 0
        execute_read, private = 0x20, 0x20000
        while query(ctypes.c_void_p(address), ctypes.byref(pages), ctypes.c_size_t(ctypes.sizeof(pages))):
            total += pages.size if (pages.protection, pages.type) == (execute_read, private) else 0
            address = pages.start + pages.size
        return total
    only_on_linux("/proc")
    lines = map(str.split, Path("/proc/self/maps").read_text().splitlines())
    spans = [words[0].split("-") for words in lines if words[1:2] + words[5:] == ["r-xp"]]
    return sum(int(end, 16) - int(start, 16) for start, end in spans)
