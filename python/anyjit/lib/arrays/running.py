"""Running totals and products."""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.arrays.device_scans import running_sums
from anyjit.lib.arrays.ordering import allocated, order_along
from anyjit.lib.arrays.reductions import total_type
from anyjit.lib.arrays.scans import block_starts, blocks_for
from anyjit.lib.arrays.shaping import along_axis
from anyjit.lib.operands import axes_of, check_not_boolean, delivered, operator_of, replaced
from anyjit.lib.table import override
from anyjit.lib.traversal import in_c_order


def _scan_in_blocks(result, element, identity, combine):
    """Fills a vector with running totals, for an operation whose terms may be grouped in any way."""
    blocks, length = blocks_for(len(result))

    def run(block, total, stores):
        for at in range(block * length, min(block * length + length, len(result))):
            total = combine(total, element(at))
            if stores:
                p.write(result, (at,), total)
        return total

    starts = block_starts(blocks, identity, lambda block: run(block, identity, False), combine)
    p.each((blocks,), lambda block: run(block[0], p.read(starts, block), True))


def running_totals(a, axis, dtype, combine):
    result = allocated(a.shape, dtype, order_along(a, axes_of(a.ndim)))
    if (operator := operator_of(combine)) is None:
        _scan(result, a, axis, combine)
    else:
        p.scan(operator, axis, result, a, lambda: _scan(result, a, axis, combine))
    return result


def _identity(combine, dtype):
    """A start that changes no first element, if there is one. With it, each total waits for one operation."""
    one = p.cast(1, dtype)
    if dtype.kind == "c" or operator_of(combine) not in ("add", "mul") or p.is_overridden(combine, one, one):
        return None
    return 1 if combine is np.multiply else -0.0 if dtype.kind == "f" else 0


def _scan(result, a, axis, combine):
    dtype, length = result.dtype, a.shape[axis]
    identity = _identity(combine, dtype)

    def scan_line(others):
        total = p.cast(0 if identity is None else identity, dtype)
        for at in range(length):
            here = others[:axis] + (at,) + others[axis:]
            value = p.cast(p.read(a, here), dtype)
            total = combine(total, value) if identity is not None or at > 0 else value
            p.write(result, here, total)

    def extend(outer, at):
        def step(inner):
            value = p.cast(p.read(a, outer + (at,) + inner), dtype)
            total = combine(p.read(result, outer + (at - 1,) + inner), value) if at > 0 else value
            p.write(result, outer + (at,) + inner, total)

        in_c_order(a.shape[axis + 1 :], step)

    def scan_rows(outer):
        # Whole rows at a time, so that memory is read in order.
        for at in range(length):
            extend(outer, at)

    scan = scan_line if axis == a.ndim - 1 else scan_rows
    if not p.offloads() and axis == 0:
        scan(())
    elif not p.offloads():
        p.each(a.shape[:axis], scan)
    elif a.ndim > 1:
        p.each(a.shape[:axis] + a.shape[axis + 1 :], scan_line)
    elif (
        combine is np.add and identity is not None and dtype.kind != "b" and p.device_has("a GPU's schedule")
    ):
        running_sums(result, lambda at: p.cast(p.read(a, (at,)), dtype))
    elif combine is np.add and (dtype.kind in "iu" or p.is_fastmath()):
        _scan_in_blocks(result, lambda at: p.cast(p.read(a, (at,)), dtype), p.cast(0, dtype), combine)
    else:
        # Running totals of floats must round as NumPy's do, so one work-item takes them in order.
        p.each((1,), lambda _: scan_line(()))


def _define_running(functions, combine):
    @override(*functions)
    def running(a, axis=None, dtype=None, out=None):
        check_not_boolean(axis)
        dtype = total_type(np.asarray(a), dtype, out)
        return delivered(along_axis(a, axis, lambda a, axis: running_totals(a, axis, dtype, combine)), out)


def _define_cumulative(function, running, identity):
    @override(function)
    def cumulative(x, /, *, axis=None, dtype=None, out=None, include_initial=False):
        x = np.atleast_1d(x)
        if axis is None and x.ndim > 1:
            raise ValueError("For arrays which have more than one dimension ``axis`` argument is required.")
        if not include_initial:
            return running(x, axis, dtype, out)
        totals = running(x, axis, total_type(x, dtype, out))

        def started(totals, axis):
            return np.concatenate(
                (np.full(replaced(totals.shape, axis, 1), identity, totals.dtype), totals), axis
            )

        return delivered(along_axis(totals, axis, started), out)


_define_cumulative(getattr(np, "cumulative_sum", None), np.cumsum, 0)
_define_cumulative(getattr(np, "cumulative_prod", None), np.cumprod, 1)
_define_running((np.cumsum, np.ndarray.cumsum), np.add)
_define_running((np.cumprod, np.ndarray.cumprod), np.multiply)
