"""A function's source, with what the compiler made of each line."""

import html
import linecache

from anyjit._compiler._reports import Trace, place_of

Place = tuple[str, int]


class Explanation(str):
    """Text, which a notebook shows as annotated source. `remarks` has the notes by file and line."""

    remarks: dict[Place, list[str]]

    def __new__(
        cls, remarks: list[tuple[Trace, str]], first: dict[Place, str] | None = None
    ) -> "Explanation":
        by_place = {place: [note] for place, note in (first or {}).items()}
        for trace, text in remarks:
            notes = by_place.setdefault(place_of(trace), [])
            if text not in notes:
                notes.append(text)
        by_place = {place: notes for place, notes in sorted(by_place.items()) if place[1]}
        lines, path = [], None
        for (own_path, line), notes in by_place.items():
            lines += [own_path] * (own_path != path) + [f"{line:5}  {_source(own_path, line)}"]
            lines += [f"{'':9}- {note}" for note in notes]
            path = own_path
        explanation = super().__new__(cls, "\n".join(lines) or "It has no loop and no array operation.")
        explanation.remarks = by_place
        return explanation

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        rows = [
            f'<tr><td title="{html.escape(path)}">{line}</td>'
            f'<td style="text-align:left"><pre>{html.escape(_source(path, line))}</pre></td>'
            f'<td style="text-align:left">{"<br>".join(map(html.escape, notes))}</td></tr>'
            for (path, line), notes in self.remarks.items()
        ]
        return f"<table>{''.join(rows)}</table>" if rows else f"<p>{html.escape(self)}</p>"


def _source(path: str, line: int) -> str:
    return linecache.getline(path, line).rstrip()
