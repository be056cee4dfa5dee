"""Formats figures as Markdown."""

from collections.abc import Iterable, Sequence

from harness.results import Figures


def heading(title: str) -> None:
    print(f"\n## {title}")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print("", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]), sep="\n")


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 3}f}"


def milliseconds(figures: Figures, key: str = "seconds") -> str:
    return number(1000 * figures[key]) if key in figures else figures.get("problem", "-")


def megabytes(figures: Figures, key: str) -> str:
    return f"{figures[key] / 1e6:,.1f}" if key in figures else "-"
