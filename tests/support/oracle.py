"""Compares a compiled function with the same function under CPython and NumPy.

Each runs on its own copy of the arguments. They must agree on the result or the exception, on what was
printed, on all that can be reached from the arguments afterwards, and on what is shared among all of those.
"""

import collections
import contextlib
import copy
import dataclasses
import enum
import io
import itertools
import math
import operator
import types
import warnings

import anyjit
import numpy as np

HEAP_TYPE = 1 << 9
MUTABLE = (list, dict, set, collections.deque)
# On Windows NumPy has two classes for each integer of 32 bits, and for its dtype. Compiled code has one.
TWINS = [(np.intc, np.int32), (np.uintc, np.uint32)]
TWINS += [(type(np.dtype(twin)), type(np.dtype(sized))) for twin, sized in TWINS]


def parts(value):
    """The objects directly inside a container or a record, each with a name, or None for anything else."""
    if isinstance(value, dict):
        return {f".items()[{at}]": item for at, item in enumerate(value.items())}
    if isinstance(value, tuple | list | collections.deque):
        return {f"[{at}]": item for at, item in enumerate(value)}
    if isinstance(value, set | frozenset):
        return {f"<item {at}>": item for at, item in enumerate(sorted(value, key=repr))}
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f".{field.name}": getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, types.SimpleNamespace) or is_plain_instance(value):
        slots = [name for base in type(value).__mro__ for name in vars(base).get("__slots__", ())]
        attributes = getattr(value, "__dict__", {}) | {
            n: getattr(value, n) for n in slots if hasattr(value, n)
        }
        return {f".{name}": item for name, item in sorted(attributes.items())}
    return None


def is_plain_instance(value):
    *bases, _ = type(value).__mro__
    is_python = all("__dict__" in vars(base) or "__slots__" in vars(base) for base in bases[-1:])
    is_usual = not isinstance(value, enum.Enum | types.ModuleType | BaseException | type)
    is_usual = is_usual and not (callable(value) and type(value).__module__.startswith(("anyjit", "numpy")))
    return bool(bases) and is_python and is_usual and all(base.__flags__ & HEAP_TYPE for base in bases)


def walk(value, path="", around=()):
    """Each object that can be reached from a value, with the way to it."""
    yield path, value
    if id(value) not in around:
        for name, item in (parts(value) or {}).items():
            yield from walk(item, path + name, (*around, id(value)))


def owner_of(array):
    """The last array in a chain of views. `as_strided` puts an object of its own in the chain."""
    owner = base = array
    while (base := getattr(base, "base", None)) is not None:
        if isinstance(base, np.ndarray):
            owner = base
    return owner


def clone(value, memories):
    """A deep copy in which views keep their strides, and those that share memory still do.

    `memories` gets the copy of each array that owns memory.
    """
    twins = {}
    for _, array in walk(value):
        if type(array) in (np.ndarray, np.recarray) and not array.dtype.hasobject:
            twins[id(array)] = clone_array(array, memories)
    return copy.deepcopy(value, twins)


def clone_array(array, memories):
    owner = owner_of(array)
    if array.size == 0 or not (owner.flags.c_contiguous or owner.flags.f_contiguous):
        twin = array.copy(order="K")
    else:
        if id(owner) not in memories:
            memories[id(owner)] = owner.ravel(order="K").copy()
        offset = array.ctypes.data - owner.ctypes.data
        twin = type(array)(array.shape, array.dtype, memories[id(owner)], offset, array.strides)
    twin.flags.writeable = array.flags.writeable
    return twin


@dataclasses.dataclass
class Outcome:
    result: object
    error: Exception | None
    printed: str
    args: tuple
    kwargs: dict
    # All the memory behind the arguments' arrays, also what lies between and around a view's elements.
    memory: list
    # The arguments' containers and arrays from before the call, which it may have moved or dropped.
    passed: list


