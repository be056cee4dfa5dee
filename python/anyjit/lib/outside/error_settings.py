"""`np.seterr` and `np.geterr`, which are calls into Python, and what `np.errstate` is beside them.

The settings are NumPy's own. The bits of the errors that they raise are also in an array that each call has
to itself, where regions and kernels can read them.
"""

import dataclasses
from typing import Any

import numpy as np

from anyjit._compiler._options import FLOAT_ERRORS, raised_float_errors
from anyjit.lib import primitives as p
from anyjit.lib.addresses import for_each_call
from anyjit.lib.operands import INT64
from anyjit.lib.outside.calls import call
from anyjit.lib.table import override

_ACTIONS = ("ignore", "warn", "raise", "call", "print", "log")
_INT = ("number", INT64, True)
_RAISED = for_each_call(lambda: np.array([raised_float_errors()]), __name__, "raised")


def in_force(errors):
    """A frame's bits, of which the lowest four then say what is raised now."""
    if not p.sets_float_errors():
        return errors
    varying = ~(errors >> 4) & 15
    return errors & ~varying | int(p.read(_RAISED, (0,))) & varying


def for_python(errors):
    """The bits of the settings that Python does not have yet, and where it is to note what it then raises.

    `None` says that the code cannot follow a change, and `False` that none matters to it.
    """
    if p.follows_numba():
        return errors, False
    if p.sets_float_errors() and not p.in_region():
        return 0, _RAISED
    return in_force(errors), None


def _exchange(code, actions):
    """Runs as Python. Sets what a code has, or else some actions. Gives the old code, and what is raised now.

    A code has three bits for each kind of error.
    """
    if code >= 0:
        actions = (None, *(_ACTIONS[code >> 3 * at & 7] for at in range(len(FLOAT_ERRORS))))
    old = np.seterr(*actions)
    old_code = sum(_ACTIONS.index(old[name]) << 3 * at for at, name in enumerate(FLOAT_ERRORS))
    return old_code, raised_float_errors()


def _set(code, actions):
    if p.in_region():
        p.refuse(
            "NumPy's error settings cannot be set or read in a parallel region", "use `with np.errstate`"
        )
    old, raised = call(_exchange, (code, actions), None, ("tuple", (_INT, _INT)))
    if not p.follows_numba():
        p.set_float_errors()
        p.write(_RAISED, (0,), np.int64(raised))
    return old


@override(np.seterr)
def set_errors(all=None, divide=None, over=None, under=None, invalid=None):
    old = _set(-1, (all, divide, over, under, invalid))
    divide, over, under, invalid = [_ACTIONS[old >> 3 * at & 7] for at in (0, 1, 2, 3)]
    return {"divide": divide, "over": over, "under": under, "invalid": invalid}


@override(np.geterr)
def get_errors():
    return set_errors()


@dataclasses.dataclass
class Settings:
    """`np.errstate`, whose end undoes an `np.seterr` inside it too."""

    actions: Any
    saved: Any

    def __enter__(self):
        p.write(self.saved, (), np.int64(_set(-1, self.actions)))

    def __exit__(self, cls, exception, traceback):
        _set(int(p.read(self.saved, ())), ())
