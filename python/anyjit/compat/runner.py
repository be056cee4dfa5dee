"""`anyjit run`."""

import os
import sys
from typing import NoReturn

from anyjit import _system
from anyjit.compat import SHIM_FOLDER


def run(arguments: list[str]) -> NoReturn:
    """Becomes Python itself, so that the program's arguments, tracebacks and exit status are as usual."""
    path = os.pathsep.join(filter(None, [SHIM_FOLDER, os.environ.get("PYTHONPATH")]))
    sys.stdout.flush()
    _system.replace_process([sys.executable, *arguments], os.environ | {"PYTHONPATH": path})
