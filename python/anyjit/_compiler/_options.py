"""A function's options, checked when it is decorated."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from collections.abc import Set as AbstractSet

import numpy as np

from anyjit import _core, config, types
from anyjit._compiler import _signatures

# Numba's keys. Those with no field below name work that is always done, or that does not arise.
_NUMBA_KEYS = (
    "comprehension",
    "fusion",
    "inplace_binop",
    "numpy",
    "prange",
    "reduction",
    "setitem",
    "stencil",
)
_NO_OFFLOAD = "no option asks for offload; call the function inside `with device_context(...)`"

_FASTMATH_FLAGS = frozenset(["afn", "arcp", "contract", "ninf", "nnan", "nsz", "reassoc"])
# Numba's switches for its own machinery. None of them changes what a function computes.
_WITHOUT_EFFECT = frozenset(
    """
    debug forceinline looplift no_cfunc_wrapper no_cpython_wrapper no_rewrites _dbg_extend_lifetimes
    _dbg_optnone _nrt
    """.split()
)
_REFUSED = {
    "forceobj": "use `jit`, which leaves to Python what it cannot compile",
    "pipeline_class": "Numba's compiler pipeline does not exist here; use `extending.overload`",
}

# The bit for each of NumPy's floating-point errors.
FLOAT_ERRORS = {"divide": 1, "over": 2, "under": 4, "invalid": 8}

# The keys that back ends have added to `parallel`, with their defaults.
registered: dict[str, object] = {}


class Options:
    """Making one checks the options, so a decorator does that at once, to fail where it is written.

    The compiler reads the attributes. `loops`, `expressions`, `reductions` and `assignments` say which
    of those become regions, if the decorator `mentions_parallel`. `widens` is `promotion="numba"`.
    """

    def __init__(
        self,
        parallel: bool | Mapping[str, object] | None = None,
        fastmath: object = False,
        boundscheck: bool | None = True,
        cache: bool = True,
        nogil: bool = False,
        nopython: bool = True,
        promotion: str = "numpy",
        error_model: str = "python",
        inline: object = "never",
        locals: Mapping[str, object] | None = None,
        overflow: str | None = None,
        **unknown: object,
    ) -> None:
        for name, remedy in _REFUSED.items():
            if unknown.pop(name, None):
                raise TypeError(f"the option `{name}` is not supported: {remedy}")
        unknown = {name: value for name, value in unknown.items() if name not in _WITHOUT_EFFECT}
        if "offload" in unknown or "target" in unknown:
            raise TypeError(_NO_OFFLOAD)
        if unknown:
            known = (
                "parallel, fastmath, boundscheck, cache, promotion, error_model, overflow, locals, inline, "
                "nogil and nopython"
            )
            raise TypeError(f"there is no option {min(unknown)!r}; the options are {known}")
        if promotion not in ("numpy", "numba"):
            raise ValueError(f'promotion is "numpy" or "numba", not {promotion!r}')
        if error_model not in ("python", "numpy"):
            raise ValueError(f'error_model is "python" or "numpy", not {error_model!r}')
        if overflow not in (None, "raise", "wrap"):
            raise ValueError(f'overflow is "raise" or "wrap", not {overflow!r}')
        if inline not in ("never", "always", True, False) and not callable(inline):
            raise ValueError(f'inline is "never", "always" or a function, not {inline!r}')
        boundscheck = boundscheck if config.BOUNDSCHECK is None else bool(config.BOUNDSCHECK)
        keys = _checked(parallel) if isinstance(parallel, Mapping) else dict.fromkeys(_NUMBA_KEYS, parallel)
        self.mentions_parallel = parallel is not None
        self.loops = bool(keys.get("prange", True))
        self.expressions = bool(keys.get("numpy", True))
        self.reductions = bool(keys.get("reduction", True))
        self.assignments = bool(keys.get("setitem", True) and keys.get("inplace_binop", True))
        self.registered = {key: keys[key] for key in sorted(keys) if key in registered}
        self.fastmath_flags = _fastmath_flags(fastmath)
        self.fastmath = bool(self.fastmath_flags)
        self.error_model = error_model
        self.locals = {name: _local_type(name, given) for name, given in (locals or {}).items()}
        self.boundscheck = boundscheck is None or bool(boundscheck)
        self.widens = promotion == "numba"
        self.wraps = self.widens if overflow is None else overflow == "wrap"
        self.math_raises = error_model == "python" and not self.fastmath and not self.widens
        self.holds_gil = self.widens and not nogil
        self.cache = bool(cache)
        self.is_fragment = False
        self.float_errors = 0

    def raising(self, float_errors: int) -> Options:
        """These options under NumPy's state of errors, which Numba's rules ignore."""
        made = copy.copy(self)
        made.float_errors = 0 if self.widens else float_errors
        return made


def raised_float_errors() -> int:
    return sum(FLOAT_ERRORS[name] for name, action in np.geterr().items() if action == "raise")


def _fastmath_flags(given: object) -> frozenset[str]:
    if isinstance(given, Mapping):
        given = {flag for flag, is_set in given.items() if is_set}
    if not isinstance(given, AbstractSet | list | tuple):
        return _FASTMATH_FLAGS if given else frozenset()
    if unknown := set(given) - _FASTMATH_FLAGS - {"fast"}:
        known = ", ".join(sorted(_FASTMATH_FLAGS))
        raise ValueError(f"`fastmath` has no flag {min(map(repr, unknown))}; the flags are fast, {known}")
    return _FASTMATH_FLAGS if "fast" in given else frozenset(given)


def _local_type(name: str, given: object) -> types.Type:
    found = _signatures.parse(given) if isinstance(given, str) else given
    if not isinstance(found, types.Type):
        raise TypeError(f"`locals` gives {name} the type {given!r}, which is not one such as anyjit.float32")
    return found


def _checked(keys: Mapping[str, object]) -> Mapping[str, object]:
    for key in keys:
        if key == "offload":
            raise ValueError(f'"offload" is no key of `parallel`: {_NO_OFFLOAD}')
        if key not in _NUMBA_KEYS and key not in registered:
            known = ", ".join(sorted([*_NUMBA_KEYS, *registered]))
            raise ValueError(f"`parallel` has no key {key!r}; the keys are {known}")
    return keys


def register_option(name: str, default: object) -> None:
    """Adds a key to `parallel={...}`. Compiled code reads it with `option(name)`."""
    if not isinstance(name, str) or name in _NUMBA_KEYS or name == "offload":
        raise ValueError(f"{name!r} cannot be the name of a new option")
    registered[name] = default
    _core.invalidate()


def option(name: str) -> object:
    """In compiled code, the function's value of the option, as a constant. In Python, its default."""
    if name not in registered:
        raise ValueError(f"there is no option {name!r}; add it with register_option")
    return registered[name]
