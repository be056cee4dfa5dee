"""tqdm's progress bars. A loop tells its bar of its items only about as often as the bar is drawn."""

import contextlib
import functools
import sys

from anyjit.lib import primitives as p
from anyjit.lib.outside.calls import NOTHING, call
from anyjit.lib.stand_ins.handles import Bar, LoopBar
from anyjit.lib.table import override

with contextlib.suppress(ImportError):
    import tqdm.asyncio  # noqa: F401

# Importing the others may warn, so they are known only if the user has.
_MODULES = ("tqdm.std", "tqdm.asyncio", "tqdm.auto", "tqdm.notebook")


@functools.cache
def _define(cls):
    @override(cls)
    def make_bar(iterable=None, /, *args, **keywords):
        if iterable is None:
            return Bar(call(cls, (None, *args), keywords, ("handle",)))
        has_total = len(args) > 1 or "total" in keywords or not hasattr(iterable, "__len__")
        known = keywords if has_total else {**keywords, "total": len(iterable)}
        return LoopBar(call(cls, (None, *args), known, ("handle",)), p.iterable(iterable))

    if "write" in vars(cls):

        @override(vars(cls)["write"].__func__)
        def write(owner, *args, **keywords):
            call(_write, (owner, *args), keywords, NOTHING)


def _write(owner, *args, **keywords):
    owner.write(*args, **keywords)


@functools.cache
def _define_over_range(function, cls):
    @override(function)
    def make_bar_over_range(*args, **keywords):
        return cls(range(*args), **keywords)


def define_imported():
    """Runs as Python, whenever compiled code names something of tqdm's."""
    for module in filter(None, map(sys.modules.get, _MODULES)):
        _define(module.tqdm)
        _define_over_range(module.trange, module.tqdm)


define_imported()
