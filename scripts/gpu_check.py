"""Runs the device tests, the random programs and the device benchmark on one device, and writes a report.

Each part has a deadline. Parts may be run one at a time: the report keeps the latest outcome of each.
Options that are not listed here go to pytest, after the selector.
"""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# In a kit, this has anyjit and the small packages that its tests need.
SITE = ROOT / "site"
PARTS = ("tests", "strain", "random", "benchmark", "everyday")
# How long a part that is interrupted at its deadline has to say how far it got.
GRACE_SECONDS = 15
RANDOM_PROGRAMS = 8000
QUOTED_LINES = 60
# These have no device tests, and import large packages that a kit does not carry.
IGNORED = ("tests/compat/test_cfunc.py", "tests/deployment/test_ecosystem.py")

DESCRIBE = """
import importlib.metadata, os, platform, sys
import anyjit

print("Python", platform.python_version(), "on", platform.platform(), "with", os.cpu_count(), "CPUs")
wanted = {"anyjit", "numpy", "llvmlite", "pytest", "cupy", "jax", "torch", "numba", "numba-cuda"}
installed = {each.name or "" for each in importlib.metadata.distributions()}
names = {name for name in installed if name in wanted or name.startswith("cupy-")}
print(", ".join(f"{name} {importlib.metadata.version(name)}" for name in sorted(names)))
with anyjit.device_context(sys.argv[1]) as context:
    print(f"Checking {context.device}, through {context.device.target}")
"""


@dataclass
class Outcome:
    began: str
    seconds: float
    has_failed: bool
    is_cut_short: bool
    setting: str
    last_lines: list[str]

    def __str__(self) -> str:
        if self.is_cut_short:
            return f"CUT SHORT by its deadline{', and FAILED' if self.has_failed else ''}"
        return "FAILED" if self.has_failed else "passed"


