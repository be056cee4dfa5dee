"""The raw figures, kept as one JSON file for each form and for each other part of the benchmark."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

# Of one form of one program at one size: `seconds`, `first` (call) and `peak` (bytes), or else a `problem`.
Figures = dict[str, Any]


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run = datetime.now().isoformat(" ", "seconds")
        self.files = {file.stem: json.loads(file.read_text()) for file in folder.glob("*.json")}
        # The runs that the figures read so far came from.
        self.runs_read: set[str] = set()

    def put(self, file: str, key: str, figures: Figures) -> None:
        self.files.setdefault(file, {})[key] = figures | {"run": self.run}
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / f"{file}.json").write_text(json.dumps(self.files[file], indent=1))

    def get(self, file: str, key: str) -> Figures:
        """The figures, which are empty if they were never measured."""
        figures = self.files.get(file, {}).get(key, {})
        if figures:
            self.runs_read.add(figures["run"])
        return figures

    def record(self, form: str, program: str, size: str, figures: Figures) -> None:
        self.put(form, f"{program}, {size}", figures)

    def of(self, form: str, program: str, size: str) -> Figures:
        return self.get(form, f"{program}, {size}")
