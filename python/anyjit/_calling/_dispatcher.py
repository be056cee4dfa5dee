"""`njit`, and the slow path of a call: choosing what to compile, and finding or compiling it."""

from __future__ import annotations

import contextlib
import enum
import functools
import inspect
import typing
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, Generic, Self, overload

from anyjit import _core, _store, config, errors
from anyjit._calling._introspection import Introspection
from anyjit._calling._refusals import finishing_refusals
from anyjit._compiler import _names, _profiling, _reports, _signatures, _source
from anyjit._compiler._lock import compiling, exclusive
from anyjit._compiler._options import Options, raised_float_errors
from anyjit._compiler._reads import History, Reads, pin_constants
from anyjit._compiler._targets import HOST, Target
from anyjit._compiler._world import World
from anyjit._devices import DeviceContext
from anyjit.types import Form, Signature

if TYPE_CHECKING:
    from typing_extensions import ParamSpec, TypeVar

    from anyjit._calling._explain import Explanation

    P = ParamSpec("P", default=...)
    R = TypeVar("R", default=Any)
else:
    P, R = typing.ParamSpec("P"), typing.TypeVar("R")

T = typing.TypeVar("T")

_WARNINGS = {"Parallel": errors.ParallelWarning, "Narrowing": errors.NarrowingWarning}

# Past this, a value that is a constant to the compiler is being varied as if it were data.
_MAX_PROGRAMS = 1000
# Past this many programs, no more are made for particular lengths of rows.
_MAX_FOR_ROWS = 32