def run(function, args, kwargs=None):
    memories, result, error = {}, None, None
    args, kwargs = clone((args, kwargs or {}), memories)
    passed = [item for _, item in walk((args, kwargs)) if isinstance(item, (*MUTABLE, np.ndarray))]
    with (
        contextlib.redirect_stdout(io.StringIO()) as printed,
        np.errstate(all="ignore"),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            result = function(*args, **kwargs)
        except (anyjit.AnyjitError, anyjit.AnyjitWarning):
            raise
        except Exception as raised:
            error = raised
    return Outcome(result, error, printed.getvalue(), args, kwargs, list(memories.values()), passed)


@contextlib.contextmanager
def regions_backwards():
    """Has the host take each region's iterations last first, so that a race shows every time."""
    anyjit._core.run_backwards(True)
    try:
        yield
    finally:
        anyjit._core.run_backwards(False)


def class_of(value):
    return next((sized for twin, sized in TWINS if type(value) is twin), type(value))


def assert_same(actual, expected, ulps=0, scale=0, path="the value"):
    """The same types, shapes and values, and with no `ulps` the same signs of zeros.

    Floats may be `ulps` off, at their own size or else at `scale`.
    """
    for (name, own), (_, wanted) in zip(walk(actual, path), walk(expected, path)):
        assert class_of(own) is class_of(wanted), f"{name} is {own!r}, which is not of the type of {wanted!r}"
        if (inside := parts(wanted)) is not None:
            assert parts(own).keys() == inside.keys(), f"{name} is {own!r} instead of {wanted!r}"
        elif isinstance(wanted, np.ma.MaskedArray) and wanted is not np.ma.masked:
            for part in "data", "mask", "fill_value":
                assert_same(getattr(own, part), getattr(wanted, part), ulps, scale, f"{name}.{part}")
        elif isinstance(wanted, np.ndarray | np.generic | float | complex):
            assert_same_numbers(np.asarray(own), np.asarray(wanted), ulps, scale, name)
        elif isinstance(wanted, np.random.Generator):
            assert_same(own.bit_generator.state, wanted.bit_generator.state, path=f"the state of {name}")
        elif isinstance(wanted, np.random.RandomState):
            assert_same(own.get_state(False), wanted.get_state(False), path=f"the state of {name}")
        elif isinstance(wanted, np.random.SeedSequence):
            assert_same(own.state, wanted.state, path=f"the state of {name}")
        elif isinstance(wanted, np.polynomial._polybase.ABCPolyBase):
            fields = operator.attrgetter("coef", "domain", "window", "symbol")
            assert_same(fields(own), fields(wanted), ulps, scale, name)
        elif isinstance(wanted, np.poly1d):
            assert_same(own.coefficients, wanted.coefficients, ulps, scale, name)
        else:
            assert own is wanted or own == wanted, f"{name} is {own!r} instead of {wanted!r}"


def narrowed(actual, expected):
    """A result in which each number that only has a wider type than the expected one has that one's."""
    if type(actual) is type(expected) and type(actual) in (tuple, list) and len(actual) == len(expected):
        items = list(map(narrowed, actual, expected))
        is_changed = any(item is not own for item, own in zip(items, actual))
        return type(actual)(items) if is_changed else actual
    if type(actual) is type(expected) or not (is_plain_number(actual) and is_plain_number(expected)):
        return actual
    # Python compares exactly, where NumPy would round one to the other's type.
    own, wanted = (x.item() if isinstance(x, np.generic) else x for x in (actual, expected))
    is_equal = own == wanted or (own != own and wanted != wanted)
    has_same_sign = own != 0 or math.copysign(1, own.real) == math.copysign(1, wanted.real)
    return (
        expected
        if is_equal and has_same_sign and type(type(actual)(0) + type(expected)(0)) is type(actual)
        else actual
    )


def is_plain_number(value):
    return type(value) in (int, float, complex) or isinstance(value, np.number)


def assert_same_numbers(actual, expected, ulps, scale, name):
    kind, wanted_kind = (actual.dtype, actual.shape), (expected.dtype, expected.shape)
    assert kind == wanted_kind, f"{name} has the type and shape {kind} instead of {wanted_kind}"
    if expected.dtype.names:
        for field in expected.dtype.names:
            assert_same_numbers(actual[field], expected[field], ulps, scale, f"{name}[{field!r}]")
    elif not expected.dtype.hasobject and actual.tobytes() == expected.tobytes():
        return
    elif expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(actual, expected, name)
    elif ulps:
        info = np.finfo(expected.dtype)
        slack = ulps * (info.eps * scale + info.smallest_subnormal)
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(actual, expected, rtol=ulps * info.eps, atol=slack, err_msg=name)
    else:
        for own, wanted in (actual.real, expected.real), (actual.imag, expected.imag):
            np.testing.assert_array_equal(own, wanted, name)
            signs = [np.signbit(part) & (part == 0) for part in (own, wanted)]
            np.testing.assert_array_equal(*signs, f"the signs of the zeros in {name}")


def sharing_in(outcome):
    """Which containers are one object, which arrays share memory, and where each view of an argument lies."""
    facts = set()
    named = [
        *((f"what was passed [{at}]", item) for at, item in enumerate(outcome.passed)),
        *walk(outcome.result, "result"),
        *walk(outcome.args, "args"),
        *walk(outcome.kwargs, "kwargs"),
    ]
    first_names, made = {}, []
    for name, item in named:
        if isinstance(item, MUTABLE) and first_names.setdefault(id(item), name) != name:
            facts.add(f"{name} is {first_names[id(item)]}")
        if not isinstance(item, np.ndarray) or item.size == 0:
            continue
        for at, memory in enumerate(outcome.memory):
            if np.may_share_memory(item, memory):
                offset = item.ctypes.data - memory.ctypes.data
                steps = [stride for stride, extent in zip(item.strides, item.shape) if extent > 1]
                facts.add(f"{name} is at {offset} in memory {at}, with the steps {steps}")
                break
        else:
            made.append((name, item))
    for (name, item), (other_name, other) in itertools.combinations(made, 2):
        if np.shares_memory(item, other):
            facts.add(f"{name} shares memory with {other_name}")
    return facts


def assert_same_outcome(actual, expected, ulps=0, scale=0, messages=True, wider=False):
    """With `wider`, a number in the result may have a wider type, if its value is exactly the same."""
    if wider:
        actual = dataclasses.replace(actual, result=narrowed(actual.result, expected.result))
    assert type(actual.error) is type(expected.error), f"{actual.error!r} instead of {expected.error!r}"
    assert not messages or str(actual.error) == str(expected.error), f"{actual.error} / {expected.error}"
    assert actual.printed == expected.printed, f"{actual.printed!r} instead of {expected.printed!r}"
    for part in "result", "args", "kwargs", "memory", "passed":
        assert_same(getattr(actual, part), getattr(expected, part), ulps, scale, part)
    own, wanted = sharing_in(actual), sharing_in(expected)
    assert own == wanted, f"only compiled: {sorted(own - wanted)}; only plain: {sorted(wanted - own)}"


def compare(compiled, *args, ulps=0, scale=0, messages=True, wider=False, kwargs=None):
    """Checks a compiled function against its plain one, and gives its result or its exception."""
    expected, actual = run(compiled.py_func, args, kwargs), run(compiled, args, kwargs)
    assert_same_outcome(actual, expected, ulps, scale, messages, wider)
    return actual.result if actual.error is None else actual.error


def check(function, *args, ulps=0, scale=0, messages=True, wider=False, kwargs=None, **options):
    """`compare`, for a plain function and the options to compile it with."""
    compiled = anyjit.njit(function, cache=False, **options)
    return compare(compiled, *args, ulps=ulps, scale=scale, messages=messages, wider=wider, kwargs=kwargs)