def parse_options() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("selector", nargs="?", default="gpu", help="the device; by default the first GPU")
    add("--part", action="append", choices=PARTS, help="run only this part; repeatable")
    add("--seconds", type=float, default=480, help="the deadline of each part; by default 480")
    add("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 16), help="processes at once")
    add("--programs", type=int, default=RANDOM_PROGRAMS, help="how many random programs to try")
    add("--tiny", action="store_true", help="give the benchmark tiny sizes, to try it out")
    add("--output", type=Path, default=ROOT / "gpu-report", help="the folder for the report and the logs")
    options, for_pytest = parser.parse_known_args()
    if min(options.seconds, options.jobs, options.programs) <= 0:
        parser.error("--seconds, --jobs and --programs must be positive")
    return options, for_pytest


def environment(selector: str, scratch: str) -> dict[str, str]:
    path = [str(SITE)] * SITE.is_dir() + list(filter(None, [os.environ.get("PYTHONPATH")]))
    # In CI a missing tool fails a test, and here it should skip it.
    inherited = {name: value for name, value in os.environ.items() if name != "CI"}
    return inherited | {
        "PYTHONPATH": os.pathsep.join(path),
        "PYTHONUNBUFFERED": "1",
        "ANYJIT_TEST_DEVICE": selector,
        "ANYJIT_CACHE_DIR": scratch,
        # The machine's own plugins are not ours to run.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        # JAX would take most of the card's memory.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


def commands_of(
    part: str, options: argparse.Namespace, for_pytest: list[str], scratch: str
) -> list[list[str]]:
    """The arguments of the Python processes that make up a part, which run at the same time."""
    pytest = ["-m", "pytest", "-v", "-rfEs", "--tb=short", "-p", "no:cacheprovider", "-m", "device"]
    pytest += [*(f"--ignore={path}" for path in IGNORED), *for_pytest]
    if part == "tests":
        return [[*pytest, "-p", "xdist", "-n", str(options.jobs), "--ignore", "tests/strain"]]
    if part == "strain":
        # These time Ctrl-C and watch memory, so they have the device to themselves.
        return [[*pytest, "tests/strain"]]
    if part in ("benchmark", "everyday"):
        sizes = ["--tiny"] if options.tiny else []
        name = "devices" if part == "benchmark" else part
        return [["benchmarks/run.py", name, "--device", options.selector, "--results", scratch, *sizes]]
    share = -(-options.programs // options.jobs)
    rest = ["--device", options.selector, "--seconds", str(int(options.seconds))]
    return [
        ["tests/support/random_programs.py", str(first), str(min(share, options.programs - first)), *rest]
        for first in range(0, options.programs, share)
    ]


def wait_for(children: list[subprocess.Popen[bytes]], seconds: float) -> bool:
    """Whether all of them end in time."""
    deadline = time.monotonic() + seconds
    try:
        for child in children:
            child.wait(max(deadline - time.monotonic(), 0))
    except subprocess.TimeoutExpired:
        return False
    return True


def signal_groups(children: list[subprocess.Popen[bytes]], number: int) -> None:
    for child in children:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, number)


def run(commands: list[list[str]], env: dict[str, str], log: Path, seconds: float) -> list[int | None]:
    """Gives each command's exit status, or `None` if it had to be stopped."""
    children = []
    with open(log, "w") as file:
        try:
            for command in commands:
                children.append(
                    subprocess.Popen(
                        [sys.executable, *command],
                        cwd=ROOT,
                        env=env,
                        stdout=file,
                        stderr=file,
                        process_group=0,
                    )
                )
            wait_for(children, seconds)
            return [child.poll() for child in children]
        finally:
            signal_groups(children, signal.SIGINT)
            wait_for(children, GRACE_SECONDS)
            signal_groups(children, signal.SIGKILL)


def check_part(part: str, options: argparse.Namespace, for_pytest: list[str], setting: str) -> Outcome:
    log, began = options.output / f"{part}.log", datetime.now()
    # The random programs stop by themselves at the deadline, once the current one is done.
    patience = options.seconds + (GRACE_SECONDS if part == "random" else 0)
    with tempfile.TemporaryDirectory() as scratch:
        commands = commands_of(part, options, for_pytest, scratch)
        statuses = run(commands, environment(options.selector, scratch), log, patience)
    seconds = (datetime.now() - began).total_seconds()
    lines = log.read_text(errors="replace").splitlines()
    # A part that was stopped has no status to show that a test had failed by then.
    names_failure = any(" FAILED" in line or " ERROR" in line for line in lines)
    has_failed = any(statuses) or (None in statuses and names_failure)
    is_cut_short = None in statuses or (part == "random" and seconds >= int(options.seconds))
    quoted = [
        line for line in lines if line.strip() and " PASSED" not in line and not line.startswith("tests/")
    ]
    began_at = began.isoformat(" ", "seconds")
    return Outcome(began_at, seconds, has_failed, is_cut_short, setting, quoted[-QUOTED_LINES:])


def describe(selector: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-c", DESCRIBE, selector]
        done = subprocess.run(command, env=environment(selector, scratch), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stdout + done.stderr)
    revision = ROOT / "REVISION"
    return done.stdout + (f"Built from {revision.read_text()}" if revision.exists() else "")


def report(outcomes: dict[str, Outcome]) -> str:
    lines = ["# anyjit on a device", "", "| Part | Outcome | Seconds | Began |", "| --- | --- | --- | --- |"]
    for part in PARTS:
        each = outcomes.get(part)
        lines.append(
            f"| {part} | {each} | {each.seconds:.0f} | {each.began} |"
            if each
            else f"| {part} | not run | | |"
        )
    for part, each in outcomes.items():
        lines += ["", f"## {part}: {each}", "", "```", each.setting, *each.last_lines, "```"]
    return "\n".join(lines) + "\n"


def main() -> int:
    options, for_pytest = parse_options()
    setting = describe(options.selector)
    print(setting, flush=True)
    options.output.mkdir(parents=True, exist_ok=True)
    saved = options.output / "outcomes.json"
    earlier = json.loads(saved.read_text()) if saved.exists() else {}
    outcomes = {part: Outcome(**fields) for part, fields in earlier.items()}
    parts = options.part or PARTS
    for part in parts:
        outcomes[part] = check_part(part, options, for_pytest, setting)
        print(*outcomes[part].last_lines, f"{part}: {outcomes[part]}", sep="\n", flush=True)
        saved.write_text(json.dumps({name: asdict(each) for name, each in outcomes.items()}, indent=1))
        (options.output / "report.md").write_text(report(outcomes))
    print(f"The report is {options.output / 'report.md'}")
    if any(outcomes[part].has_failed for part in parts):
        return 1
    return 2 if any(outcomes[part].is_cut_short for part in parts) else 0


if __name__ == "__main__":
    sys.exit(main())
