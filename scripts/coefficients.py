"""Writes the constants and polynomials of the elementary functions, in lib/elementary/coefficients.py.

Each polynomial is a weighted least-squares fit at Chebyshev points, which comes close to the minimax one.
Its coefficients are rounded one at a time, and the rest are fitted again to make up for it.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import mpmath as mp

mp.mp.dps = 80
Real = Callable[[mp.mpf], mp.mpf]
OUTPUT = Path(__file__).parent.parent / "python/anyjit/lib/elementary/coefficients.py"


def rounded(value: mp.mpf, bits: int) -> float:
    with mp.workprec(bits):
        return float(+value)


def split(value: mp.mpf, bits: int, count: int) -> tuple[float, ...]:
    """Floats whose exact sum is the value, to `count` times the precision."""
    head = rounded(value, bits)
    return (head, *split(value - head, bits, count - 1)) if count > 1 else (head,)


def fit(function: Real, weight: Real, low: float, high: float, terms: int, bits: int) -> tuple[float, ...]:
    count = 4 * terms
    points = [low + (high - low) * (1 + mp.cos(mp.pi * (at + 0.5) / count)) / 2 for at in range(count)]
    weights, wanted = [weight(x) for x in points], [function(x) for x in points]
    found: list[float] = []
    for first in range(terms):
        rows = mp.matrix([[w * x**power for power in range(first, terms)] for x, w in zip(points, weights)])
        solution = mp.lu_solve(rows.T * rows, rows.T * mp.matrix([w * y for w, y in zip(weights, wanted)]))
        found.append(rounded(solution[0], bits))
        wanted = [y - found[-1] * x**first for x, y in zip(points, wanted)]
    return tuple(found)


def of_square(function: Real) -> Real:
    return lambda z: function(mp.sqrt(z))


def constants(bits: int) -> dict[str, object]:
    def pick(single: float, double: float) -> float:
        return single if bits == 24 else double

    def polynomial(function: Real, weight: Real, low: float, high: float, *terms: int) -> tuple[float, ...]:
        return fit(function, weight, low, high, int(pick(*terms)), bits)

    erf_limit = pick(3.92, 5.93)
    return {
        "fraction_bits": bits - 1,
        "bias": pick(127, 1023),
        "smallest_normal": 2.0 ** pick(-126, -1022),
        "rounder": 1.5 * 2 ** (bits - 1),
        "exp_limit": pick(110.0, 750.0),
        "sin_limit": 2.0 ** pick(16, 40),
        "erf_limit": erf_limit,
        "hypot_limit": 2.0 ** pick(40, 400),
        "hypot_scale": 2.0 ** pick(90, 700),
        "two_over_pi": rounded(2 / mp.pi, bits),
        "half_pi": split(mp.pi / 2, bits, 3),
        "ln2": split(mp.log(2), bits, 2),
        "log2_e": split(1 / mp.log(2), bits, 2),
        "log10_e": split(1 / mp.log(10), bits, 2),
        "log10_2": split(mp.log10(2), bits, 2),
        "two_thirds": split(mp.mpf(2) / 3, bits, 2),
        "exp": polynomial(lambda r: (mp.exp(r) - 1 - r) / r**2, lambda r: r**2, -0.3467, 0.3467, 5, 10),
        "expm1": polynomial(lambda r: (mp.exp(r) - 1 - r) / r**2, abs, -0.3467, 0.3467, 6, 11),
        "log": fit(lambda f: (mp.log1p(f) - f) / f**2, abs, -0.293, 0.4143, 9, bits)
        if bits == 24
        else fit(of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3), lambda z: z, 0, 0.0295, 7, bits),
        "wide_log": polynomial(
            of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5), lambda z: z**2, 0, 0.0295, 1, 8
        ),
        "sin": polynomial(of_square(lambda r: (mp.sin(r) - r) / r**3), lambda z: z, 0, 0.63, 3, 6),
        "cos": polynomial(
            of_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4), lambda z: z**2, 0, 0.63, 3, 6
        ),
        "tan": polynomial(of_square(lambda r: (mp.tan(r) - r) / r**3), lambda z: z, 0, 0.63, 7, 15),
        "atan": polynomial(of_square(lambda t: (mp.atan(t) - t) / t**3), lambda z: z, 0, 0.25, 5, 12),
        "asin": polynomial(of_square(lambda t: (mp.asin(t) - t) / t**3), lambda z: z, 0, 0.25, 6, 13),
        "cbrt": polynomial(mp.cbrt, lambda m: 1 / mp.cbrt(m), 0.25, 2, 3, 6),
        "tanh": polynomial(of_square(lambda x: (mp.tanh(x) - x) / x**3), lambda z: z, 0, 0.391, 5, 11),
        "erf_near": polynomial(of_square(lambda x: mp.erf(x) / x - 1), lambda z: 1, 0, 1, 7, 12),
        "erf_far": polynomial(
            lambda t: mp.log(mp.erfc(t + 1)), lambda t: mp.erfc(t + 1), 0, erf_limit - 1, 7, 17
        ),
    }


def main() -> None:
    single, double = constants(24), constants(53)
    lines = [
        '"""Written by scripts/coefficients.py. Polynomials begin with their constant term."""\n',
        "from collections import namedtuple\n",
        f'Constants = namedtuple("Constants", {list(double)})\n',
    ]
    for name, values in (("SINGLE", single), ("DOUBLE", double)):
        lines.append(f"{name} = Constants({', '.join(f'{key}={value!r}' for key, value in values.items())})")
    # A power of singles is computed in doubles, but needs only about 35 of their bits.
    log2 = fit(of_square(lambda s: 2 * mp.atanh(s) / s / mp.log(2)), lambda z: 1, 0, 0.0295, 5, 53)
    exp2 = fit(lambda r: (2**r - 1) / r, abs, -0.5, 0.5, 6, 53)
    lines += [f"SHORT_LOG2 = {log2!r}", f"SHORT_EXP2 = {exp2!r}"]
    OUTPUT.write_text("\n".join(lines) + "\n")
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", OUTPUT], check=True)


if __name__ == "__main__":
    main()
