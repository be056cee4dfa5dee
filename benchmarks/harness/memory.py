"""How much memory a call takes, as Linux sees it."""

import ctypes
import re
from pathlib import Path


def status_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def reset_peak() -> int:
    """Gives free memory back, so that reusing it counts. Returns what stays resident."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")


def peak() -> int:
    """The most that has been resident since `reset_peak`."""
    return status_bytes("VmHWM")
