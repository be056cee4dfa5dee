"""A function's options, checked when it is decorated."""

from collections.abc import Mapping

from anyjit import _core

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

registered: dict[str, object] = {}


class Options:
    def __init__(
        self,
        parallel: bool | Mapping[str, object] = False,
        fastmath: object = False,
        boundscheck: bool | None = True,
        cache: bool = True,
        nogil: bool = True,
        nopython: bool = True,
        promotion: str = "numpy",
        **unknown: object,
    ) -> None:
        if "offload" in unknown or "target" in unknown:
            raise TypeError(_NO_OFFLOAD)
        if unknown:
            known = "parallel, fastmath, boundscheck, cache, nogil, nopython and promotion"
            raise TypeError(f"there is no option {min(unknown)!r}; the options are {known}")
        if promotion not in ("numpy", "numba"):
            raise ValueError(f'promotion is "numpy" or "numba", not {promotion!r}')
        keys = _checked(parallel) if isinstance(parallel, Mapping) else dict.fromkeys(_NUMBA_KEYS, parallel)
        self.loops = bool(keys.get("prange", True))
        self.expressions = bool(keys.get("numpy", True))
        self.reductions = bool(keys.get("reduction", True))
        self.assignments = bool(keys.get("setitem", True) and keys.get("inplace_binop", True))
        self.registered = {key: keys[key] for key in sorted(keys) if key in registered}
        self.fastmath = bool(fastmath)
        self.boundscheck = boundscheck is None or bool(boundscheck)
        self.widens = promotion == "numba"
        self.cache = bool(cache)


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
