"""A seeded sample of the programs that `support/fuzzer` writes, and the fuzzer itself."""

import anyjit
import pytest
from anyjit._devices._registry import target_named
from fuzzer.shrinking import shrink_while
from fuzzer.trial import WRITERS, function_of, may_overflow, program_of, run_plainly, try_program
from fuzzer.unsupported import with_unsupported
from hardware import device_under_test


def assert_agrees(seed, device, modes):
    program = program_of(seed)
    difference = try_program(program, device, modes).difference
    assert not difference, f"{program.text}{difference}\nrandom_programs.py {seed} 1 shrinks it"


@pytest.mark.parametrize("seed", range(300))
def test_a_random_program_agrees_with_python_on_the_host(seed):
    assert_agrees(seed, "host", ["serial", "threaded"])


@pytest.mark.device
@pytest.mark.parametrize("seed", range(50))
def test_a_random_program_agrees_with_python_on_a_device(seed):
    assert_agrees(seed, device_under_test(), ["offloaded"])


@pytest.mark.parametrize("seed", range(24))
def test_one_with_unsupported_statements_agrees_under_jit(seed):
    program = with_unsupported(program_of(seed), seed)
    difference = try_program(program, "host", ["split"]).difference
    assert not difference, f"{program.text}{difference}\nrandom_programs.py {seed} 1 --split shrinks it"


@pytest.mark.parametrize("seed", range(16))
def test_one_with_unsupported_statements_agrees_on_a_device(seed, opencl):
    program = with_unsupported(program_of(seed), seed)
    difference = try_program(program, opencl.device, ["split-offloaded"]).difference
    assert not difference, f"{program.text}{difference}\nrandom_programs.py {seed} 1 --split shrinks it"


@pytest.mark.parametrize("seed", range(10))
def test_the_ir_after_every_pass_parses_back_to_the_same_text(seed):
    program = program_of(seed)
    function = function_of(program.text)
    function.__globals__.update(program.globals(5))
    compiled = anyjit.njit(function, parallel=True)
    forms = compiled._forms(program.arguments(5), {})
    for target in "host", "spirv":
        passes, _, _ = compiled._job(forms, target_named(target)).stages()
        for name, text in passes:
            assert anyjit._core.reprint_ir(text) == text, name


def test_a_sample_reaches_most_of_the_vectoriser():
    reached = set()
    for seed in range(0, 420, len(WRITERS)):
        coverage = try_program(program_of(seed), "host", ["threaded"], measures_coverage=True).coverage
        reached |= {name for name, is_reached in coverage.items() if is_reached}
    assert {
        "parallelise",
        "vectorise: rare-arm",
        "vectorise: masked-branch",
        "vectorise: outer-loop",
    } <= reached


def test_nearly_every_program_runs_to_its_end_at_its_largest_size():
    programs = [program_of(seed) for seed in range(100)]
    # Integers that outgrow 64 bits would go on growing for a long time.
    programs = [each for each in programs if not may_overflow(each, each.sizes[-1])]
    errors = [run_plainly(function_of(each.text), each, each.sizes[-1]).error for each in programs]
    assert errors.count(None) >= 80


def test_a_failure_is_shrunk_to_a_few_lines():
    def has_fault(program):
        return "while" in program.text and "tally" in program.text.split("\n", 1)[1]

    programs = map(program_of, range(0, 6000, len(WRITERS)))
    program = next(each for each in programs if has_fault(each) and "helper" not in each.text)
    shrunk = shrink_while(program, has_fault)
    assert has_fault(shrunk) and len(shrunk.text.splitlines()) <= 6 < len(program.text.splitlines())