class Dispatcher(_core.Dispatcher, Introspection, Generic[P, R]):
    """A compiled function. It keeps one program for each kind of arguments and each device.

    The Rust base class makes the calls. It comes here only on a miss, to `_specialise`, and when a program
    has left regions on the host, to `_fall_back`.
    """

    __name__: str
    __qualname__: str

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

        def __get__(self, instance: object, owner: type | None = None) -> Any: ...

    def __new__(cls, function: FunctionType, declared: list[Signature], options: dict[str, Any]) -> Self:
        return super().__new__(cls, _plain_parameters(function))

    def __init__(self, function: FunctionType, declared: list[Signature], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.py_func = function
        self._declared, self._options, self._source = declared, Options(**options), _source.pin(function)
        self.targetoptions = {"nopython": True, **options}
        self._world = World(function)
        # Each with the `_core.generation()` at which it was last known to be current.
        self._programs: dict[object, tuple[int, _core.Program]] = {}
        self._is_precompiled = False
        self._warned: set[object] = set()
        for signature in declared:
            if len(signature.args) != len(self._signature.parameters):
                raise TypeError(f"the signature {signature} does not fit {self.__name__}{self._signature}")

    def __repr__(self) -> str:
        return f"<compiled function {self.__qualname__}>"

    def __reduce__(self) -> str | tuple[Any, ...]:
        from anyjit._store._pickling import reduce_dispatcher

        return reduce_dispatcher(self)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def recompile(self) -> None:
        """Makes the next calls read `targetoptions` again, and under Numba's rules the globals."""
        with compiling:
            self._options = Options(**self.targetoptions)
            self._world.snapshot.clear()
            self._world.history = History()
            self._programs.clear()
            vars(self).pop("_pickle_key", None)
            _core.invalidate()

    @finishing_refusals
    @exclusive
    def inspect(self, /, *args: object, target: str = "host", stage: str = "asm", **kwargs: object) -> Any:
        """The code for these arguments, without running it or needing the device.

        The targets are "host", "spirv", "opencl-c", such as "cuda:sm_90" and "amdgpu:gfx90a", and any
        device's `target`. The stages are "ir", "llvm" and "asm", which are text, and "binary", which is
        bytes. A pass's name gives the IR after it, and "passes" that after each.
        """
        from anyjit._calling._stages import code_of

        def look(forms: tuple[Form, ...], called: Target) -> Any:
            return code_of(self, forms, target, stage, called.row_lengths if target == "host" else ())

        return self._as_called(look, *args, **kwargs)

    @finishing_refusals
    @exclusive
    def explain(self, /, *args: object, **kwargs: object) -> Explanation:
        """Says for each line what is fused, vectorised, threaded or offloaded, and which checks remain.

        It is for these arguments and the device that a call would use, and runs nothing.
        """
        from anyjit._calling._explain import Explanation

        remarks = self._as_called(lambda forms, target: self._job(forms, target).remarks(), *args, **kwargs)
        return Explanation(remarks)

    def _as_called(
        self, look: Callable[[tuple[Form, ...], Target], Any], /, *args: object, **kwargs: object
    ) -> Any:
        """What `look` gives for the forms and the target that a call with these arguments would have."""
        while True:
            plan = self._world.planner.plan
            try:
                context, row_lengths, strings = self._setting_of(args, kwargs)
            except Exception as refusal:
                from anyjit._calling._adapting import call_adapted

                with contextlib.suppress(errors.TypingError):
                    if isinstance(refusal, errors.TypingError):
                        self._replan(args, kwargs, None, plan, 0, refusal)
                        continue
                return call_adapted(self, functools.partial(self._as_called, look), args, kwargs, refusal)
            try:
                return self._in_any_way(look, args, kwargs, self._target_of(context, row_lengths))
            except errors.TypingError as refusal:
                self._replan(args, kwargs, context, plan, strings, refusal)

    def _in_any_way(
        self,
        look: Callable[[tuple[Form, ...], Target], Any],
        args: tuple[object, ...],
        kwargs: dict[str, object] | None,
        target: Target,
    ) -> Any:
        """What `look` gives for the first way to pass lists that it does not refuse."""
        refusals, tried = [], set()
        for lists in range(_core.LIST_WAYS):
            try:
                if (forms := self._forms(args, kwargs, lists)) not in tried:
                    tried.add(forms)
                    return look(forms, target)
            except errors.TypingError as refusal:
                if self._world.planner.is_outdated:
                    raise
                refusals.append(refusal)
        # The clearest refusal is one that is not only about how a list was passed.
        raise min(refusals, key=lambda refusal: refusal._needs_container)

    @exclusive
    def _replan(
        self,
        args: tuple[object, ...],
        kwargs: dict[str, object] | None,
        context: DeviceContext | None,
        plan: _core.Plan | None,
        strings: int,
        refusal: errors.TypingError,
    ) -> None:
        """Finds another way to pass the objects and strings of a call that was refused, or else raises."""

        def attempt() -> None:
            target = self._target_of(context, ())
            self._in_any_way(lambda forms, target: self._job(forms, target).remarks(), args, kwargs, target)

        planner = self._world.planner
        try:
            if plan is planner.plan:
                planner.revise(refusal, strings, attempt)
        except errors.TypingError as error:
            from anyjit._compiler._advice import for_extension_types

            raise for_extension_types(error, [*args, *(kwargs or {}).values()]) from error.__cause__
        finally:
            self._follow(planner.plan)

    def _planned(self, attempt: Callable[[], T]) -> T:
        """What a compile with no call gives, once the plan allows for the objects that it uses."""
        while True:
            try:
                return attempt()
            except errors.TypingError as refusal:
                self._world.planner.revise(refusal, 0, lambda: None)
                self._follow(self._world.planner.plan)

    def _target_of(self, context: DeviceContext | None, row_lengths: Sequence[int]) -> Target:
        """The host's code is specialised on short rows, unless the user has said what is to be compiled."""
        target = context._target if context else HOST
        is_settled = self._declared or self._is_precompiled or len(self._programs) >= _MAX_FOR_ROWS
        if is_settled or target.name != "host" or not any(row_lengths):
            return target
        return target._replace(row_lengths=tuple(row_lengths))

    @property
    def _plain(self) -> FunctionType | None:
        """What `disable_jit` runs in its place. The library's functions have no meaning in Python."""
        return None if _source.is_library(self.py_func) else self.py_func

    @functools.cached_property
    def _signature(self) -> Any:
        return inspect.signature(self.py_func, follow_wrapped=False)

    def _bind(self, args: tuple[object, ...], kwargs: dict[str, object] | None) -> list[object]:
        signature, defaults = self._signature, _names.defaults_of(self.py_func)
        if any(
            each.default is not defaults.get(name, each.empty) for name, each in signature.parameters.items()
        ):
            signature = self._signature = inspect.signature(self.py_func, follow_wrapped=False)
        try:
            bound = signature.bind(*args, **kwargs or {})
        except TypeError as error:
            raise TypeError(f"{self.__qualname__}(): {error}") from None
        bound.apply_defaults()
        return list(bound.arguments.values())

    def _forms(
        self, args: tuple[object, ...], kwargs: dict[str, object] | None, lists: int = 0
    ) -> tuple[Form, ...]:
        with self._world.forgetting_on_failure():
            return self._accepted(self._passed_forms(args, kwargs, lists))

    def _passed_forms(
        self, args: tuple[object, ...], kwargs: dict[str, object] | None, lists: int
    ) -> tuple[Form, ...]:
        return _core.forms_of(self._world, self._bind(args, kwargs), lists, self._world.planner.plan)

    def _accepted(self, forms: tuple[Form, ...]) -> tuple[Form, ...]:
        """The forms to compile for, which are a signature's if there are any. Other arguments are refused."""
        if self._declared:
            choices = [[arg.form for arg in signature.args] for signature in self._declared]
            best = _core.best_signature(self._world, choices, forms)
            if best is None:
                given = ", ".join(repr(_signatures.type_of(form, self._world.objects)) for form in forms)
                known = "; ".join(map(repr, self._declared))
                error = errors.refusal(
                    f"no signature of {self.__name__} takes ({given}). It has: {known}",
                    "convert the arguments, or add a signature for them",
                )
                error._is_of_signature = True
                raise error
            forms = tuple(map(_signatures.as_declared, forms, choices[best]))
        for name, form in zip(self._signature.parameters, forms):
            self._check_argument(name, form)
        return forms

    def _variants(self, signature: Signature) -> list[tuple[Form, ...]]:
        """The forms that calls with this signature usually have."""
        return _signatures.variants(signature)

    def _check_argument(self, name: str, form: Form) -> None:
        match form:
            case ("number", "uint64", True) if self._options.wraps:
                raise OverflowError(f"the argument `{name}` does not fit in a signed 64-bit int")
            case ("object", number) if self._world.identify(self._world.objects[number]).kind == "instance":
                given = type(self._world.objects[number])
                if issubclass(given, enum.Enum):
                    return
                remedy = "pass numbers, arrays, strings or functions, or tuples or objects that hold them"
                remedy = "pass its values, from .to_numpy()" if hasattr(given, "to_numpy") else remedy
                raise errors.refusal(
                    f"{self.__name__}() cannot take a value of type {given.__name__} for `{name}`", remedy
                )
            case ("object with", parts, names, _):
                for attribute, part in zip(names, parts):
                    self._check_argument(f"{name}.{attribute}", part)
            case (_, tuple(items), *_):
                for item in items:
                    self._check_argument(name, item)

    @exclusive
    def _specialise(
        self,
        args: tuple[object, ...],
        kwargs: dict[str, object] | None,
        context: DeviceContext | None,
        overlapping: bool,
        way: tuple[int, _core.Plan | None],
        row_lengths: list[int],
    ) -> _core.Program:
        """The program for a call. `way` numbers how lists are passed, and has the plan for the rest."""
        lists, plan = way
        if plan is not self._world.planner.plan:
            raise errors.refusal("the way to pass this call's objects has just changed", "call it again")
        forms = self._forms(args, kwargs, lists)
        program = self._program(forms, overlapping, context, row_lengths)
        if self._declared:
            # A signature promises writable arrays, which matters only for those that are written.
            actual = self._passed_forms(args, kwargs, lists)
            arrays = zip(program.written, _signatures.writability(actual))
            if any(written and not writable for written, writable in arrays):
                forms = tuple(map(_signatures.with_writability, forms, actual))
                program = self._program(forms, overlapping, context)
        for kind, message, trace in program.notices(self._world):
            if kind in _WARNINGS:
                self._warn_once(_WARNINGS[kind], message, trace)
        if self._world.planner.confirm(forms):
            self._follow(self._world.planner.plan)
        return program

    def _job(self, forms: tuple[Form, ...], target: Target, overlapping: bool = False) -> _core.Job:
        self._world.host_stack, self._world.device_stack = target.host_stack, target.stack
        self._world.float_errors = raised_float_errors()
        if self._options.fastmath:
            # The user lets a device flush them, and make do with the precision that it has.
            target = target._replace(subnormals32=True, narrows_floats=not target.float64)
        # A list that is reached in two ways sees the stores to it only as a container.
        boxes_all = overlapping and any(program.has_containers for _, program in self._programs.values())
        history = self._world.history
        # With no compiler, only an image's constants can serve.
        self._world.reads = Reads(history, boxes_all, _store.has_llvm, self._world.planner.plan)
        return _core.Job(self._world, self, forms, overlapping, target, config.INLINE_BUDGET)

    def _program(
        self,
        forms: tuple[Form, ...],
        overlapping: bool,
        context: DeviceContext | None,
        row_lengths: Sequence[int] = (),
    ) -> _core.Program:
        target, device = self._target_of(context, row_lengths), context.device._driver if context else None
        key = (forms, overlapping, target != HOST and (device, target), raised_float_errors())
        generation = _core.generation()
        checked, program = self._programs.get(key, (None, None))
        if program is None and len(self._programs) >= _MAX_PROGRAMS:
            raise errors.refusal(
                f"{self.__name__}() has been compiled for {_MAX_PROGRAMS} kinds of arguments, the limit",
                "each new function, length of tuple or string that must be a constant is a kind; "
                "pass numbers or arrays",
            )
        if program is None or checked != generation or not program.holds():
            try:
                program = self._obtain(
                    functools.partial(self._job, forms, target, overlapping), device, program
                )
            except errors.TypingError:
                # The user may mend a global and try again.
                if not self._programs:
                    self._world.snapshot.clear()
                raise
            except errors.ImageError as absence:
                program = self._strided_program(forms, overlapping, context, absence)
        self._programs[key] = (generation, program)
        return program

    def _obtain(
        self, new_job: Callable[[], _core.Job], device: object, last: _core.Program | None
    ) -> _core.Program:
        """The program for the current globals. Those that have changed are constants only if they must be."""

        def attempt() -> Reads | None:
            try:
                new_job().remarks()
            except errors.TypingError:
                return self._world.reads
            return None

        try:
            return self._find_or_compile(new_job(), device, last)
        except errors.TypingError:
            if not pin_constants(self._world.history, self._world.reads, attempt):
                raise
        return self._find_or_compile(new_job(), device, last)

    def _find_or_compile(self, job: _core.Job, device: object, last: _core.Program | None) -> _core.Program:
        loaded = self._world.history.programs
        others = [program for own, program in loaded if own is device]
        for known in others if last is None else [last, *others]:
            if (program := known.renewed(job)) is not None:
                return known if known is last and known.holds() else program
        program = _store.obtain(self, job, self._options.cache, self._world)
        loaded.appendleft((device, program))
        if _profiling.is_wanted():
            _profiling.announce(program, self)
        return program

    def _strided_program(
        self, forms: tuple[Form, ...], overlapping: bool, context: DeviceContext | None, absence: Exception
    ) -> _core.Program:
        """With no compiler, an image's code for arrays of any layout serves for contiguous ones."""
        # Code that allows any order of axes keeps the order of the results, so it is tried first.
        has_order = any(map(_signatures.has_permuted, forms))
        permuted = tuple(map(_signatures.as_permuted, forms)) if has_order else forms
        for others in permuted, tuple(map(_signatures.as_strided, forms)):
            if others != forms:
                with contextlib.suppress(errors.ImageError):
                    return self._program(others, overlapping, context)
        raise absence

    def _fall_back(self, program: _core.Program, context: DeviceContext) -> None:
        for kind, message, trace in program.notices(self._world):
            if kind == "Offload" and context.strict:
                raise errors.OffloadError(_reports.located(message, trace))
            if kind == "Offload":
                (context._parent or context).fallbacks += 1
                self._warn_once(errors.OffloadWarning, message, trace)

    def _warn_once(self, category: type[Warning], message: str, trace: _reports.Trace) -> None:
        key = (category, _reports.place_of(trace))
        if key not in self._warned:
            _reports.warn(category, message, trace)
            self._warned.add(key)


def _plain_parameters(function: FunctionType) -> _core.Parameters | None:
    code = function.__code__
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return None
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    keywords = [None if at < code.co_posonlyargcount else name for at, name in enumerate(names)]
    return function, code.co_argcount, keywords


@overload
def njit(
    signature: str | Signature | list[Any] | tuple[Any, ...] | None = None, /, **options: Any
) -> Callable[[Callable[P, R]], Dispatcher[P, R]]: ...
@overload
def njit(function: Callable[P, R], /, **options: Any) -> Dispatcher[P, R]: ...
def njit(function_or_signature: Any = None, /, **options: Any) -> Any:
    """Compiles a function when it is first called with each kind of arguments.

    It takes the function, or a signature or a list of them, and the options `parallel`, `fastmath`,
    `boundscheck`, `cache`, `promotion`, `error_model`, `overflow`, `locals`, `inline`, `nogil` and
    `nopython`.
    """
    return decorator_for(Dispatcher, function_or_signature, options)


def decorator_for(cls: type[Dispatcher], function_or_signature: Any, options: dict[str, Any]) -> Any:
    given = options.pop("signature_or_function", function_or_signature)
    Options(**options)
    has_signature = isinstance(given, str | Signature | list | tuple)
    declared = _signatures.signatures_of(given) if has_signature else []

    def decorate(function: Callable[..., Any]) -> Any:
        return function if config.DISABLE_JIT else cls(plain_function(function), declared, options)

    return decorate if has_signature or given is None else decorate(given)


def plain_function(function: object) -> FunctionType:
    function = function.py_func if isinstance(function, Dispatcher) else function
    if not isinstance(function, FunctionType):
        raise TypeError(f"anyjit compiles functions written in Python, and {function!r} is not one")
    return function
