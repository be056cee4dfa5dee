"""Python's own parser, made safe to call from several threads."""

import ast
import contextlib
from typing import Any

_ATTEMPTS = 100


def parse(text: str, mode: str = "exec") -> Any:
    # Python 3.11 keeps one count of depth for all threads, and fails if another parses in the meantime.
    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(SystemError):
            return ast.parse(text, mode=mode)
    return ast.parse(text, mode=mode)
