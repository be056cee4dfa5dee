"""Standing in for Numba."""

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# The folder whose `numba` calls `as_numba`.
SHIM_FOLDER = os.path.join(os.path.dirname(__file__), "path")


class _Importer:
    """Finds `numba` and its submodules in the layout, ahead of any Numba that is installed."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "numba":
            return None
        from anyjit.compat import layout

        return ModuleSpec(name, self, is_package=True) if layout.has(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        from anyjit.compat import layout

        return layout.module(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """The layout's modules find their members when asked."""


_IMPORTER = _Importer()


def as_numba() -> ModuleType:
    """Makes `import numba` give anyjit, under `promotion="numba"`, here and in worker processes.

    Call it before anything imports Numba. It returns the module.
    """
    from anyjit.compat import executed

    if _IMPORTER not in sys.meta_path:
        if sys.modules.get("numba") is not None:
            raise RuntimeError("Numba is already imported; call as_numba() first, or use `anyjit run`")
        sys.modules.pop("numba", None)
        executed.start_noting()
        sys.meta_path.insert(0, _IMPORTER)
        # multiprocessing, joblib and Dask hand `sys.path` to the processes that they spawn.
        if SHIM_FOLDER not in sys.path:
            sys.path.insert(min(1, len(sys.path)), SHIM_FOLDER)
    return importlib.import_module("numba")
