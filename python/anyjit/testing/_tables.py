"""Checks of a back end's package and its table."""

from anyjit import overlays
from anyjit._devices import DeviceContext, _registry
from anyjit._images._leaks import leaking_overrides


def check_leaks(context: DeviceContext) -> None:
    """No host code in the back end's package reaches a device-only symbol."""
    module = _registry.entry_points()[context.device.backend].module
    package = module if context.device.backend in _registry.BUILT_IN else module.partition(".")[0]
    leaks = [*overlays.host_leaks(package, follow_imports=True, generic=True), *leaking_overrides(package)]
    if leaks:
        raise AssertionError("\n".join(map(str, leaks)))


def check_table(context: DeviceContext) -> None:
    """No override is hidden by another in the same table."""
    for shadowed in overlays.audit(_registry.backends()[context.device.backend].table):
        if shadowed.override.table is shadowed.by.table:
            raise AssertionError(f"{shadowed.override} is hidden by {shadowed.by}")
