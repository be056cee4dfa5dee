"""Builtins, `math`, NumPy and the back ends' tables, written in the Python that anyjit compiles.

These functions never run as Python. Each is specialised where it is called, so tests of types, ranks and
other constants cost nothing, and loops over tuples are unrolled. A module that sets `EXACT_ARITHMETIC`
is not touched by `fastmath`. Python's integers wrap here, but in a module that sets `EXACT_INTEGERS`.

Start with `primitives.py`, which everything imports as `p`, and then `operands.py`. Each subpackage holds one
subject. A compile imports only the modules that `index.txt` gives for the functions that it calls, so a
subpackage's `__init__.py` imports nothing.
"""

import functools
import importlib
import os
import sys
from typing import Any


def module(name: str) -> Any:
    """One of the library's modules. They import the rest of the package, which reaches them only so."""
    return importlib.import_module(f"{__name__}.{name}")


def load(callee: str, needs_entry: bool) -> None:
    """Fills the tables with the entries for the function of this name."""
    package, dot, _ = callee.partition(".")
    if package == "tqdm":
        module("outside.progress").define_imported()
    may_be_ours = not dot or package == "numpy" or package in sys.stdlib_module_names
    if needs_entry and may_be_ours and callee not in _index():
        # Another release of NumPy may have it under another name.
        load_all()
    for name in _index().get(callee, ()):
        module(name)


def load_all(with_scipy: bool = False) -> None:
    """SciPy may be absent and is slow to import, so its entries otherwise wait for a call that needs them."""
    root = os.path.dirname(__file__)
    for folder, _, files in sorted(os.walk(root)):
        if os.path.basename(folder) == "scipy" and not with_scipy:
            continue
        package = __name__ + folder.removeprefix(root).replace(os.sep, ".")
        for file in sorted(files):
            if file.endswith(".py") and not file.startswith("_"):
                importlib.import_module(f"{package}.{file.removesuffix('.py')}")


@functools.cache
def _index() -> dict[str, list[str]]:
    """The modules that have entries for each name, so that a compile imports only what it uses."""
    with open(os.path.join(os.path.dirname(__file__), "index.txt")) as file:
        return {name: modules for name, *modules in map(str.split, file)}
