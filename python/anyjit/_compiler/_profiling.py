"""Names compiled code for Linux's `perf`, in the map file that it looks for."""

import contextlib
import os
from typing import Any

from anyjit import _core, _system
from anyjit._compiler import _reports


def is_wanted() -> bool:
    return _system.HAS_PERF and os.environ.get("ANYJIT_PERF_MAP", "0") != "0"


def announce(program: _core.Program, function: Any) -> None:
    lines = []
    for address, size, trace in program.symbols(function._world):
        name = f"{_reports.code_of(trace[0][0]).co_name}:{_reports.place_of(trace)[1]}" if trace else "entry"
        lines.append(
            f"{address:x} {size:x} anyjit::{function.__qualname__}::{name}".replace("\n", " ") + "\n"
        )
    # The folder is shared, so a link that someone has left there is not followed.
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | _system.O_NOFOLLOW
    with (
        contextlib.suppress(OSError),
        open(os.open(f"/tmp/perf-{os.getpid()}.map", flags, 0o600), "w") as file,
    ):
        file.writelines(lines)
