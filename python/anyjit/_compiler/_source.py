"""Finding the text that a function was made from, even if its file has been edited since."""

import contextlib
import io
import itertools
import linecache
import os
import sys
import warnings
import weakref
import zipimport
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from anyjit import _core
from anyjit.errors import refusal

PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_TESTING = os.path.join(PACKAGE, "testing", "")


def is_library(function: FunctionType) -> bool:
    """Whether it is ours. The conformance suite's programs are compiled as a user's are."""
    path = function.__code__.co_filename
    return path.startswith(PACKAGE) and not path.startswith(_TESTING)


# If the system will not say, any file may have changed since.
_STARTED = _core.process_start_time() or 0.0


def _has_changed_since_start(path: str) -> bool:
    """Whether a file has, or the archive that it is in."""
    try:
        return _core.change_time(path) >= _STARTED
    except (NotADirectoryError, FileNotFoundError):
        parent = os.path.dirname(path)
        if parent == path or os.path.isdir(parent):
            raise
        return _has_changed_since_start(parent)


class Version:
    """One text that a file has had. It is *doubtful* if the file has changed since Python started."""

    def __init__(self, path: str, lines: list[str], is_trusted: bool = False) -> None:
        self.path, self.lines, self.text = path, lines, "".join(lines)
        self.file = _core.SourceFile(path, self.text)
        try:
            self._is_doubtful = _has_changed_since_start(path) and not path.startswith(PACKAGE)
        except (OSError, ValueError):
            self._is_doubtful = path == "<string>"
        self._is_doubtful &= not is_trusted
        self._codes: set[object] | None = None

    def made(self, code: CodeType) -> bool:
        """Whether this is the code's source. Only a file that changed while Python ran needs a look."""
        if self._is_doubtful and self._codes is None:
            self._codes = _essences(self.text)
        return self._codes is None or _essence(code) in self._codes


_versions: dict[str, list[Version]] = {}
# Where else to look for a function that has no file.
finders: list[Callable[[CodeType], Version | None]] = []
# The text that came with each function that was unpickled, or that a finder found.
carried: weakref.WeakKeyDictionary[FunctionType, Version] = weakref.WeakKeyDictionary()
# What was read back from bytecode. Reloading gives a function other code, and so this goes by the code.
_recovered: weakref.WeakKeyDictionary[CodeType, tuple[weakref.ref[CodeType], Version]] = (
    weakref.WeakKeyDictionary()
)


def each_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from each_code(constant)


def _essence(code: CodeType) -> object:
    """What two compiles of one text have in common."""
    constants = (
        _essence(item) if isinstance(item, CodeType) else (type(item), item) for item in code.co_consts
    )
    return code.co_name, code.co_firstlineno, code.co_code, code.co_names, tuple(constants)


def _essences(source: Any) -> set[object]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return set(map(_essence, each_code(compile(source, __file__, "exec", dont_inherit=True))))
    except (SyntaxError, ValueError, TypeError):
        return set()


def compiles_to(source: object, code: CodeType) -> bool:
    """Whether a text or a syntax tree has this code in it."""
    return _essence(code) in _essences(source)


def _lines_of(function: FunctionType) -> list[str]:
    path, loader = function.__code__.co_filename, function.__globals__.get("__loader__")
    if isinstance(loader, zipimport.zipimporter) and path.startswith(loader.archive):
        # Its `get_source` heeds neither coding lines nor other systems' line ends.
        # An archive that has been replaced is read at the old offsets, which can fail in any way.
        with contextlib.suppress(Exception):
            from importlib.util import decode_source

            return _split(decode_source(loader.get_data(path)))
        return []
    # From 3.13 `linecache` has the command too, but split at form feeds as well as at line ends.
    if path == "<string>" and compiles_to("".join(command := _command()), function.__code__):
        return command
    linecache.checkcache(path)
    lines = linecache.getlines(path, function.__globals__)
    if not lines and hasattr(linecache, "_getlines_from_code"):
        lines = linecache._getlines_from_code(function.__code__)
    return lines


def _command() -> list[str]:
    """The program that follows `python -c`, which may be joined to the option."""
    for word, following in itertools.pairwise([*sys.orig_argv[1:], ""]):
        flags, found, program = word.partition("c")
        if found and flags.startswith("-") and not set(flags[1:]) & set("-WX"):
            return _split(program or following)
    return []


def _split(text: str) -> list[str]:
    """Unlike `splitlines`, this breaks only where Python's parser does."""
    return io.StringIO(text, newline=None).readlines()


def pin(function: FunctionType) -> Version | None:
    """Notes the text that the function's file has now."""
    path, lines = function.__code__.co_filename, _lines_of(function)
    if not lines:
        return None
    versions = _versions.setdefault(path, [])
    if not versions or versions[-1].lines != lines:
        versions.append(Version(path, lines))
    return versions[-1]


def source_of(function: FunctionType, pinned: Version | None = None) -> Version:
    """The text that the function was made from. `pinned` is what `pin` gave when it was decorated."""
    code = function.__code__
    if function in carried:
        return carried[function]
    if code in _recovered and _recovered[code][0]() is code:
        return _recovered[code][1]
    if pinned is None or not pinned.made(code):
        pin(function)
        pinned = next((old for old in _versions.get(code.co_filename, []) if _is_its(old, code)), None)
    if pinned is not None:
        return pinned
    for find in finders:
        if (found := find(code)) is not None:
            return carried.setdefault(function, found)
    path = code.co_filename
    from anyjit._compiler import _decompiling

    if lines := _decompiling.lines_for(code, "".join(_lines_of(function))):
        _recovered[code] = (weakref.ref(code), Version(path, lines, is_trusted=True))
        return _recovered[code][1]
    if (path in _versions and path != "<string>") or (path.endswith(".py") and _has_changed(path)):
        cause, remedy = f"{path} has changed since it was imported", "import it again"
    else:
        cause = "Python has kept no source for it, and its bytecode could not be read back"
        remedy = "define it in a file or a notebook's cell, or leave out `try`, `with` and `match`"
    raise refusal(f"{function.__qualname__} cannot be compiled: {cause}", remedy)


def _has_changed(path: str) -> bool:
    try:
        return os.path.isfile(path) or _has_changed_since_start(path)
    except OSError:
        return False


def _is_its(version: Version, code: CodeType) -> bool:
    # An older text is trusted unseen only while it is the only one.
    version._is_doubtful |= len(_versions[version.path]) > 1 and version is not _versions[version.path][-1]
    return version.made(code)
