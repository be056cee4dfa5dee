"""A device's Fourier transform of many rows: Stockham's passes, or Bluestein's method for awkward lengths.

Rows are kept as `work[row, side, position]`. A pass reads one side and writes the other.
"""

import numpy as np

from anyjit.lib import primitives as p
from anyjit.lib.operands import COMPLEX128, size_of
from anyjit.lib.traversal import flat_index

# A pass costs its radix for each element, so beyond this a padded convolution is cheaper.
_LARGEST_RADIX = 23


def _root(step, steps):
    """`exp(-2j * pi * step / steps)`, exact at the quarter turns."""
    quarter = p.binary("div", 8 * step + steps, 2 * steps)
    angle = np.float64(4 * step - quarter * steps) / steps * (np.pi / 2)
    cosine, sine = np.cos(angle), np.sin(angle)
    root = p.select(quarter & 1, p.make_complex(-sine, -cosine), p.make_complex(cosine, -sine))
    return p.select(quarter & 2, -root, root)


def _table(count, entry):
    table = p.alloc((count,), COMPLEX128)
    p.assign(table, lambda index: entry(index[0]))
    return table


def _radix(length):
    """A small factor, or 1 if there is none."""
    if length & 3 == 0:
        return 4
    for radix in range(2, _LARGEST_RADIX + 1):
        if p.binary("rem", length, radix) == 0:
            return radix
    return 1


def _has_small_factors(length):
    while _radix(length) > 1:
        length = p.binary("div", length, _radix(length))
    return length == 1


def _butterfly_of_four(load, save, roots, groups, stride, group, offset):
    twiddles = [p.read(roots, (group * stride * k,)) for k in (1, 2, 3)]
    a, b, c, d = [load(offset + stride * (group + groups * k)) for k in (0, 1, 2, 3)]
    turned, first = p.make_complex((b - d).imag, (d - b).real), offset + 4 * stride * group
    save(first, (a + c) + (b + d))
    save(first + stride, ((a - c) + turned) * twiddles[0])
    save(first + 2 * stride, ((a + c) - (b + d)) * twiddles[1])
    save(first + 3 * stride, ((a - c) - turned) * twiddles[2])


def _butterfly_of_any(load, save, roots, groups, stride, group, offset, radix):
    for k in range(radix):
        total, turn = load(offset + stride * group), 0
        for term in range(1, radix):
            turn = p.select(turn + k >= radix, turn + k - radix, turn + k)
            total += load(offset + stride * (group + groups * term)) * p.read(
                roots, (turn * groups * stride,)
            )
        save(offset + stride * (radix * group + k), total * p.read(roots, (group * stride * k,)))


def _butterfly(work, row, side, roots, radix, *place):
    def load(position):
        return p.read(work, (row, side, position))

    def save(position, value):
        p.write(work, (row, 1 - side, position), value)

    if radix == 4:
        _butterfly_of_four(load, save, roots, *place)
    else:
        _butterfly_of_any(load, save, roots, *place, radix)


def _through_passes(length, run):
    """Calls `run(side, radix, groups, stride)` for each pass, and gives the side that has the result."""
    groups, stride, side = length, 1, 0
    while groups > 1:
        radix = _radix(groups)
        groups = p.binary("div", groups, radix)
        run(side, radix, groups, stride)
        stride, side = stride * radix, 1 - side
    return side


def _transform_row(work, row, roots):
    def run(side, radix, groups, stride):
        for group in range(groups):
            for offset in range(stride):
                _butterfly(work, row, side, roots, radix, groups, stride, group, offset)

    for position in range(len(roots) * _through_passes(len(roots), run)):
        p.write(work, (row, 0, position), p.read(work, (row, 1, position)))


def _transform_rows(work, rows, roots):
    """From side 0 to side 0, for a length that has only small factors.

    On a GPU each pass is a launch, with a work-item for each butterfly.
    """

    def run(side, radix, groups, stride):
        def butterfly(at):
            group = p.binary("div", at[1], stride)
            _butterfly(work, at[0], side, roots, radix, groups, stride, group, at[1] - group * stride)

        p.each((rows, groups * stride), butterfly)

    if p.offloads() and p.device_has("a GPU's schedule"):
        left = (rows, len(roots) * _through_passes(len(roots), run))
        p.each(left, lambda at: p.write(work, (at[0], 0, at[1]), p.read(work, (at[0], 1, at[1]))))
    else:
        p.each((rows,), lambda at: _transform_row(work, at[0], roots))


def spectra(batch, length, signal):
    """Transforms `signal(index, position)` for each index of a batch, into a like function."""
    is_direct, rows, size = _has_small_factors(length), size_of(batch), length
    if not is_direct:
        size = 1
        while size < 2 * length - 1:
            size *= 2
    roots = _table(size, lambda step: _root(step, size))
    chirp = _table(
        0 if is_direct else length, lambda at: _root(p.binary("rem", at * at, 2 * length), 2 * length)
    )
    # The convolution's kernel is transformed with the signals, as one more row.
    work = p.alloc((rows + int(not is_direct), 2, size), COMPLEX128)

    def load(index):
        value, at = p.cast(0, COMPLEX128), index[-1]
        if at < length:
            value = p.cast(signal(index[:-1], at), COMPLEX128)
            value = value if is_direct else value * p.read(chirp, (at,))
        p.write(work, (flat_index(index[:-1], batch), 0, at), value)

    def load_kernel(index):
        distance = min(index[0], size - index[0])
        value = np.conjugate(p.read(chirp, (distance,))) if distance < length else p.cast(0, COMPLEX128)
        p.write(work, (rows, 0, index[0]), value * (1 / np.float64(size)))

    def convolve(index):
        here = (index[0], 0, index[1])
        p.write(work, here, np.conjugate(p.read(work, here) * p.read(work, (rows, 0, index[1]))))

    def spectrum(index, at):
        value = p.read(work, (flat_index(index, batch), 0, at))
        return value if is_direct else np.conjugate(value) * p.read(chirp, (at,))

    p.each(batch + (size,), load)
    p.each((0 if is_direct else size,), load_kernel)
    for stage in range(1 if is_direct else 2):
        if stage == 1:
            p.each((rows, size), convolve)
        _transform_rows(work, len(work) - stage, roots)
    return spectrum
