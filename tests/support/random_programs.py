"""Compares seeded random programs with plain Python, and says which parts of the compiler they reached."""

import argparse
import collections
import faulthandler
import sys
import time

from fuzzer.shrinking import shrink
from fuzzer.trial import MODES, SPLIT_MODES, WRITERS, program_of, try_program
from fuzzer.unsupported import with_unsupported
from hardware import device_named


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--step", type=int, default=1, help=f"with {len(WRITERS)}, all are of one generator")
    parser.add_argument(
        "--device", default="gpu,opencl", metavar="SELECTOR", help="as for ANYJIT_TEST_DEVICE"
    )
    parser.add_argument(
        "--mode", action="append", choices=MODES + SPLIT_MODES, help="repeatable; by default all"
    )
    parser.add_argument("--split", action="store_true", help="add unsupported statements, and use `jit`")
    parser.add_argument(
        "--seconds", type=float, default=float("inf"), help="start no program after this long"
    )
    parser.add_argument("--no-coverage", action="store_true", help="save the time that counting takes")
    return parser.parse_args()


def report(seed, program, difference, device):
    print(f"Seed {seed} differs when {difference.mode}, at size {difference.size}:", flush=True)
    shrunk = shrink(program, difference, device)
    # A race may not show again.
    again = try_program(shrunk, device, [difference.mode]).difference or difference
    print(f"{shrunk.text}{type(again.error).__name__}: {again.error}\n", flush=True)


def main():
    options = parse_options()
    faulthandler.enable()
    device = device_named(options.device)
    modes = options.mode or (SPLIT_MODES if options.split else MODES)
    deadline = time.monotonic() + options.seconds
    reached, tally = collections.Counter(), collections.Counter()
    for seed in range(options.first, options.first + options.count * options.step, options.step):
        if time.monotonic() > deadline:
            break
        program = with_unsupported(program_of(seed), seed) if options.split else program_of(seed)
        trial = try_program(program, device, modes, not options.no_coverage)
        reached.update({name: int(is_reached) for name, is_reached in trial.coverage.items()})
        tally.update(
            run=1, differ=bool(trial.difference), raise_=not trial.finishes, launch=bool(trial.launches)
        )
        if trial.difference:
            report(seed, program, trial.difference, device)
    for name, count in reached.items():
        print(f"{count:8} {name}")
    print(
        f"{tally['differ']:d} of {tally['run']} programs differ; "
        f"{tally['launch']:d} launched kernels, and {tally['raise_']:d} raised at every size"
    )
    return min(tally["differ"], 1)


if __name__ == "__main__":
    sys.exit(int(main()))
