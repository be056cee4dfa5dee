"""The modules that stored pickles name, and where each of them is now.

A pickle finds a class or a function by its module's name. So the name of a module that defines a public
object, or a function that rebuilds one, is part of the format. If such a module moves, it gets a row here.
"""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "anyjit._cfunc": "anyjit._calling._cfunc",
    "anyjit._compilable": "anyjit._calling._compilable",
    "anyjit._dispatcher": "anyjit._calling._dispatcher",
    "anyjit._explain": "anyjit._calling._explain",
    "anyjit._foreign": "anyjit._compiler._foreign",
    "anyjit._generators": "anyjit._calling._generators",
    "anyjit._guvectorize": "anyjit._ufuncs._guvectorize",
    "anyjit._kernels": "anyjit._calling._kernels",
    "anyjit._options": "anyjit._compiler._options",
    "anyjit._pickling": "anyjit._store._pickling",
    "anyjit._stencil": "anyjit._ufuncs._stencil",
    "anyjit._threads": "anyjit._calling._threads",
    "anyjit._typeof": "anyjit._calling._typeof",
    "anyjit._vectorize": "anyjit._ufuncs._vectorize",
    "anyjit.overlays._externs": "anyjit._compiler._externs",
    "anyjit.overlays._leaks": "anyjit._images._leaks",
    "anyjit.overlays._tables": "anyjit._compiler._tables",
}


class _Importer:
    """Python asks it last, so it does nothing until such a pickle is opened."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_MOVED[module.__name__])


def install() -> None:
    sys.meta_path.append(_Importer())
