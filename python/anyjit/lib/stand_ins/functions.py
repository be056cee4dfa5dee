"""`functools.partial`, and the getters of `operator`."""

import dataclasses
import functools
import operator
from typing import Any

from anyjit.lib.table import override


@dataclasses.dataclass(eq=False)
class Partial(functools.partial):
    function: Any
    bound: Any
    # `None` in place of an empty dict, which might be passed as a container.
    named: Any

    def __call__(self, /, *args, **kwargs):
        named = kwargs if self.named is None else {**self.named, **kwargs}
        return self.function(*self.bound, *args, **named)

    @staticmethod
    def in_python(function, bound, named):
        return functools.partial(function, *bound, **named or {})


def take_apart(partial):
    return Partial, [partial.func, partial.args, partial.keywords or None]


@override(functools.partial)
def make_partial(function, /, *args, **kwargs):
    return Partial(function, args, kwargs if kwargs else None)


@override(operator.itemgetter)
def item_getter(*keys):
    return lambda items: items[keys[0]] if len(keys) == 1 else tuple([items[key] for key in keys])


def _attribute(owner, path):
    for name in path.split("."):
        owner = getattr(owner, name)
    return owner


@override(operator.attrgetter)
def attribute_getter(*paths):
    return lambda owner: (
        _attribute(owner, paths[0]) if len(paths) == 1 else tuple([_attribute(owner, path) for path in paths])
    )
