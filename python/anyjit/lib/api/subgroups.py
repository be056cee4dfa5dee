"""What the work-items of a subgroup do together, for `anyjit.gpu` and `anyjit.cuda`."""

from anyjit.lib import primitives as p
from anyjit.lib.operands import INT64, UINT32, UINT64, is_number

SIZE = 32


def _local_id(dimension):
    return p.work_item("local_id", dimension)


def _local_size(dimension):
    return p.work_item("local_size", dimension)


def place_in_group():
    return _local_id(0) + _local_size(0) * (_local_id(1) + _local_size(1) * _local_id(2))


def own_lane():
    return place_in_group() & (SIZE - 1)


def lane_count():
    """The last subgroup of a group may be short."""
    return min(_local_size(0) * _local_size(1) * _local_size(2) - (place_in_group() - own_lane()), SIZE)


def ballot(vote):
    return p.collective("ballot", p.truth(vote))


def _shuffled_bits(value, lane):
    """A real NumPy scalar travels as one or two 32-bit words."""
    if value.dtype.itemsize < 4:
        return p.cast(p.collective("shuffle", p.cast(value, UINT32), lane), value.dtype)
    if value.dtype.itemsize == 4:
        return p.bitcast(p.collective("shuffle", p.bitcast(value, UINT32), lane), value.dtype)
    bits = p.bitcast(value, UINT64)
    low, high = [
        p.cast(p.collective("shuffle", p.cast(half, UINT32), lane), UINT64)
        for half in (bits, p.binary("shr", bits, 32))
    ]
    return p.bitcast(p.binary("shl", high, 32) | low, value.dtype)


def _as_numpy(value):
    if not is_number(value):
        p.refuse(f"a subgroup exchanges numbers, not {p.describe(value)}", "pass one number at a time")
    return p.cast(p.widened(value), p.result_type(value))


def _like(original, number):
    return p.to_python(number) if p.is_python(p.widened(original)) else number


def shuffle(value, lane):
    """A work-item that asks for a lane which its subgroup does not have keeps its own value."""
    own, lane = _as_numpy(value), p.index(lane)
    source = p.cast(p.select((lane >= 0) & (lane < lane_count()), lane, own_lane()), UINT32)
    if own.dtype.kind != "c":
        return _like(value, _shuffled_bits(own, source))
    real = _shuffled_bits(own.real, source)
    return _like(value, p.make_complex(real, _shuffled_bits(own.imag, source)))


def highest_lane(lanes):
    """That of the highest bit that is set, or -1."""
    return 63 - p.index(p.unary("leading_zeros", p.cast(lanes, INT64)))


def reduce(value, ufunc):
    """A butterfly over the lanes that are here, which all get the same bits.

    Before each step, every such lane in a run of `width` holds that run's total.
    """
    total, present, lane = _as_numpy(value), p.cast(ballot(True), INT64), own_lane()
    for step in range(5):
        width = 1 << step
        others = present & (((1 << width) - 1) << ((lane ^ width) & -width))
        other, is_earlier = shuffle(total, highest_lane(others)), lane & width == 0
        joined = ufunc(p.select(is_earlier, total, other), p.select(is_earlier, other, total))
        total = p.select(others != 0, joined, total)
    return _like(value, total)
