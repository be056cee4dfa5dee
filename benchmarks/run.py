"""Compares anyjit with NumPy, Numba and JAX. A whole run writes tables.md and docs/performance.svg."""

import argparse
import contextlib
import io
from pathlib import Path

from harness import library, plot, report
from harness.children import figures_from, measure_programs
from harness.comparison import cases
from harness.results import Results
from harness.settings import SETTINGS
from suite import EVERY_PROGRAM, SUITE, Benchmark

HERE = Path(__file__).parent
DEVICE_PARTS = ("devices", "everyday")
PARTS = (
    "source",
    "loops",
    "roofline",
    "scaling",
    "threads",
    "start-up",
    "containers",
    "objects",
    "python",
    "library",
    *DEVICE_PARTS,
    "offload",
)
ENGINES = ("numpy", "numba", "jax", "anyjit")
TITLE = "# Tables\n\n`make bench` writes this file, by [this method](../docs/performance.md).\n"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; all by default")
    add(
        "-k",
        "--only",
        action="append",
        metavar="TEXT",
        help="programs or calls with this in a name; repeatable",
    )
    add("--engine", action="append", choices=ENGINES, help="measure this one, and reuse the others' figures")
    add("--device", default="gpu,opencl", metavar="SELECTOR", help="for the last three parts")
    add("--report", action="store_true", help="measure nothing, and report the saved figures")
    add("--tiny", action="store_true", help="use the tests' sizes, to try the harness; saved apart")
    add("--results", type=Path, default=HERE / "results", metavar="FOLDER", help="where figures are saved")
    add(
        "--plot", type=Path, metavar="FILE", help="by default docs/performance.svg, if no program is left out"
    )
    options = parser.parse_args()
    if set(options.parts) - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    for text in options.only or ():
        if not programs_named([text]) and not ("library" in options.parts and library.calls_named([text])):
            parser.error(f"no program has {text!r} in its name; they are {', '.join(EVERY_PROGRAM)}")
    return options


def programs_named(texts: list[str]) -> list[Benchmark]:
    return [each for name, each in EVERY_PROGRAM.items() if any(t.lower() in name.lower() for t in texts)]


def settings_for(parts: list[str]) -> list[str]:
    """Numba's loop ports are among its forms of the NumPy source too."""
    wanted = set(SETTINGS) - {"anyjit-loops"} if "source" in parts else set()
    if "loops" in parts:
        wanted |= {name for name, setting in SETTINGS.items() if setting.code == "loops"}
    return [name for name in SETTINGS if name in wanted]


def measure(options: argparse.Namespace, programs: list[Benchmark], results: Results) -> None:
    engines, scale = options.engine or ENGINES, "tiny" if options.tiny else "full"
    if settings := [name for name in settings_for(options.parts) if SETTINGS[name].engine in engines]:
        measure_programs(settings, programs, results, scale)
    for engine in engines:
        if "roofline" in options.parts and engine != "jax":
            results.put("machine", engine, figures_from("machine", engine, scale))
        if "scaling" in options.parts and engine == "anyjit":
            results.put("scaling", engine, figures_from("scaling", scale))
        if "threads" in options.parts and engine == "anyjit":
            results.put("threads", engine, figures_from("threads", scale, *(options.only or ())))
        if "containers" in options.parts and engine == "anyjit":
            results.put("containers", engine, figures_from("containers", scale))
        if "objects" in options.parts and engine != "jax":
            own = "python" if engine == "numpy" else engine
            results.put("objects", engine, figures_from("objects", own, scale))
        if "python" in options.parts and engine == "anyjit":
            results.put("python", engine, figures_from("python_calls", scale))
        if "library" in options.parts and engine == "anyjit":
            results.put("library", engine, figures_from("library", scale, *(options.only or ())))
        if "devices" in options.parts and engine == "anyjit":
            results.put("devices", engine, figures_from("devices", options.device, scale))
        if "everyday" in options.parts and engine == "anyjit":
            which = "anyjit" if options.engine else "all"
            results.put("everyday", engine, figures_from("everyday", options.device, scale, which))
        if "offload" in options.parts and engine == "anyjit":
            results.put(
                "offload", engine, figures_from("offload", options.device, scale, *(options.only or ()))
            )
        if "start-up" in options.parts and engine in ("numba", "anyjit"):
            results.put("start-up", engine, figures_from("start_up", engine, scale))


def show(options: argparse.Namespace, programs: list[Benchmark], results: Results) -> None:
    if settings_for(options.parts):
        report.print_programs(results, programs)
    if "roofline" in options.parts:
        report.print_roofline(results, programs, "tiny" if options.tiny else "large")
    if "scaling" in options.parts:
        report.print_scaling(results)
    if "threads" in options.parts:
        report.print_threads(results)
    if "start-up" in options.parts:
        report.print_start_up(results)
    if "containers" in options.parts:
        report.print_containers(results)
    if "objects" in options.parts:
        report.print_objects(results)
    if "python" in options.parts:
        report.print_python_calls(results)
    if "library" in options.parts:
        library.print_report(results)
    if "devices" in options.parts:
        report.print_devices(results, "devices", "On")
    if "everyday" in options.parts:
        report.print_devices(results, "everyday", "Everyday programs on")
    if "offload" in options.parts:
        report.print_offload(results)
    report.print_provenance(results)
    whole = "source" in options.parts and not options.only and not options.tiny
    suite = cases(results, (program for program in programs if program.name in SUITE))
    if (options.plot or whole) and any(case["numpy"] for case in suite):
        plot.draw(suite, options.plot or HERE.parent / "docs/performance.svg")


def main() -> None:
    options = parse_options()
    programs = programs_named(options.only or [""])
    folder = options.results / "tiny" if options.tiny else options.results
    if not options.report:
        measure(options, programs, Results(folder))
    with contextlib.redirect_stdout(io.StringIO()) as tables:
        show(options, programs, Results(folder))
    print(tables.getvalue(), end="")
    if {"source", "loops"} <= set(options.parts) and not options.only and not options.tiny:
        (HERE / "tables.md").write_text(TITLE + tables.getvalue())
    is_device_check = set(options.parts) <= set(DEVICE_PARTS)
    if is_device_check and any("problem" in Results(folder).get(part, "anyjit") for part in options.parts):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
