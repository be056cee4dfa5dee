"""`functools.partial`, its decorators for inner functions, and the getters of `operator`."""

import dataclasses
import functools
import operator
from typing import Any

from anyjit.lib import primitives as p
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


@dataclasses.dataclass(eq=False)
class Cached:
    function: Any
    # From the least recently used to the most.
    results: Any
    limit: Any

    def __call__(self, /, *args):
        # Python files a lone `int` or `str` apart from what is equal to it.
        key = (len(args) == 1 and type(args[0]) in (int, str), args)
        at = p.find(self.results, key)
        if at >= 0:
            result = p.item_at(self.results, at)[1]
            if self.limit is not None:
                self.results[key] = self.results.pop(key)
            return result
        result = self.function(*args)
        self.results[key] = result
        if self.limit is not None and len(self.results) > max(self.limit, 0):
            for oldest in self.results:
                del self.results[oldest]
                break
        return result

    def cache_clear(self):
        self.results.clear()

    @staticmethod
    def in_python(function, results, limit):
        return functools.lru_cache(limit)(function)


@override(functools.cache)
def make_cache(function, /):
    return Cached(function, p.new_container("dict"), None)


@override(functools.lru_cache)
def make_limited_cache(maxsize=128):
    if maxsize is None or isinstance(maxsize, int):
        return lambda function: Cached(function, p.new_container("dict"), maxsize)
    return Cached(maxsize, p.new_container("dict"), 128)


@override(functools.wraps)
def wraps(wrapped):
    """An inner function has no attributes that compiled code could read."""
    return lambda wrapper: wrapper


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
