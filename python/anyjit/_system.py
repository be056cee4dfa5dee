"""What differs between Linux, macOS and Windows.

`_compiler/_llvm.py` has each one's triple, since it imports nothing of anyjit, and a back end has the
names of its own libraries.
"""

import ctypes
import mmap
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

HAS_PERF = sys.platform == "linux"
O_NOFOLLOW: int = getattr(os, "O_NOFOLLOW", 0)


def at_fork(**hooks: Callable[[], object]) -> None:
    """`os.register_at_fork`, where there is a `fork`."""
    if sys.platform != "win32":
        os.register_at_fork(**hooks)


def user_cache_folder() -> str:
    """The folder in which each program has its cache."""
    if sys.platform == "linux":
        # Importing platformdirs takes longer than a hit in the cache.
        return os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    else:
        import platformdirs

        return platformdirs.user_cache_dir()


def beyond_ctrl_c() -> dict[str, Any]:
    """The arguments of `subprocess.Popen` for a child that the terminal's Ctrl-C does not reach."""
    if sys.platform == "win32":
        import subprocess

        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def replace_process(command: list[str], environment: dict[str, str]) -> NoReturn:
    """Runs a program in this one's place, with its streams, its Ctrl-C and its exit status."""
    if sys.platform == "win32":
        import signal
        import subprocess

        # There `execve` ends this process at once, and the shell takes the program to be over.
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call(command, env=environment))
    os.execve(command[0], command, environment)


def map_unreserved(size: int) -> mmap.mmap:
    """New pages, which may be more than the system would promise. Windows gives only what it does promise."""
    if sys.platform == "win32":
        return mmap.mmap(-1, size)
    # Python has the flag from 3.13, and macOS needs none.
    no_reserve = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)
    return mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve)


def entropy_source() -> tuple[Any, int]:
    """A C function that fills the bytes at an address, given their count, and its result if it succeeds."""
    if sys.platform == "win32":
        # This is how `RtlGenRandom` is exported.
        return ctypes.WinDLL("advapi32").SystemFunction036, 1
    return ctypes.CDLL(None).getentropy, 0
