"""The `anyjit` command."""

import argparse
import functools
import importlib
import os
import pkgutil
import sys
import warnings
from types import ModuleType

import anyjit
from anyjit import _devices, _store
from anyjit._devices import _selectors
from anyjit._images import _building
from anyjit.overlays import MethodTable, host_leaks


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    # What follows `run` is the program's own, and so are its errors.
    if arguments[:1] == ["run"] and arguments[1:2] not in ([], ["-h"], ["--help"]):
        from anyjit.compat.runner import run

        return run(arguments[1:])
    options = _parser().parse_args(arguments)
    try:
        status: int = options.run(options)
    except (anyjit.AnyjitError, ImportError, SyntaxError, OSError) as error:
        print(f"anyjit {options.command}: {error}", file=sys.stderr)
        # For `leaks`, 1 means that some were found.
        return 2 if options.command == "leaks" else 1
    return status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("anyjit", description=anyjit.__doc__)
    parser.add_argument("--version", action="version", version=f"anyjit {anyjit.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("devices", help="list the devices").set_defaults(run=_list_devices)

    leaks = commands.add_parser("leaks", help="find device-only code that the host would compile")
    leaks.add_argument("module", help="a module's name, or a .py file")
    leaks.add_argument("--follow-imports", action="store_true", help="follow calls into other packages")
    leaks.add_argument(
        "--generic", action="store_true", help="also check functions with no signature, by name"
    )
    leaks.add_argument("--overlay", metavar="TABLE", help="a method table for the host, as MODULE.NAME")
    leaks.set_defaults(run=_leaks)

    build = commands.add_parser("build", help="write an image of the functions that have signatures")
    build.add_argument("module", help="a module's name, or a .py file")
    build.add_argument("-o", "--output", required=True, metavar="FILE")
    build.add_argument(
        "--target",
        action="extend",
        nargs="+",
        default=[],
        help="spirv, opencl-c, opencl for both, or what `anyjit devices` shows, such as cuda:sm_90",
    )
    build.add_argument(
        "--cpu", default=_building.DEFAULT_CPU, help=f"{', '.join(_building.CPUS)} (default: %(default)s)"
    )
    build.add_argument(
        "--overlay",
        action="append",
        default=[],
        metavar="TABLE",
        help="also build for contexts with this method table, given as MODULE.NAME",
    )
    build.set_defaults(run=_build_image)

    cache = commands.add_parser("cache", help="show the cache, or clear it")
    cache.add_argument("action", nargs="?", choices=["info", "clear"], default="info")
    cache.set_defaults(run=_cache)

    run = commands.add_parser(
        "run",
        help="run a program with `import numba` answered by anyjit",
        usage="anyjit run (SCRIPT | -m MODULE) [ARGUMENT ...]",
    )
    run.add_argument("script", metavar="SCRIPT", help="a .py file, or -m and a module's name")
    return parser


def _import(name: str) -> ModuleType:
    folder = ""
    if name.endswith(".py") or os.path.dirname(name):
        folder, name = os.path.split(os.path.normpath(name).removesuffix(".py"))
    sys.path.insert(0, os.path.abspath(folder))
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise ImportError(f"{name} cannot be imported: {type(error).__name__}: {error}") from error


def _table(name: str, module: ModuleType) -> MethodTable:
    """The table with a dotted name, or with a plain name in the module itself."""
    try:
        found = vars(module)[name] if name in vars(module) else pkgutil.resolve_name(name)
    except Exception as error:
        raise ImportError(
            f"the overlay {name} cannot be imported: {type(error).__name__}: {error}"
        ) from error
    if not isinstance(found, MethodTable):
        raise ImportError(f"the overlay {name} is not a MethodTable")
    return found


def _list_devices(_: argparse.Namespace) -> int:
    # The reasons are printed below.
    with warnings.catch_warnings(action="ignore", category=anyjit.BackendWarning):
        devices = _devices.devices()
    width = max(len(device.selector) for device in devices) + 2
    for device in devices:
        twin = _selectors.twin_of(device, devices)
        notes = [
            f"{device.compute_units} compute units",
            device.target,
            *["no float64"] * (not device.has_float64),
            *["flushes float32 subnormals"] * (not device.has_subnormals32),
            *([f"the same as {twin.selector}"] if twin else []),
        ]
        print(f"{device.selector:<{width}}{device.name} [{', '.join(notes)}]")
    for problem in _devices.problems().values():
        print(problem, file=sys.stderr)
    return 0


def _leaks(options: argparse.Namespace) -> int:
    module = _import(options.module)
    overlay = _table(options.overlay, module) if options.overlay else None
    leaks = host_leaks(module, options.follow_imports, options.generic, overlay)
    print("\n".join(map(str, leaks)) or f"{options.module} has no leaks")
    return 1 if leaks else 0


def _build_image(options: argparse.Namespace) -> int:
    module = _import(options.module)
    overlays = [_table(name, module) for name in options.overlay]
    report = functools.partial(print, file=sys.stderr)
    _building.build_image(module, options.output, options.target, options.cpu, report, overlays)
    print(f"wrote {options.output} ({os.path.getsize(options.output):,} bytes)")
    return 0


def _cache(options: argparse.Namespace) -> int:
    cache = _store.cache()
    if options.action == "clear":
        cache.clear()
    sizes = cache.sizes()
    print(f"{_store.cache_folder()}: {len(sizes)} files, {sum(sizes):,} bytes")
    return 0
