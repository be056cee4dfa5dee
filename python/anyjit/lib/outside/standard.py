"""Logging, warnings, clocks, `breakpoint` and `print` to a stream, each of which is a call into Python."""

import io
import logging
import time
import warnings

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.outside.calls import NOTHING, call
from anyjit.lib.table import override

_FLOAT, _INT, _BOOL = (("number", np.dtype(cls), True) for cls in (float, int, bool))
LOGGING = ("debug", "info", "warning", "error", "critical", "exception", "log")


def _define(function, result):
    @override(function)
    def in_python(*args, **keywords):
        return call(function, args, keywords, result)


for _name in LOGGING:
    for _owner in logging, logging.Logger, logging.LoggerAdapter:
        _define(getattr(_owner, _name), NOTHING)
for _owner in logging.Logger, logging.LoggerAdapter:
    _define(_owner.isEnabledFor, _BOOL)
for _name in "monotonic", "perf_counter", "process_time", "thread_time", "time":
    _define(getattr(time, _name), _FLOAT)
    _define(getattr(time, f"{_name}_ns"), _INT)
_define(io.TextIOWrapper.write, _INT)
_define(io.TextIOWrapper.flush, NOTHING)
_define(time.sleep, NOTHING)
_define(warnings.warn, NOTHING)


@override(breakpoint)
def stop():
    call(breakpoint, (), None, NOTHING, p.users_variables())


def print_to(*items, **keywords):
    call(print, items, keywords, NOTHING)
