"""Loggers, streams and progress bars that are arguments, or are made by a call. They stay with Python."""

import dataclasses
from typing import Any

import numpy as np

from anyjit._calling._python_calls import handle_of, object_for
from anyjit.lib import primitives as p
from anyjit.lib.outside.calls import NOTHING, call
from anyjit.lib.python import iterators

_INT, _BOOL = (("number", np.dtype(cls), True) for cls in (int, bool))
# For each kind of object, the methods that compile and what they give.
_METHODS = {
    "Logger": dict.fromkeys(("debug", "info", "warning", "error", "critical", "exception", "log"), NOTHING)
    | {"isEnabledFor": _BOOL},
    "Stream": {"write": _INT, "flush": NOTHING},
    "Bar": dict.fromkeys(
        ("update", "close", "refresh", "reset", "set_description", "set_postfix", "set_postfix_str", "write"),
        NOTHING,
    ),
}


def _method(name, result):
    def in_python(self, /, *args, **keywords):
        return call(Method(self, name), args, keywords, result)

    return in_python


@dataclasses.dataclass(eq=False)
class Method:
    owner: Any
    name: Any

    in_python = staticmethod(getattr)


@dataclasses.dataclass(eq=False)
class Handle:
    number: Any

    in_python = staticmethod(object_for)


class Logger(Handle):
    pass


class Stream(Handle):
    pass


class Bar(Handle):
    def __enter__(self):
        return self

    def __exit__(self, cls, exception, traceback):
        self.close()


for _class in Logger, Stream, Bar:
    for _name, _result in _METHODS[_class.__name__].items():
        setattr(_class, _name, _method(_name, _result))


@dataclasses.dataclass(eq=False)
class LoopBar(Bar):
    """A progress bar around the items of a loop."""

    items: Any

    def __iter__(self):
        # How many items the bar has been told of, and at how many it is to be told again.
        counts = np.zeros(2, np.int64)
        items = p.iterable(self.items)

        def step(at):
            if at >= counts[1]:
                counts[1] = at + call(_advance, (Bar(self.number), at - int(counts[0])), None, _INT)
                counts[0] = at
            found = iterators.step(items, at)
            if found is None:
                call(_finish, (Bar(self.number), at - int(counts[0])), None, NOTHING)
            return found

        return p.sequence(None, None, step)

    @staticmethod
    def in_python(number, items):
        return object_for(number)


def _advance(bar, count):
    """Gives how many items may go by before the next call.

    The bar works that out from its own refresh rate.
    """
    if bar.disable:
        return 2**62
    bar.update(count)
    return max(int(bar.miniters or 0), min(bar.n, 2**20) // 8, 1)


def _finish(bar, count):
    bar.update(count)
    bar.close()


def take_apart(value, kind):
    return globals()[kind], [handle_of(value)]
