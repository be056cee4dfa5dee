"""Counts which of NumPy's public functions compile, for docs/functions.md. `supported.py` runs it."""

import collections
import importlib
import inspect
from collections.abc import Container
from typing import Any

import numpy as np
from anyjit._compiler import _objects, _tables

BASES = ("polynomial", "chebyshev", "legendre", "laguerre", "hermite", "hermite_e", "polyutils")
# Each row of the count, with its modules.
GROUPS = {
    "`np`": ("",),
    "`np.linalg`": ("linalg",),
    "`np.fft`": ("fft",),
    "`np.random`": ("random",),
    "`np.polynomial` and its modules": ("polynomial", *[f"polynomial.{name}" for name in BASES]),
    "`np.emath`": ("lib.scimath",),
    "`np.lib.stride_tricks`, `np.lib.array_utils`": ("lib.stride_tricks", "lib.array_utils"),
}

# Functions on numeric arrays that do not compile, by the reason.
LEFT_OUT = {
    "The compiler removes and reuses arrays, so their addresses are not those that NumPy would give.": (
        "may_share_memory shares_memory lib.array_utils.byte_bounds"
    ),
    "The result's dtype would depend on a number. Use `np.result_type`.": "min_scalar_type",
    "The result is an `np.matrix`. Use `np.block`, and `@` for products.": "asmatrix bmat",
    "The results are arrays of Python's objects. Use `np.vectorize`.": "frompyfunc",
    "It takes another library's array. Convert that before the call.": "from_dlpack",
    "It gives a plan and a report for NumPy's own `einsum`.": "einsum_path",
    "Its iterators are driven by one another's state. Use nested loops, or `np.ndindex`.": "nested_iters",
    "It is deprecated, and warns at each call. Use `np.random.randint`.": (
        "row_stack random.random_integers"
    ),
    "The state's layout depends on the bit generator. Use `seed`, or pass a `RandomState`.": (
        "random.get_state random.set_state"
    ),
}
# Functions that do not compute on numeric arrays, by their subject.
OTHER_SUBJECTS = {
    "Files and parsing": (
        "fromfile fromregex fromstring genfromtxt load loadtxt save savetxt savez savez_compressed"
    ),
    "Formatting as text": (
        "array2string array_repr array_str format_float_positional format_float_scientific "
        "polynomial.polyutils.format_float"
    ),
    "Dates": "busday_count busday_offset datetime_as_string datetime_data is_busday isnat",
    "NumPy's settings": (
        "get_printoptions getbufsize geterrcall printoptions set_printoptions setbufsize "
        "seterrcall polynomial.set_default_printstyle"
    ),
    "Type codes": "mintypecode typename",
    "Help, builds and tests": "get_include info show_config show_runtime test",
}


def functions_in(modules: tuple[str, ...]) -> dict[str, object]:
    """What is callable and no class. A function with several names is counted once."""
    found: dict[int, tuple[str, object]] = {}
    for path in modules:
        module = importlib.import_module(f"numpy.{path}".rstrip("."))
        public = getattr(module, "__all__", None) or [name for name in dir(module) if name[0] != "_"]
        for name in sorted(public):
            function = getattr(module, name)
            if callable(function) and not inspect.isclass(function):
                if id(function) not in found or name == getattr(function, "__name__", None):
                    found[id(function)] = f"{path}.{name}".lstrip("."), function
    return dict(found.values())


def missing_keywords(function: Any) -> list[str]:
    """NumPy's parameters that no entry of the library has. Those that the page names for all are left out."""
    entries = _tables.base.overrides_of(function)
    ours = [each for entry in entries for each in inspect.signature(entry.implementation).parameters.values()]
    if not entries or isinstance(function, np.ufunc) or any(each.kind is each.VAR_KEYWORD for each in ours):
        return []
    try:
        theirs = inspect.signature(function).parameters.values()
    except ValueError:
        return []
    known = {each.name for each in ours} | {"like", "device", "subok"}
    named = [each.name for each in theirs if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
    return [name for name in named if name not in known]


def keywords_table() -> str:
    lacking = collections.defaultdict(list)
    for modules in GROUPS.values():
        for name, function in functions_in(modules).items():
            for keyword in missing_keywords(function):
                lacking[keyword].append(f"`{name}`")
    rows = [f"| `{keyword}` | {', '.join(names)} |\n" for keyword, names in sorted(lacking.items())]
    return "".join(["| Keyword | Refused in |\n| --- | --- |\n", *rows])


def table_of(heading: str, reasons: dict[str, str], missing: set[str]) -> str:
    rows = [f"| Functions | {heading} |\n| --- | --- |\n"]
    for reason, names in reasons.items():
        if listed := [f"`{name}`" for name in names.split() if name in missing]:
            rows.append(f"| {', '.join(listed)} | {reason} |\n")
    return "".join(rows)


def count_row(label: str, compiled: int, left_out: int, others: int) -> str:
    share = 1000 * compiled // (compiled + left_out) / 10
    return f"| {label} | {compiled} | {left_out} | {share:g}% | {others} |\n"


def tables(registered: Container[str]) -> str:
    """`registered` has the names of the functions in the method tables."""
    left_out, others = (set(" ".join(each.values()).split()) for each in (LEFT_OUT, OTHER_SUBJECTS))
    counts, missing = {}, set()
    for label, modules in GROUPS.items():
        functions = functions_in(modules)
        absent = {name for name, each in functions.items() if _objects.name_of(each) not in registered}
        counts[label] = len(functions) - len(absent), len(absent - others), len(absent & others)
        missing |= absent
    if unexplained := missing - left_out - others:
        raise SystemExit(f"scripts/numpy_functions.py gives no reason for {', '.join(sorted(unexplained))}")
    totals = [sum(column) for column in zip(*counts.values())]
    return "".join(
        [
            f"\nOf the {sum(totals)} functions of {release()}, {totals[0]} compile. ",
            f"Of the others, {totals[1]} work on numeric arrays and {totals[2]} do not.\n\n",
            "| In | Compile | Left out | Share | On other subjects |\n| --- | --- | --- | --- | --- |\n",
            *[count_row(label, *row) for label, row in counts.items()],
            count_row("All", *totals),
            "\n## Left out\n\n",
            table_of("Why", LEFT_OUT, missing),
            "\n## On other subjects\n\nThese are refused too, and are not counted in the share.\n\n",
            table_of("Subject", OTHER_SUBJECTS, missing),
            "\n## Keywords\n\nThese are refused, as are most uses of `like`, `device` and `subok`.\n\n",
            keywords_table(),
        ]
    )


def release() -> str:
    return f"NumPy {'.'.join(np.__version__.split('.')[:2])}"
