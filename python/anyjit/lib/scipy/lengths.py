"""The lengths at which transforms are quick."""

from scipy import fft

from anyjit.lib import primitives as p
from anyjit.lib.table import override


def _least_multiple(start, primes, target, best):
    """The least product of `start`, 2s and these primes that reaches the target, if it is below `best`."""
    if not primes:
        while start < target:
            start *= 2
        return min(start, best)
    while start < best:
        best = _least_multiple(start, primes[1:], target, best)
        start *= primes[0]
    return best


@override(fft.next_fast_len)
def next_fast_len(target, real=False):
    target = p.index(target)
    if not 0 <= target < 2**58:
        raise ValueError("Target length must be positive, and not too large")
    if real:
        return _least_multiple(1, (5, 3), target, 2 * target)
    return _least_multiple(1, (11, 7, 5, 3), target, 2 * target)
