"""Builtins, `math`, NumPy and the back ends' tables, written in the Python that anyjit compiles.

These functions never run as Python. Each is specialised where it is called, so tests of types, ranks and
other constants cost nothing, and loops over tuples are unrolled. A module that sets `EXACT_ARITHMETIC`
is not touched by `fastmath`.
"""

import functools
import importlib
import os

# The modules for these packages are imported only when needed, since that imports the package too.
_ON_DEMAND = {
    "numpy.random.": ("random",),
    "numpy.linalg.": ("linalg",),
    "numpy.fft.": ("fft",),
    "cmath.": ("cmath",),
}


def load(callee: str) -> None:
    """Fills the tables with all that a call of this name may need. No name means everything."""
    _load_group(None)
    for prefix, modules in _ON_DEMAND.items():
        if callee.startswith(prefix) or not callee:
            _load_group(modules)


@functools.cache
def _load_group(prefixes: tuple[str, ...] | None) -> None:
    on_demand = tuple(prefix for group in _ON_DEMAND.values() for prefix in group)
    for file in sorted(os.listdir(os.path.dirname(__file__))):
        is_wanted = file.startswith(prefixes) if prefixes else not file.startswith((*on_demand, "_"))
        if is_wanted and file.endswith(".py"):
            importlib.import_module(f"{__name__}.{file[:-3]}")
