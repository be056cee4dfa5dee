"""Settings, under Numba's names. Each is read from `ANYJIT_<NAME>`, or else `NUMBA_<NAME>`, at import."""

import os
import warnings

from anyjit import _core


def _text(name: str) -> tuple[str, str]:
    variables = [f"{prefix}_{name}" for prefix in ("ANYJIT", "NUMBA")]
    given = [(variable, os.environ.get(variable, "").strip()) for variable in variables]
    return next((pair for pair in given if pair[1]), given[0])


def _number(name: str, least: int, most: int) -> int | None:
    variable, text = _text(name)
    if text.isdecimal() and least <= int(text) <= most:
        return int(text)
    if text:
        warnings.warn(f"{variable}={text} is ignored: it must be from {least} to {most}", stacklevel=1)
    return None


def _openmp_threads() -> int:
    """The variable is a list, with the outermost level first."""
    text = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(text), _core.MAX_THREADS) if text.isdecimal() else 0


# While this is set, `njit` returns the plain function.
DISABLE_JIT: int = _number("DISABLE_JIT", 0, 1) or 0
# When it is not None, it overrides `boundscheck` in the functions that are decorated from then on.
BOUNDSCHECK: int | None = _number("BOUNDSCHECK", 0, 1)
# When it is not None, how many statements the further copies of a function's callees may add to it.
INLINE_BUDGET: int | None = _number("INLINE_BUDGET", 0, 10**6)
# The cache goes in a folder under this one, unless ANYJIT_CACHE_DIR says where.
CACHE_DIR: str = os.environ.get("NUMBA_CACHE_DIR", "")

# It allows for the CPU affinity and a container's quota.
NUMBA_DEFAULT_NUM_THREADS: int = _core.available_cores()
_OWN_NUM_THREADS = _number("NUM_THREADS", 1, _core.MAX_THREADS)
# How many threads each thread's regions start with. Use `set_num_threads` to change that.
NUMBA_NUM_THREADS: int = _OWN_NUM_THREADS or _openmp_threads() or NUMBA_DEFAULT_NUM_THREADS

# Programs read and set these. They belong to Numba's own machinery, and change nothing here.
CPU_FEATURES: str | None = None
CPU_NAME: str | None = None
CUDA_LOW_OCCUPANCY_WARNINGS: int = 0
DEBUG: int = 0
DISABLE_CUDA: int = 1
DISABLE_INTEL_SVML: int = 1
DISABLE_PERFORMANCE_WARNINGS: int = 0
OPT: int = 3
USING_SVML: bool = False
THREADING_LAYER: str = "default"
THREADING_LAYER_PRIORITY: list[str] = []
ENABLE_CUDASIM: int = 0
IS_32BITS: bool = False
MACHINE_BITS: int = 64
