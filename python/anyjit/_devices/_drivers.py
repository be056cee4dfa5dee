"""Starting a back end's drivers, or asking another process what they would find.

A driver that has been started does not survive a `fork`, even if it was only asked for its devices.
"""

import collections
import dataclasses
import json
import os
import sys
from typing import Any, NamedTuple

from anyjit import _core
from anyjit._devices import _registry
from anyjit._devices._adapter import Adapter
from anyjit._devices._interface import Backend, Description, Driver
from anyjit.errors import DeviceError

# The attributes of a `Device`.
Facts = dict[str, Any]

_is_listing = False


class Findings(NamedTuple):
    """What one back end has found."""

    devices: list[Facts]
    # Why a runtime that is installed gave no device, or what went wrong in the back end itself.
    problem: str | None = None
    failure: str | None = None


def start(backend: Backend) -> tuple[list[_core.Driver], Findings]:
    try:
        drivers = [_started(backend, driver, at) for at, driver in enumerate(backend.find_drivers())]
        return drivers, Findings(_facts_of(backend, drivers))
    except DeviceError as error:
        return [], Findings([], problem=str(error))
    except (Exception, SystemExit) as error:
        return [], Findings([], failure=_registry.failure_of(backend.name, error))


def _started(backend: Backend, driver: object, ordinal: int) -> _core.Driver:
    if isinstance(driver, _core.Driver):
        return driver
    if not isinstance(driver, Driver) or not isinstance(getattr(driver, "description", None), Description):
        raise TypeError(f"find_drivers gave {driver!r}, which is not a Driver with a Description")
    facts = dataclasses.asdict(driver.description) | {"ordinal": ordinal}
    return _core.Driver(Adapter(backend.name, driver), facts)


def _facts_of(backend: Backend, drivers: list[_core.Driver]) -> list[Facts]:
    found, counts = [], collections.Counter[str]()
    for driver in drivers:
        facts = driver.describe()
        targets = [target for target in backend.targets if target.language == facts["language"]]
        target = _registry.full_name(targets[0], facts["architecture"]) if targets else None
        if not _registry.target_named(target):
            wanted = f"{facts['language']} {facts['architecture']}".strip()
            raise ValueError(
                f"{facts['name']} takes {wanted}, and none of the back end's targets is for that"
            )
        found.append(facts | {"backend": backend.name, "target": target, "index": counts[facts["type"]]})
        counts[facts["type"]] += 1
    return found


def describe_elsewhere(names: list[str]) -> list[Findings]:
    """What `start` would find for each of these back ends."""
    import subprocess

    if _is_listing:
        raise RuntimeError("a back end cannot ask for the devices while they are being listed")
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"import {__name__}; {__name__}._print_findings()", *names],
        env=os.environ
        | {"PYTHONPATH": os.pathsep.join(map(os.fspath, sys.path)), "PYTHONWARNINGS": "ignore"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    lines = done.stdout.splitlines()
    if _BEGUN not in lines:
        raise DeviceError(
            f"the process that lists devices ended with status {done.returncode}\n{done.stderr}"
        )
    found = [Findings(*json.loads(line)) for line in lines[lines.index(_BEGUN) + 1 :]]
    if len(found) < len(names):
        culprit, *rest = names[len(found) :]
        crash = DeviceError(f"it ended the process that lists devices, with status {done.returncode}")
        found.append(Findings([], failure=_registry.failure_of(culprit, crash)))
        found += describe_elsewhere(rest) if rest else []
    return found


# The line in front of the answers.
_BEGUN = "findings:"


def _print_findings() -> None:
    global _is_listing
    _is_listing = True
    # Nothing that a driver prints may get among the answers.
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        backends = _registry.backends()
        print(f"\n{_BEGUN}", file=answers, flush=True)
        for name in sys.argv[1:]:
            if name in backends:
                findings = start(backends[name])[1]
            else:
                findings = Findings([], failure=_registry.failures.get(name))
            print(json.dumps(findings), file=answers, flush=True)
