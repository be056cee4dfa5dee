"""Numba's modules, and what stands for each of their members."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

import anyjit
from anyjit import errors
from anyjit.compat import everyday, refused

# The release whose interface this follows. Packages compare it with the least that they need.
VERSION = (0, 61, 2)

# Any module under these can be imported. A member that is not given below refuses at use.
_LOW_LEVEL = tuple(
    f"numba.{name}"
    for name in """
    cext cloudpickle core cpython experimental misc np parfors pycc stencils typed types
    """.split()
)
# Packages try to import these, to learn which threading layers there are.
_THREADING_LAYERS = ("numba.np.ufunc.omppool", "numba.np.ufunc.tbbpool")

_WARNINGS = """
    NumbaDebugInfoWarning NumbaDeprecationWarning NumbaExperimentalFeatureWarning NumbaIRAssumptionWarning
    NumbaInvalidConfigWarning NumbaParallelSafetyWarning NumbaPedanticWarning NumbaPendingDeprecationWarning
    NumbaSystemWarning NumbaTypeSafetyWarning
    """
_ERRORS = """
    ByteCodeSupportError CompilerError ConstantInferenceError DeprecationError ForbiddenConstruct
    ForceLiteralArg IRError LiteralTypingError LoweringError NotDefinedError NumbaAssertionError
    NumbaAttributeError NumbaIndexError NumbaKeyError NumbaNotImplementedError NumbaRuntimeError
    NumbaTypeError NumbaValueError RedefinedError RequireLiteralValue TypingError UnsupportedBytecodeError
    UnsupportedError UnsupportedParforsError UnsupportedRewriteError UntypedAttributeError VerificationError
    """


def _anyjit(path: str) -> Any:
    module, _, name = f"anyjit.{path}".rpartition(".")
    return getattr(importlib.import_module(module), name)


def _under_numba_rules(name: str, **defaults: object) -> Callable[..., Any]:
    decorator = getattr(anyjit, name)

    @functools.wraps(decorator)
    def with_defaults(*args: Any, **options: Any) -> Any:
        return decorator(*args, **{"promotion": "numba", **defaults, **options})

    inside = refused.Refused(
        f"calling {name} in compiled code", "define the function outside, and call it here"
    )
    anyjit.overlays.base.device_override(with_defaults, generated=True)(inside.refuse)
    with_defaults.__module__, with_defaults.__qualname__ = "numba", name
    return with_defaults


@functools.cache
def _errors() -> dict[str, object]:
    own = _WARNINGS.split()
    return {
        **{name: type(name, (errors.AnyjitWarning,), {"__module__": "numba.core.errors"}) for name in own},
        **dict.fromkeys(_ERRORS.split(), errors.TypingError),
        "InternalError": errors.InternalError,
        "NumbaError": errors.AnyjitError,
        "NumbaWarning": errors.AnyjitWarning,
        "NumbaPerformanceWarning": errors.ParallelWarning,
    }


@functools.cache
def _decorators() -> dict[str, object]:
    return {
        **{name: _under_numba_rules(name) for name in ("cfunc", "njit", "stencil")},
        "jit": _under_numba_rules("jit", nopython=True),
        **{name: _under_numba_rules(name, error_model="numpy") for name in ("vectorize", "guvectorize")},
    }


def _top() -> dict[str, object]:
    return {
        **_errors(),
        **_decorators(),
        "__version__": ".".join(map(str, VERSION)),
        "version_info": _Version(VERSION),
        "set_num_threads": everyday.set_num_threads,
        "get_parallel_chunksize": everyday.get_parallel_chunksize,
        "set_parallel_chunksize": everyday.set_parallel_chunksize,
        "generated_jit": refused.generated_jit,
        "errors": module("numba.core.errors"),
        "deferred_type": _anyjit("experimental.deferred_type"),
        "__all__": [name for name in anyjit.__all__ if name != "as_numba"],
    }


class _Version(tuple[int, ...]):
    major, minor, patch = VERSION
    short, full = VERSION[:2], VERSION


def _extending() -> dict[str, object]:
    from anyjit import extending

    def with_options(options: dict[str, Any]) -> dict[str, Any]:
        # With no options of its own an implementation takes its caller's, and so the promotion too.
        return {"promotion": "numba", **options} if options.keys() - {"cache"} else options

    def overload(function: object, jit_options: Any = None, *args: Any, **kwargs: Any) -> Any:
        return extending.overload(function, with_options(jit_options or {}), *args, **kwargs)

    def register_jitable(*function: Any, **options: Any) -> Any:
        return extending.register_jitable(*function, **with_options(options))

    return {"overload": overload, "register_jitable": register_jitable}


def _ufuncs() -> dict[str, object]:
    classes = {
        "DUFunc": _anyjit("_ufuncs._vectorize.Ufunc"),
        "GUFunc": _anyjit("_ufuncs._guvectorize.GeneralisedUfunc"),
    }
    return {**_top(), **classes}


def _dispatchers() -> dict[str, object]:
    return dict.fromkeys(["Dispatcher", "CPUDispatcher"], anyjit.Dispatcher)


def _typing() -> dict[str, object]:
    signature = anyjit.types.Signature
    return {"Signature": signature, "signature": lambda result, *args: signature(result, args)}


def _numpy_support() -> dict[str, object]:
    def is_nonelike(given: object) -> bool:
        return given is None or isinstance(given, anyjit.types.NoneType | anyjit.types.Omitted)

    return {"is_nonelike": is_nonelike, "numpy_version": tuple(map(int, np.__version__.split(".")[:2]))}


# The compiler counts references itself, so each of these gives the value as it is.
_RETURNS = ("impl_ret_borrowed", "impl_ret_new_ref", "impl_ret_untracked")

# For each module, the anyjit module that it passes names on to, and the members that it has beside those.
_MODULES: dict[str, tuple[str | None, Callable[[], dict[str, object]]]] = {
    "numba": ("anyjit", _top),
    "numba.core": (None, dict),
    "numba.core.ccallback": (None, lambda: {"CFunc": _anyjit("_calling._cfunc.CFunc")}),
    "numba.core.cgutils": ("anyjit.compat.intrinsics.cgutils", dict),
    "numba.core.decorators": (None, _decorators),
    "numba.core.dispatcher": (None, _dispatchers),
    "numba.core.errors": (None, _errors),
    "numba.core.extending": ("anyjit.extending", _extending),
    "numba.core.imputils": (
        None,
        lambda: dict.fromkeys(_RETURNS, lambda context, builder, type, value: value),
    ),
    "numba.core.registry": (None, _dispatchers),
    "numba.core.types": ("anyjit.types", dict),
    "numba.core.types.functions": ("anyjit.types", lambda: {"_header_lead": "No implementation of function"}),
    "numba.core.typing": (None, _typing),
    "numba.core.typing.typeof": (
        "anyjit._calling._typeof",
        lambda: {"typeof_impl": refused.low_level("typeof_impl")},
    ),
    "numba.core.typing.templates": (None, _typing),
    "numba.core.utils": (None, lambda: {"PYVERSION": sys.version_info[:2], "pysignature": inspect.signature}),
    "numba.cpython.unsafe.tuple": (None, lambda: {"tuple_setitem": everyday.tuple_setitem}),
    "numba.cuda.core": (None, dict),
    "numba.cuda.core.errors": (None, _errors),
    "numba.cuda.cudadrv": (None, dict),
    "numba.cuda.cudadrv.devicearray": ("anyjit.cuda", dict),
    "numba.cuda.np": (None, dict),
    "numba.cuda.np.numpy_support": ("anyjit._calling._typeof", _numpy_support),
    "numba.cuda.types": ("anyjit.types", dict),
    "numba.experimental": (
        "anyjit.experimental",
        lambda: {"jitclass": _under_numba_rules("jitclass")},
    ),
    "numba.experimental.structref": ("anyjit.experimental.structref", dict),
    "numba.extending": ("anyjit.extending", _extending),
    "numba.misc": (None, dict),
    "numba.misc.special": ("anyjit", dict),
    "numba.np": (None, dict),
    "numba.np.arrayobj": ("anyjit.compat.intrinsics.cgutils", dict),
    "numba.np.linalg": (None, lambda: {"_LAPACK": _anyjit("compat.lapack.Lapack")}),
    "numba.np.numpy_support": ("anyjit._calling._typeof", _numpy_support),
    "numba.np.unsafe.ndarray": (None, lambda: {"to_fixed_tuple": everyday.to_fixed_tuple}),
    "numba.typed": ("anyjit.typed", dict),
    "numba.typed.typeddict": ("anyjit.typed", dict),
    "numba.typed.typedlist": ("anyjit.typed", dict),
    "numba.types": ("anyjit.types", dict),
    **{
        f"numba.core.types.{part}": ("anyjit.types", dict)
        for part in (
            "abstract",
            "common",
            "containers",
            "iterators",
            "misc",
            "npytypes",
            "scalars",
        )
    },
    **{
        f"numba.np.ufunc{part}": ("anyjit", _ufuncs)
        for part in ("", ".decorators", ".dufunc", ".gufunc", ".parallel")
    },
}
# These are anyjit's own, so that assigning to a setting reaches it.
_SETTINGS = ("numba.config", "numba.core.config", "numba.cuda.core.config")
_CUDA = ("numba.cuda", "numba.cuda.random")
# Packages name these types in `isinstance` and in their own extensions. No value here has one.
_ABSENT_TYPES = frozenset(
    """
    ArrayCTypes ArrayFlags ArrayIterator BaseFunction BoundFunction Buffer ByteArray Bytes Callable CharSeq
    ClassInstanceType ClassType DeferredType Dispatcher Dummy EnumClass EnumMember ExceptionClass
    ExternalFunction ExternalFunctionPointer Function Generator IntEnumClass IntEnumMember IterableType
    IteratorType MemInfoPointer MemoryView Module NPDatetime NPTimedelta NestedArray
    NumPyRandomBitGeneratorType NumPyRandomGeneratorType Object Opaque Pair Phantom PyObject RangeType
    RawPointer Sequence SimpleIterableType SimpleIteratorType SliceLiteral SliceType StarArgTuple
    StarArgUniTuple TypeRef UnicodeCharSeq UnionType WrapperAddressProtocol
    """.split()
)
# In a signature, each of these takes any value that compiles.
_ABSENT_INSTANCES = ("ellipsis", "npy_rng", "pyobject", "slice2_type", "slice3_type")


def _is_under(name: str, packages: tuple[str, ...]) -> bool:
    return f"{name}.".startswith(tuple(f"{package}." for package in packages))


def has(name: str) -> bool:
    is_ours = name in _MODULES or name in _SETTINGS or _is_under(name, (*_LOW_LEVEL, "numba.cuda"))
    return is_ours and name not in _THREADING_LAYERS


@functools.cache
def _absent_type(name: str) -> type:
    def remember(self: Any, *args: object, **kwargs: object) -> None:
        anyjit.types.Type.__init__(self, str(kwargs.get("name", name)), anyjit.types.OPEN)

    return type(name, (anyjit.types.Type,), {"__init__": remember})


def _is_whole(name: str) -> bool:
    """Whether programs test this module for its members, so that a missing one must be absent."""
    return name == "numba.core.errors" or _MODULES.get(name, (None,))[0] == "anyjit.types"


def _member(owner: str, name: str) -> object:
    source, _ = _MODULES.get(owner, (None, dict))
    if f"{owner}.{name}" in _MODULES or f"{owner}.{name}" in (*_SETTINGS, *_CUDA, *_LOW_LEVEL):
        return module(f"{owner}.{name}")
    if not name.startswith("__"):
        if source is not None and hasattr(found := importlib.import_module(source), name):
            return getattr(found, name)
        if source == "anyjit.types" and name in _ABSENT_TYPES:
            return _absent_type(name)
        if source == "anyjit.types" and name in _ABSENT_INSTANCES:
            return anyjit.types.Type(name, anyjit.types.OPEN)
        if _is_under(owner, ("numba.cuda",)):
            return refused.cuda_member(name)
        if _is_under(owner, _LOW_LEVEL) and has(f"{owner}.{name}") and not _is_whole(owner):
            return refused.low_level(f"{owner}.{name}")
    raise AttributeError(
        f"{owner} has no attribute {name!r} under anyjit, which leaves that part of Numba out"
    )


@functools.cache
def module(name: str) -> ModuleType:
    if name in _SETTINGS:
        return anyjit.config
    if name in _CUDA:
        return importlib.import_module(name.replace("numba", "anyjit"))
    made = ModuleType(name, "anyjit, standing in for this module of Numba.")
    source, members = _MODULES.get(name, (None, dict))
    if source == "anyjit.types":
        vars(made)["__all__"] = [name for name in vars(anyjit.types) if not name.startswith("_")]
    vars(made).update(members(), __getattr__=functools.partial(_member, name), __path__=[])
    return made
