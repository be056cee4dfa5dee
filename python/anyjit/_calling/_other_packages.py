"""Makes anyjit known to `threadpoolctl` and `%autoreload`, once the program has imported them."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from typing import Any

from anyjit import _core, config
from anyjit._calling._dispatcher import Dispatcher


def _register_controller(threadpoolctl: Any) -> None:
    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "anyjit"
        filename_prefixes = (os.path.basename(_core.__file__).lower(),)
        # Other packages have a `_core` too.
        check_symbols = ("anyjit_marker",)

        def get_num_threads(self) -> int:
            return _core.thread_count()

        def set_num_threads(self, count: int) -> None:
            if config._OWN_NUM_THREADS is None:
                _core.set_thread_count(count)

        def get_version(self) -> str:
            return str(sys.modules["anyjit"].__version__)

    threadpoolctl.register(Controller)


def _add_reload_rule(autoreload: Any) -> None:
    """A name from `from module import f` then follows an edit, as it does for a plain function."""

    def update(old: Dispatcher, new: Dispatcher) -> None:
        autoreload.update_function(old.py_func, new.py_func)
        old.targetoptions, old._declared = new.targetoptions, new._declared
        old.recompile()

    autoreload.UPDATE_RULES.append((lambda old, new: autoreload.isinstance2(old, new, Dispatcher), update))


_WAITING: dict[str, Callable[[Any], None]] = {
    "threadpoolctl": _register_controller,
    "IPython.extensions.autoreload": _add_reload_rule,
}


def _join(name: str) -> None:
    try:
        _WAITING.pop(name)(sys.modules[name])
    except AttributeError:
        # That version takes no outsiders, which must not stop its import.
        return


class _Watcher:
    def __init__(self) -> None:
        self._is_asking = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _WAITING or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec is not None and spec.loader is not None:
            spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


class _Loader:
    def __init__(self, own: Any) -> None:
        self._own = own

    def __getattr__(self, name: str) -> Any:
        return getattr(self._own, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._own
        self._own.exec_module(module)
        _join(module.__name__)


def install() -> None:
    for name in [name for name in _WAITING if name in sys.modules]:
        _join(name)
    sys.meta_path.insert(0, _Watcher())
