"""The conformance suite for back ends. It needs no test runner."""

import textwrap
import warnings
from collections.abc import Callable, Iterable

from anyjit import _devices
from anyjit._devices import Device, DeviceContext, device_context
from anyjit.errors import AnyjitWarning, ConformanceError
from anyjit.testing import _arithmetic, _copies, _kernels, _regions, _tables
from anyjit.testing._comparing import Inapplicable

__all__ = ["CHECKS", "ConformanceError", "check_backend"]

_CHECKS: dict[str, Callable[[DeviceContext], None]] = {
    name.removeprefix("check_"): check
    for module in (_tables, _copies, _kernels, _regions, _arithmetic)
    for name, check in vars(module).items()
    if name.startswith("check_")
}
CHECKS = tuple(_CHECKS)


def check_backend(selector: str | Device, only: Iterable[str] = CHECKS) -> list[str]:
    """Runs the suite on the selector's device, and the leak check on the package of its back end.

    It gives the names of the checks that passed: all but those that need what the device says it lacks.
    If any fails, it raises a `ConformanceError` that has them all. `only` picks some of `CHECKS`.
    """
    names = [only] if isinstance(only, str) else list(only)
    if unknown := [name for name in names if name not in _CHECKS]:
        raise ValueError(f"there is no check {unknown[0]!r}; the checks are {', '.join(CHECKS)}")
    if not isinstance(selector, str | Device):
        raise TypeError("check_backend takes a selector or a Device")
    device = _devices.select(selector)
    if device.backend == "host":
        raise ValueError(f"{selector!r} picks the host, which is what a back end is compared with")
    passed, failures = [], {}
    for name in names:
        try:
            with warnings.catch_warnings(action="error", category=AnyjitWarning):
                with device_context(device, strict=True) as context:
                    _CHECKS[name](context)
        except Inapplicable:
            continue
        except Exception as error:
            failures[name] = error
        else:
            passed.append(name)
    if failures:
        raise _error_for(device, failures, len(passed))
    return passed


def _error_for(device: Device, failures: dict[str, Exception], passes: int) -> ConformanceError:
    lines = [f"{device} failed {len(failures)} of {len(failures) + passes} checks"]
    for name, failure in failures.items():
        lines.append(f"{name}: {_CHECKS[name].__doc__}")
        lines.append(textwrap.indent(f"{type(failure).__name__}: {str(failure).strip()}", "    "))
    error = ConformanceError("\n".join(lines))
    error.failures = failures
    return error
