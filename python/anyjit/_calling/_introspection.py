"""What Numba's users ask of a compiled function, beside calling it."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from anyjit import _core
from anyjit._calling._refusals import finishing_refusals
from anyjit._compiler import _signatures
from anyjit._compiler._lock import exclusive
from anyjit._compiler._targets import HOST
from anyjit.types import Form, Signature, Type

if TYPE_CHECKING:
    from anyjit._compiler._world import World


class Introspection:
    """A part of `Dispatcher`."""

    py_func: Any
    targetoptions: dict[str, Any]
    _declared: list[Signature]
    _programs: dict[Any, Any]
    _world: World

    @property
    def signatures(self) -> list[tuple[Type, ...]]:
        """The arguments' types in each declared signature, or else in each compiled one."""
        return [signature.args for signature in self._declared] or list(self._compiled())

    @property
    def nopython_signatures(self) -> list[Signature]:
        """The same as signatures. Only a declared one has a return type."""
        return list(self._declared) or [Signature(None, args) for args in self.signatures]

    @property
    def overloads(self) -> dict[tuple[Type, ...], Signature]:
        return {signature.args: signature for signature in self.nopython_signatures}

    @property
    def __code__(self) -> Any:
        return self.py_func.__code__

    @__code__.setter
    def __code__(self, code: Any) -> None:
        # A line profiler swaps in a marked copy.
        self.py_func.__code__ = code

    @property
    def __defaults__(self) -> Any:
        return self.py_func.__defaults__

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.py_func)

    @finishing_refusals
    @exclusive
    def compile(self: Any, signature: object) -> Any:
        """Compiles for a signature's arguments now, without running anything."""
        declared = _signatures.signature_of(signature)
        if len(declared.args) != len(self._signature.parameters):
            raise TypeError(f"the signature {declared} does not fit {self.__name__}{self._signature}")
        if self._declared and declared not in self._declared:
            self._declared = [*self._declared, declared]
            _core.invalidate()
        self._is_precompiled = True
        self._program(self._variants(declared)[0], overlapping=False, context=None)
        return self

    def enable_caching(self: Any) -> None:
        self.targetoptions["cache"] = self._options.cache = True

    def disable_compile(self: Any, val: bool = True) -> None:
        """Makes the signatures so far the only ones, as if they had been declared."""
        if val and not self.signatures:
            raise RuntimeError("compilation cannot be disabled before there is a signature")
        self._declared = self.nopython_signatures if val else []
        _core.invalidate()

    @finishing_refusals
    @exclusive
    def parallel_diagnostics(self: Any, signature: tuple[Type, ...] | None = None, level: int = 1) -> None:
        """Prints what `explain` says, for one of `signatures` or for each."""
        from anyjit._calling._explain import Explanation

        for args in self.signatures if signature is None else [signature]:
            print(Explanation(self._job(self._forms_for(args), HOST).remarks()))

    @finishing_refusals
    def inspect_llvm(self, signature: tuple[Type, ...] | None = None) -> Any:
        """The LLVM text for one of `signatures`, or a dict of it for each."""
        return self._code("llvm", signature)

    @finishing_refusals
    def inspect_asm(self, signature: tuple[Type, ...] | None = None) -> Any:
        """The assembly for one of `signatures`, or a dict of it for each."""
        return self._code("asm", signature)

    @finishing_refusals
    def inspect_types(self, file: Any = None, signature: tuple[Type, ...] | None = None) -> None:
        """Prints the typed IR for one of `signatures`, or for each."""
        for args in self.signatures if signature is None else [signature]:
            print(f"{self.py_func.__qualname__}{args}\n{self._code('ir', args)}", file=file)

    def _inspected_target(self) -> str:
        return "host"

    def _compiled(self) -> dict[tuple[Type, ...], tuple[Form, ...]]:
        return {
            tuple(_signatures.type_of(form, self._world.objects) for form in key[0]): key[0]
            for key in list(self._programs)
        }

    def _forms_for(self: Any, args: tuple[Type, ...]) -> tuple[Form, ...]:
        forms: tuple[Form, ...] = self._compiled().get(args) or self._variants(Signature(None, args))[0]
        return forms

    @exclusive
    def _code(self: Any, stage: str, args: tuple[Type, ...] | None) -> Any:
        from anyjit._calling._stages import code_of

        if args is None:
            return {each: self._code(stage, each) for each in self.signatures}
        return code_of(self, self._forms_for(args), self._inspected_target(), stage)
