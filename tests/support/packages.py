"""Back ends as installed packages."""

import textwrap

from processes import write

PRELUDE = """
import dataclasses
from anyjit import DeviceError, overlays
from anyjit.backends import Backend, Description, Driver, Target


def backend_of(find_drivers, **changes):
    fields = {
        "interface": 1,
        "name": __name__,
        "table": overlays.MethodTable(__name__, overlays.opencl),
        "targets": [Target(__name__, "opencl-c")],
    }
    return Backend(find_drivers=find_drivers, **fields | changes)
"""


def install_backends(folder, **sources):
    """A package for each source, which defines `backend`. The folder is for Python's path."""
    for name, source in sources.items():
        files = {
            f"{name}/__init__.py": PRELUDE + textwrap.dedent(source),
            f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
            f"{name}-1.dist-info/entry_points.txt": f"[anyjit.backends]\n{name} = {name}:backend\n",
        }
        write(folder, files)
    return folder
