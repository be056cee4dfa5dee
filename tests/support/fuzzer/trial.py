"""Runs one program serial, threaded and offloaded, and compares each with plain Python."""

import ast
import contextlib
import dataclasses
import linecache
import warnings
from unittest import mock

import anyjit
import numpy as np
from oracle import assert_same_outcome, regions_backwards, run

from fuzzer import arrays, calls, integers, mixtures, pipelines, unsupported
from fuzzer.dependences import DependenceWriter
from fuzzer.loops import LoopWriter

MODES = ("serial", "threaded", "offloaded")
SPLIT_MODES = ("split", "split-offloaded")
ON_DEVICE = ("offloaded", "split-offloaded")
WRITERS = [LoopWriter, DependenceWriter, LoopWriter, arrays.ArrayWriter]
WRITERS += [mixtures.MixtureWriter, integers.IntegerWriter, calls.CallWriter, pipelines.PipelineWriter]
NAMES = {"np": np, "prange": anyjit.prange, "fit": arrays.fit, "whole": arrays.whole, "FAR": np.float64(99)}
NAMES |= {"tame": mixtures.tame, "held": integers.held, "small": pipelines.small} | unsupported.NAMES
# Past this size, a plain run whose integers grow without bound takes too long.
LARGEST_OVERFLOWING_SIZE = 9
PATH = "<random program>"


def program_of(seed):
    round_, at = divmod(seed, len(WRITERS))
    program = WRITERS[at](seed).program()
    if round_ % 5 == 4 and WRITERS[at] is not calls.CallWriter and has_one_kind_of_result(program):
        return calls.as_callee(WRITERS[at])(seed).program()
    return program


def has_one_kind_of_result(program):
    """Only the function that Python calls may return tuples of different lengths."""
    results = [node.value for node in ast.walk(ast.parse(program.text)) if isinstance(node, ast.Return)]
    return len({len(getattr(result, "elts", ())) for result in results}) == 1


@dataclasses.dataclass
class Difference:
    mode: str
    size: int
    error: Exception


@dataclasses.dataclass
class Trial:
    difference: Difference | None = None
    # Whether the plain function ran to its end at some size.
    finishes: bool = False
    # For each pass and each path of the vectoriser, whether some mode reached it.
    coverage: dict[str, bool] = dataclasses.field(default_factory=dict)
    launches: int = 0


def function_of(text, **more_names):
    linecache.cache[PATH] = (len(text), None, text.splitlines(keepends=True), PATH)
    names = NAMES | more_names
    exec(compile(text, PATH, "exec"), names)
    return names["program"]


def run_at(size, program, function, names):
    """Runs the plain or the compiled function, with new arguments and new values among its globals."""
    names.update(program.globals(size))
    return run(function, program.arguments(size))


def run_plainly(function, program, size):
    return run_at(size, program, function, function.__globals__)


def may_overflow(program, size):
    if "held(" not in program.text:
        return False
    try:
        function_of(program.text, held=integers.held_in_64_bits)(*program.arguments(size))
    except integers.TooLarge:
        return True
    except Exception:
        # The plain function raises this before any integer is too large.
        pass
    return False


@contextlib.contextmanager
def compiled_for(mode, function, device, inline_budget):
    """The compiled function, with its context entered."""
    with (
        anyjit.device_context(device if mode in ON_DEVICE else "host") as context,
        warnings.catch_warnings(),
        mock.patch.object(anyjit.config, "INLINE_BUDGET", inline_budget),
    ):
        warnings.simplefilter("ignore", anyjit.AnyjitWarning)
        # On a device, the context alone makes the regions.
        options = {} if mode in ON_DEVICE else {"parallel": mode == "threaded"}
        decorator = anyjit.jit if mode in SPLIT_MODES else anyjit.njit
        yield decorator(function, cache=False, **options), context


def job_of(compiled, args, context):
    _, row_lengths, _ = compiled._setting_of(args, {})
    return compiled._job(compiled._forms(args, {}), compiled._target_of(context, row_lengths))


def assert_agrees(actual, expected, has_prange, allows_overflow):
    if allows_overflow and isinstance(actual.error, OverflowError):
        return
    if expected.error and has_prange:
        # After a failure, which iterations ran and which one is reported are unspecified.
        assert actual.error, f"no {expected.error!r}"
    else:
        assert_same_outcome(actual, expected, messages=False, wider=True)


def try_program(program, device, modes=MODES, measures_coverage=False):
    function, trial = function_of(program.text), Trial()
    overflowing = {size for size in program.sizes if may_overflow(program, size)}
    sizes = [size for size in program.sizes if size not in overflowing or size <= LARGEST_OVERFLOWING_SIZE]
    expected = {size: run_plainly(function, program, size) for size in sizes}
    trial.finishes = any(outcome.error is None for outcome in expected.values())
    for mode in modes:
        with compiled_for(mode, function, device, program.inline_budget) as (compiled, context):
            for size in sizes:
                try:
                    has_prange = mode in ("threaded", *ON_DEVICE) and "prange" in program.text
                    actual = run_at(size, program, compiled, function.__globals__)
                    assert_agrees(actual, expected[size], has_prange, size in overflowing)
                    if mode == "threaded":
                        with regions_backwards():
                            actual = run_at(size, program, compiled, function.__globals__)
                        assert_agrees(actual, expected[size], has_prange, size in overflowing)
                except (AssertionError, anyjit.AnyjitError) as error:
                    trial.difference = Difference(mode, size, error)
                    return trial
            trial.launches += context.kernel_launches
            if measures_coverage and mode not in SPLIT_MODES:
                for name, is_reached in job_of(compiled, program.arguments(size), context).coverage():
                    trial.coverage[name] = trial.coverage.get(name, False) or is_reached
    return trial
