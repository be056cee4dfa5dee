"""What compiled code says to the user: tracebacks, printed lines and warnings."""

import linecache
import sys
import warnings
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from anyjit import _core
from anyjit._compiler import _objects, _reach

# Functions and lines within them, innermost first. A line counts from its function's first.
Trace = list[tuple[Any, int]]

# Python 3.14 has fewer messages for `ZeroDivisionError` than the library, which has those of 3.11.
_NEWER_MESSAGES = {
    **dict.fromkeys(
        [
            "complex division by zero",
            "float division by zero",
            "float divmod()",
            "float floor division by zero",
            "float modulo",
            "integer division or modulo by zero",
            "integer modulo by zero",
        ],
        "division by zero",
    ),
    "0.0 cannot be raised to a negative power": "zero to a negative power",
    "0 cannot be raised to a negative power": "zero to a negative power",
    "0.0 to a negative or complex power": "zero to a negative or complex power",
}

INTEGER_OVERFLOW = "an int does not fit in 64 bits"
_OVERFLOW_HELP = (
    "help: compute with floats, reduce it with `a * b % m`, `pow(a, b, m)` or `& mask`, "
    'or pass overflow="wrap"'
)

_RAISE = compile("raise error", "", "exec")


def code_of(function: Any) -> CodeType:
    code: CodeType = getattr(function, "py_func", function).__code__
    return code


def place_of(trace: Trace) -> tuple[str, int]:
    if not trace:
        return "<anyjit>", 0
    code = code_of(trace[0][0])
    return code.co_filename, code.co_firstlineno + trace[0][1]


def located(message: str, trace: Trace) -> str:
    path, line = place_of(trace)
    return f"{path}, line {line}: {message}\n    {linecache.getline(path, line).strip()}".rstrip()


def warn(category: type[Warning], message: str, trace: Trace) -> None:
    path, line = place_of(trace)
    warnings.warn_explicit(f"{message} ({path}, line {line})", category, path, line)


class CurrentException(BaseException):
    """Making one gives what a bare `raise` would raise here."""

    def __new__(cls) -> Any:
        error = sys.exception()
        return RuntimeError("No active exception to reraise") if error is None else error


class IntegerOverflow(BaseException):
    """Stands for the error of an `int` that does not fit, whose message needs the place."""


class Interruption(BaseException):
    """Making one gives what a signal's handler, or a call into Python, last raised under compiled code."""

    latest: BaseException | None = None

    def __new__(cls) -> Any:
        return cls.latest


def hold_interruption(error: BaseException) -> None:
    Interruption.latest = error


class Chain(NamedTuple):
    """What follows an exception's arguments. The cause is `...` where there is no `from`."""

    cause: Any
    context: BaseException | None

    def link(self, error: BaseException) -> BaseException:
        if self.cause is not ...:
            error.__cause__ = self.cause() if isinstance(self.cause, type) else self.cause
        if self.context is not None and self.context is not error:
            # Python has made it twice, and it is one exception.
            is_cause = type(self.cause) is type(self.context) and repr(self.cause) == repr(self.context)
            error.__context__ = self.cause if is_cause else self.context
        return error


def format_error(class_name: Any, spec: Any) -> tuple[str, str] | None:
    """The class and the message of what formatting any value of a class with this format raises."""
    cls = _objects.resolve(class_name.literal_value)
    sample = np.zeros(1) if cls is np.ndarray else cls()  # type: ignore[operator]
    try:
        format(sample, spec.literal_value)
    except (TypeError, ValueError) as error:
        return type(error).__name__, str(error)
    return None


def code_at(template: CodeType, function: Any, line: int) -> CodeType:
    """Some code, as if it were this far into a function."""
    code = code_of(function)
    return template.replace(
        co_filename=code.co_filename,
        co_name=code.co_name,
        co_firstlineno=code.co_firstlineno + line,
        # This gives every instruction the first line and no columns, so that nothing is underlined.
        co_linetable=b"\xe8\x00" * (len(template.co_code) // 2),
    )


def with_trace(error: BaseException, trace: Trace) -> BaseException:
    """Gives an exception the traceback that it would have had in Python."""
    if type(error) is IntegerOverflow:
        error = OverflowError(f"{located(INTEGER_OVERFLOW, trace)}\n{_OVERFLOW_HELP}")
    if sys.version_info >= (3, 14) and type(error) is ZeroDivisionError and str(error) in _NEWER_MESSAGES:
        error.args = (_NEWER_MESSAGES[str(error)],)
    # Raising it makes what the caller is handling its context, and that belongs at the end of the chain.
    context = error.__context__
    for function, line in trace:
        where = code_at(_RAISE, function, line)
        names = {"error": error}
        try:
            exec(where, names)
        except BaseException:
            # The traceback's first entry is this function's own.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        names.clear()
    if context is not None and context is not error.__context__:
        error.__context__, context.__context__ = context, context.__context__ or error.__context__
    return error


def print_line(parts: tuple[Any, ...]) -> None:
    """One write, so that lines from different threads stay whole."""
    separator, ending, *items = parts
    for name, given in ("sep", separator), ("end", ending):
        if not isinstance(given, str | None):
            raise TypeError(f"{name} must be None or a string, not {type(given).__name__}")
    if sys.stdout is None:
        return
    line = (" " if separator is None else separator).join(map(str, items)) + (
        "\n" if ending is None else ending
    )
    if _reach.reached_from([sys.stdout]) is None:
        _core.call_with_state_shown(sys.stdout.write, line)
    else:
        sys.stdout.write(line)
