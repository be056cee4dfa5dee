"""Under `anyjit run`, keeps `import numba` from finding a real Numba ahead of this folder on the path.

pytest puts an installed package's folder first. This runs as Python starts, and imports nothing of anyjit.
"""

import itertools
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec

FOLDER = os.path.dirname(__file__)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [FOLDER]) if name == "numba" else None


def _run_the_hidden_module() -> None:
    """Python imports only the first module of this name, and the user may have one too."""
    later = list(itertools.takewhile(lambda entry: entry != FOLDER, reversed(sys.path)))[::-1]
    spec = PathFinder.find_spec(__name__, later)
    if spec is not None and spec.loader is not None:
        module = sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _Finder())
_run_the_hidden_module()
