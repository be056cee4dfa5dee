"""`jit`, which leaves to Python what it cannot compile, and `disable_jit`, which leaves everything."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, overload

from anyjit import _core, errors
from anyjit._calling._dispatcher import Dispatcher, P, R, decorator_for
from anyjit._calling._refusals import finish
from anyjit._compiler import _reports
from anyjit._compiler._lock import exclusive
from anyjit._compiler._targets import HOST
from anyjit.types import Signature

if TYPE_CHECKING:
    from anyjit._calling._explain import Explanation
    from anyjit._calling._splitting._split import Program

# A warning names no more lines than this.
_MAX_NAMED = 8


class SplittingDispatcher(Dispatcher[P, R]):
    """A compiled function that is split, for the kinds of arguments with which it is refused."""

    def __init__(self, function: Any, declared: list[Signature], options: dict[str, Any]) -> None:
        super().__init__(function, declared, options)
        self.targetoptions = {**options, "nopython": False}
        # For the function's code and the classes of the arguments.
        self._split_programs: dict[object, Program] = {}
        self._interpret_refusals()

    def recompile(self) -> None:
        self._split_programs.clear()
        super().recompile()

    @exclusive
    def _interpreted(
        self, args: tuple[object, ...], kwargs: dict[str, object] | None, error: BaseException
    ) -> Any:
        """For a call that failed before anything ran, a list with what to call instead, or else `None`."""
        program = self._split_for(args, kwargs or {}, error)
        if program is None:
            return None
        if errors.InterpreterWarning not in self._warned:
            self._warn_of(program, error)
            self._warned.add(errors.InterpreterWarning)
        return program.splits[self.py_func, self.py_func.__code__].entry

    def _split_for(
        self, args: tuple[object, ...], kwargs: dict[str, object], error: BaseException
    ) -> Program | None:
        from anyjit._calling._splitting._fragments import is_refusal
        from anyjit._calling._splitting._split import Program, Split

        if not is_refusal(error) or getattr(error, "_is_of_signature", False):
            return None
        # A call that does not fit fails in the same way in Python.
        values = self._bind(args, kwargs)
        key = (self.py_func.__code__, *map(type, values))
        if key not in self._split_programs:
            program = self._split_programs[key] = Program(
                self.py_func, {**self.targetoptions, "nopython": True}
            )
            split = Split(self.py_func, program, self._source, is_callee=False)
            program.splits[self.py_func, self.py_func.__code__] = split
            if isinstance(error, errors.TypingError):
                finish(error)
                program.note(error)
            if not program.causes:
                split.blame_arguments(dict(zip(self._signature.parameters, values)), error)
        return self._split_programs[key]

    def _warn_of(self, program: Program, error: BaseException) -> None:
        named = [
            f"  {path}, line {line or self.py_func.__code__.co_firstlineno}: {cause}"
            for (path, line), cause in program.causes.items()
        ]
        if len(named) > _MAX_NAMED:
            named[_MAX_NAMED:] = [f"  and {len(named) - _MAX_NAMED} more, which `explain` shows"]
        lines = "\n".join(named)
        message = f"{self.__qualname__} runs these lines in Python, with what depends on them:\n{lines}\n"
        _reports.warn(
            errors.InterpreterWarning, message + "The rest is compiled where that gains", [(self, 0)]
        )

    @exclusive
    def explain(self, /, *args: object, **kwargs: object) -> Explanation:
        """As for `njit`. Of a function that is split it marks Python's lines, and knows more after a call."""
        from anyjit._calling._explain import Explanation

        try:
            return super().explain(*args, **kwargs)
        except errors.TypingError as error:
            if (program := self._split_for(args, kwargs, error)) is None:
                raise
        remarks: list[tuple[Any, str]] = []
        for fragment in (each for split in program.splits.values() for each in split.compiled):
            for key in list[Any](fragment._programs):
                with contextlib.suppress(errors.TypingError):
                    remarks += fragment._job(key[0], HOST).remarks()
        return Explanation(
            remarks, {place: f"runs in Python: {cause}" for place, cause in program.causes.items()}
        )


@overload
def jit(
    signature: str | Signature | list[Any] | tuple[Any, ...] | None = None, /, **options: Any
) -> Callable[[Callable[P, R]], Dispatcher[P, R]]: ...
@overload
def jit(function: Callable[P, R], /, **options: Any) -> Dispatcher[P, R]: ...
def jit(function_or_signature: Any = None, /, **options: Any) -> Any:
    """Like `njit`, but Python runs the statements that cannot be compiled, after one `InterpreterWarning`.

    With `nopython=True` it is `njit`.
    """
    is_strict = not options.pop("forceobj", False) and options.get("nopython", False)
    return decorator_for(Dispatcher if is_strict else SplittingDispatcher, function_or_signature, options)


@contextlib.contextmanager
def disable_jit() -> Iterator[None]:
    """Runs every compiled function as plain Python, on all threads, until the block ends."""
    _core.suspend_compiling(True)
    try:
        yield
    finally:
        _core.suspend_compiling(False)
