"""What code is compiled for."""

from typing import NamedTuple

from anyjit._compiler import _tables


class Target(NamedTuple):
    """All that a program's code depends on of a device and a call. It is compiled and cached for each.

    `_devices/_registry.py` makes one of a back end's target.
    """

    name: str = "host"
    overlay: _tables.MethodTable | None = None
    # With its architecture, as in "ptx:sm_90".
    language: str = "host"
    table: _tables.MethodTable = _tables.opencl
    # `DeviceTraits` in anyjit-ir says what these mean.
    float64: bool = True
    rounds_float32: bool = True
    subnormals32: bool = True
    atomics64: bool = True
    large_groups: bool = True
    shuffles: bool = False
    narrows_floats: bool = False
    holds_arguments: bool = False
    is_gpu: bool = False
    # The function is an explicit kernel.
    is_kernel: bool = False
    # For each array argument with several axes, the one length of row that the code takes, or else 0.
    row_lengths: tuple[int, ...] = ()

    @property
    def stack(self) -> tuple[_tables.MethodTable, ...]:
        return _tables.stack_of(self.table, self.overlay)

    @property
    def host_stack(self) -> tuple[_tables.MethodTable, ...]:
        return _tables.stack_of(_tables.host, self.overlay)

    def for_residents(self) -> "Target":
        return self._replace(holds_arguments=True)

    def for_kernel(self) -> "Target":
        if self.name != "host":
            return self._replace(is_kernel=True)
        name = "host-kernel"
        return self._replace(name=name, language=name, table=_tables.host_kernel, is_kernel=True)


HOST = Target()
