"""Recognises SciPy's functions and classes, without importing it."""

import sys
from typing import Any

import numpy as np

# For each of SciPy's subpackages, the library's module that has stand-ins for its classes.
_STAND_INS = {"sparse": "sparse", "stats": "families", "interpolate": "splines"}


def public_name(thing: Any) -> str | None:
    """The name that SciPy documents for a function. The private module behind it changes between releases."""
    name = getattr(thing, "__name__", None)
    if not isinstance(name, str):
        return None
    if isinstance(thing, np.ufunc):
        modules = ["scipy.special", "scipy.special._ufuncs"]
    elif str(getattr(thing, "__module__", None)).startswith("scipy."):
        modules = [thing.__module__.partition("._")[0], "scipy.sparse"]
    else:
        return None
    for module in modules:
        if getattr(sys.modules.get(module), name, None) is thing:
            return f"{module}.{name}"
    return None


def stand_ins_for(cls: type) -> str | None:
    """The module whose `take_apart` may know this class."""
    package, _, rest = str(cls.__module__).partition(".")
    name = _STAND_INS.get(rest.partition(".")[0]) if package == "scipy" else None
    return name and f"anyjit.lib.stand_ins.scipy.{name}"
