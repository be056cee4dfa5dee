"""Runs LLVM: in this process for the host, and in a helper where a failure would end the process."""

import atexit
import contextlib
import functools
import os
import pickle
import sys
from typing import Any

from anyjit import _core, _system
from anyjit._compiler import _llvm
from anyjit._compiler._lock import compiling
from anyjit.errors import AnyjitError, InternalError, OffloadError, refusal


class _Killed(RuntimeError):
    """The helper itself ended. Where LLVM runs in its children, the request is not to blame."""


class _Helper:
    """The process that runs `_llvm.py` as a script. A forked child starts its own."""

    def __init__(self) -> None:
        import subprocess
        import tempfile

        self.owner = os.getpid()
        self.log = tempfile.TemporaryFile()
        # It ends when its input does.
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-S", _llvm.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            **_system.beyond_ctrl_c(),
        )
        self._has_started = False

    def is_usable(self) -> bool:
        return self.owner == os.getpid() and self.process.poll() is None

    def _send(self, message: object) -> None:
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def call(self, name: str, args: tuple[object, ...]) -> Any:
        try:
            if not self._has_started:
                self._send(sys.path)
                self._has_started = True
            self._send((name, args))
            succeeded, answer = pickle.load(self.process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            said = self._said()
            self.stop()
            raise _Killed(f"the compile helper ended with status {self.process.returncode}. {said}") from None
        except BaseException:
            # Its answer would be taken for the next request's.
            self.stop()
            raise
        if not succeeded:
            answer = answer or self._said() or "LLVM's process ended"
            self.stop()
            raise RuntimeError(answer)
        return answer

    def _said(self) -> str:
        self.log.seek(0)
        return self.log.read(2000).decode(errors="replace")

    def stop(self) -> None:
        if self.owner == os.getpid():
            self.process.kill()
            self.process.wait()
            for stream in (self.process.stdin, self.process.stdout, self.log):
                with contextlib.suppress(OSError):
                    stream.close()


_helper: _Helper | None = None


def _in_helper(name: str, *args: object) -> Any:
    with contextlib.suppress(_Killed):
        return _running_helper().call(name, args)
    return _running_helper().call(name, args)


def _running_helper() -> _Helper:
    global _helper
    if _helper is None or not _helper.is_usable():
        _stop_helper()
        _helper = _Helper()
    return _helper


@atexit.register
def _stop_helper() -> None:
    with compiling:
        if _helper is not None:
            _helper.stop()


class Toolchain:
    """What `_core` calls to turn LLVM text into code. A *stage* is "llvm", "asm" or "binary"."""

    def __init__(self, world: Any, cpu: str) -> None:
        *_, own_cpu = _core.cpu_names()
        self._world, self._cpu = world, own_cpu if cpu == "native" else cpu

    def host_objects(self, modules: list[tuple[str, bool]], threads: int) -> list[bytes]:
        objects: list[bytes] = self._for_host("host_objects", modules, self._cpu, threads)
        return objects

    def host_code(self, texts: list[str], optimises: bool, stage: str) -> Any:
        return self._for_host("host_code", texts, self._cpu, optimises, stage)

    def _for_host(self, name: str, *args: object) -> Any:
        try:
            return _in_helper(name, *args) if self._world.has_externs else getattr(_llvm, name)(*args)
        except RuntimeError as error:
            raise self._blame(error, InternalError) from None

    def kernels(self, language: str, texts: list[str]) -> list[bytes]:
        return [self.device_code(language, [text], "binary") for text in texts]

    def device_code(self, language: str, texts: list[str], stage: str) -> Any:
        try:
            code = _in_helper("device_code", language, texts, stage)
            if language == "spirv" and not _llvm.FORKS:
                # That back end is sound for only one module in each process.
                _stop_helper()
            is_relocatable = stage == "binary" and language.startswith("amdgpu:")
            return _core.link_code_object(code) if is_relocatable else code
        except RuntimeError as error:
            raise self._blame(error, OffloadError) from None

    def _blame(self, error: RuntimeError, otherwise: type[AnyjitError]) -> AnyjitError:
        was_killed = isinstance(error, _Killed) and _llvm.FORKS
        if self._world.has_externs and not was_killed:
            return refusal(f"LLVM refused the code: {error}", "check each extern's symbol and signature")
        return otherwise(f"LLVM could not compile the code: {error}")


@functools.cache
def address_of_users_code(text: str, symbol: str) -> int:
    """Compiles and loads a module that may be at fault, so LLVM runs in the helper."""
    code = _in_helper("optimised_object", text)
    return _llvm.load(code, _core.undefined_symbols(code), symbol)
