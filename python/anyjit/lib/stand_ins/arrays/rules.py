"""The table of what NumPy's functions do to each family of stand-ins, and what the families share."""

import operator

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.table import at_compile_time

# The rule for any ufunc that has none of its own.
ANY_UFUNC = "ufunc"

_rules = {}
_UFUNCS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "and_": np.bitwise_and,
    "or_": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
}
IN_PLACE = {getattr(operator, f"i{name.rstrip('_')}"): ufunc for name, ufunc in _UFUNCS.items()}
_UFUNCS |= {"neg": np.negative, "pos": np.positive, "abs": np.absolute, "invert": np.invert}
_UFUNCS |= {"eq": np.equal, "ne": np.not_equal, "lt": np.less, "le": np.less_equal}
_UFUNCS |= {"gt": np.greater, "ge": np.greater_equal}
OPERATORS = {getattr(operator, name): ufunc for name, ufunc in _UFUNCS.items()}


def named(names, *owners):
    """NumPy's functions and its arrays' methods with these names, as far as this release has them."""
    return [
        getattr(owner, name)
        for name in names.split()
        for owner in owners or (np, np.ndarray)
        if hasattr(owner, name)
    ]


def rule(family, functions):
    """Makes the decorated function answer these for a family.

    It gets the one that is called, and its arguments.
    """

    def decorate(implementation):
        _rules.update({(family, function): implementation for function in functions})
        return implementation

    return decorate


@at_compile_time
def rule_for(family, function):
    is_ufunc = getattr(function, "signature", "") is None and hasattr(function, "nin")
    return _rules.get((family, function), _rules.get((family, ANY_UFUNC)) if is_ufunc else None)


@at_compile_time
def ufunc_of(function):
    """The ufunc behind an operator, or a ufunc itself."""
    return (OPERATORS | IN_PLACE).get(function, function)


@at_compile_time
def method_named(name):
    found = getattr(np.ndarray, name, None)
    return found if callable(found) else None


@at_compile_time
def name_of(function):
    return function.__name__


def argument(args, named, at, name, default=None):
    """The one that may be given by position or by name."""
    return args[at] if at < len(args) else named[name] if name in named else default


def refuse_outputs(named):
    if named.get("out") is not None:
        p.refuse("`out` is not supported here with such arrays", "assign the result to a slice")


class StandIn:
    """The special methods of an array. A subclass has `shape` and `__getitem__`."""

    @property
    def ndim(self):
        return len(self.shape)

    @property
    def size(self):
        count = 1
        for extent in self.shape:
            count *= extent
        return count

    @property
    def T(self):
        return np.ndarray.transpose(self)

    def __len__(self):
        if not self.shape:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self):
        if not self.shape:
            raise TypeError("iteration over a 0-d array")
        return p.sequence(self.shape[0], lambda at: self[at])

    def __abs__(self):
        return np.absolute(self)

    def __eq__(self, other):
        # The rules answer, as for any operator.
        return NotImplemented

    __ne__ = __eq__
