"""Draws each engine's speed over NumPy as an SVG: a row for each program, and a panel for each size."""

import math
from collections.abc import Iterator
from html import escape
from pathlib import Path

from suite import SIZES

from harness.comparison import NUMBA, Case

# Colours that stay apart for colour-blind readers, and a shape for each. anyjit is last, so it is on top.
ENGINES = {
    "Numba's best form": (NUMBA, '<rect x="-4" y="-4" width="8" height="8" fill="#e69f00"/>'),
    "JAX": (("jax",), '<path d="M0-5 5 4H-5z" fill="#009e73"/>'),
    "anyjit, NumPy source": (("anyjit",), '<circle r="4" fill="#0050a0" stroke="white" stroke-width=".7"/>'),
}
TITLES = {"small": "Small: in cache", "large": "Large"}
LABELS, PANEL, GAP, TOP, ROW = 160, 340, 30, 56, 16


def speeds(case: Case) -> Iterator[tuple[int, float]]:
    """The place of each engine in `ENGINES`, with its speed over NumPy."""
    for index, (forms, _) in enumerate(ENGINES.values()):
        if speed := case.speed(case.fastest(forms), ("numpy",)):
            yield index, speed


def text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'


def mark(engine: int, x: float, y: float) -> str:
    return f'<use href="#e{engine}" x="{x:.0f}" y="{y:.0f}"/>'


def panel(cases: list[Case], left: int, low: float, high: float) -> Iterator[str]:
    def x_of(speed: float) -> float:
        return left + PANEL * math.log(speed / low) / math.log(high / low)

    bottom = TOP + ROW * len(cases)
    for row in range(0, len(cases), 2):
        yield f'<rect x="{left}" y="{TOP + ROW * row}" width="{PANEL}" height="{ROW}" fill="#f2f2f2"/>'
    for tick in (digit * 10.0**power for power in range(-3, 5) for digit in (1, 3)):
        if low <= tick <= high:
            yield f'<path d="M{x_of(tick):.0f} {TOP}V{bottom}" stroke="{"#333" if tick == 1 else "#ccc"}"/>'
            yield text(x_of(tick), bottom + 14, f"{tick:g}")
    yield text(left + PANEL / 2, TOP - 8, TITLES[cases[0].size])
    yield text(left + PANEL / 2, bottom + 32, "times as fast as NumPy")
    for row, case in enumerate(cases):
        for engine, speed in speeds(case):
            yield mark(engine, x_of(speed), TOP + ROW * (row + 0.5))


def draw(suite: list[Case], path: Path) -> None:
    names = list(dict.fromkeys(case.name for case in suite))
    every = [1.0, *(speed for case in suite for _, speed in speeds(case))]
    width, height = LABELS + len(SIZES) * (PANEL + GAP), TOP + ROW * len(names) + 44
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12">',
        "<title>The speed of anyjit, Numba and JAX over NumPy</title>",
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for index, (label, (_, shape)) in enumerate(ENGINES.items()):
        x = LABELS + 110 + 180 * index
        parts += [
            f'<defs><g id="e{index}">{shape}</g></defs>',
            mark(index, x, 16),
            text(x + 10, 20, label, "start"),
        ]
    parts += [text(LABELS - 8, TOP + ROW * row + 12, name, "end") for row, name in enumerate(names)]
    for index, size in enumerate(SIZES):
        cases = [case for case in suite if case.size == size]
        parts += panel(cases, LABELS + index * (PANEL + GAP), min(every) / 1.3, max(every) * 1.3)
    path.write_text("\n".join([*parts, "</svg>\n"]))
