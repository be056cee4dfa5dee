"""Writes what is derived from the method tables: the library's index, and the docs' tables of functions."""

import collections
import sys
from pathlib import Path

import numpy_functions
from anyjit import lib
from anyjit._compiler import _objects, _tables

ROOT = Path(__file__).parent.parent
INDEX, PAGE = ROOT / "python/anyjit/lib/index.txt", ROOT / "docs/supported.md"
COUNTS = ROOT / "docs/functions.md"
MARK = "<!-- The table below is written by scripts/supported.py. -->\n"


def registering_modules() -> dict[str, set[str]]:
    """For each function's name, the library modules that add entries for it when they are imported."""
    found, add = collections.defaultdict(set), _tables.MethodTable._add

    def noting(table: _tables.MethodTable, entry: _tables.Override) -> None:
        frame = sys._getframe()
        while frame.f_code.co_name != "<module>":
            frame = frame.f_back
        found[_objects.name_of(entry.function)].add(frame.f_globals["__name__"].removeprefix("anyjit.lib."))
        add(table, entry)

    _tables.MethodTable._add = noting
    lib.load_all(with_scipy=True)
    # Which of C's integers have a class of their own depends on the system, and the index serves them all.
    for name in "intc", "uintc", "longlong", "ulonglong":
        found[f"numpy.{name}"] = found["numpy.int64"]
    return dict(sorted(found.items()))


def index_text(modules: dict[str, set[str]]) -> str:
    return "".join(f"{name} {' '.join(sorted(each))}\n" for name, each in sorted(modules.items()))


def extended_index(modules: dict[str, set[str]]) -> dict[str, set[str]]:
    """The index with what this release needs. It keeps other releases' names, and gains no private ones."""
    listed = {name: set(each) for name, *each in map(str.split, INDEX.read_text("utf-8").splitlines())}
    for name, each in modules.items():
        if name in listed or not (name.startswith("scipy.") and name.rpartition(".")[2].startswith("_")):
            listed[name] = listed.get(name, set()) | each
    return listed


def texts() -> dict[Path, str]:
    modules, groups = registering_modules(), collections.defaultdict(list)
    for dotted in modules:
        owner, _, name = dotted.rpartition(".")
        if owner.startswith("scipy") and (name.startswith("_") or "._" in owner):
            continue
        owner = owner.replace("._polybase.ABCPolyBase", ".Polynomial")
        groups[owner.partition("._")[0].removesuffix(".core")].append(f"`{name}`")
    rows = [
        f"| `{owner}` | {', '.join(names)} |\n" for owner, names in groups.items() if "anyjit" not in owner
    ]
    # The tables are those of one release of NumPy. Deleting the counts asks for the installed one's.
    introduction, _, counts = COUNTS.read_text("utf-8").partition(MARK)
    if counts.strip() and numpy_functions.release() not in counts:
        return {INDEX: index_text(extended_index(modules))}
    return {
        INDEX: index_text(modules),
        PAGE: "".join(
            [PAGE.read_text("utf-8").partition(MARK)[0], MARK, "\n| In | Names |\n| --- | --- |\n", *rows]
        ),
        COUNTS: introduction + MARK + numpy_functions.tables(modules),
    }


def main() -> int:
    """With --check it writes nothing, and exits 1 if a file is out of date."""
    stale = {
        path: text for path, text in texts().items() if not path.exists() or path.read_text("utf-8") != text
    }
    for path, text in stale.items():
        if "--check" in sys.argv:
            print(f"{path.name} is out of date; run scripts/supported.py")
        else:
            path.write_text(text, "utf-8", newline="\n")
            print(f"wrote {path.name}")
    return int("--check" in sys.argv and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
