"""An `objmode` block, which is a call into Python that shares NumPy's error settings with compiled code."""

from anyjit._calling import _object_mode
from anyjit.lib import primitives as p
from anyjit.lib.outside import error_settings
from anyjit.lib.outside.calls import call
from anyjit.lib.table import at_compile_time

_outputs_of = at_compile_time(_object_mode.outputs_of)
_sets_errors = at_compile_time(_object_mode.sets_errors)


def run_block(function, offset, variables, errors):
    """`float_errors.rs` in the front end describes the bits of `errors`."""
    if _sets_errors(function, offset) and not p.follows_numba() and not p.in_region():
        p.set_float_errors()
    settings = error_settings.for_python(errors)
    outputs = _outputs_of(function, offset)
    return call(_object_mode.run_block, (function, offset, variables, *settings), None, outputs)
