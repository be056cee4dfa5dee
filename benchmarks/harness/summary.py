"""Sums the figures up: their means, and the programs that are slow or take more memory."""

from collections.abc import Callable
from statistics import geometric_mean

from suite import HELD_OUT, LOOP_PROGRAMS, SIZES, SUITE

from harness.comparison import NUMBA, NUMBA_LOOPS, PEERS, Case
from harness.markdown import heading, megabytes, number, table

SLOW = 0.8
# Resident memory moves in huge pages, and threads touch new stack.
MEMORY_SLACK = 2**21


def mean_row(title: str, cases: list[Case], ratio: Callable[[Case], float | None], form: str) -> list[str]:
    """A geometric mean of `form`'s ratios, and how many programs it covers."""
    ratios = [(case, value) for case in cases if (value := ratio(case))]
    groups = [[value for case, value in ratios if case.size == size] for size in SIZES]
    figures = [geometric_mean(g) if g else None for g in [*groups, [value for _, value in ratios]]]
    count = str(len({case.name for case, _ in ratios}))
    failures = len({case.name for case in cases if "problem" in case[form]})
    return [title, *map(number, figures), f"{count}, and {failures} failed" if failures else count]


def means(every: list[Case]) -> None:
    suite = [case for case in every if case.name in SUITE]
    later = [case for case in every if case.name in HELD_OUT]
    loops = [case for case in every if case.name not in HELD_OUT]
    born_loops = [case for case in every if case.name in LOOP_PROGRAMS]
    compiling = [case for case in every if case.size != "large"]

    def speed(title: str, cases: list[Case], form: str, over: tuple[str, ...]) -> list[str]:
        return mean_row(title, cases, lambda case: case.speed(form, over), form)

    def first_call(title: str, form: str, over: str) -> list[str]:
        return mean_row(title, compiling, lambda case: case.speed(form, (over,), "first"), form)

    rows = [
        speed("NumPy source, over NumPy", suite, "anyjit", ("numpy",)),
        speed("NumPy source, over JAX", suite, "anyjit", ("jax",)),
        speed("NumPy source, over Numba's best form", suite, "anyjit", NUMBA),
        speed("NumPy source, over the best of all three", suite, "anyjit", PEERS),
        speed("the ten later programs, over NumPy", later, "anyjit", ("numpy",)),
        speed("the ten later programs, over JAX", later, "anyjit", ("jax",)),
        speed("the ten later programs, over the best", later, "anyjit", PEERS),
        speed("their loops, over Numba's", later, "anyjit-loops", NUMBA_LOOPS),
        speed("loops, over Numba's", loops, "anyjit-loops", NUMBA_LOOPS),
        speed("loops with `fastmath`, over Numba's", loops, "anyjit-loops-fastmath", NUMBA_LOOPS),
        speed("those written as loops only", born_loops, "anyjit-loops", NUMBA_LOOPS),
        speed("those written as loops only, `fastmath`", born_loops, "anyjit-loops-fastmath", NUMBA_LOOPS),
        first_call("first call of NumPy source, over Numba's", "anyjit", "numba-source-parallel"),
        first_call("first call of loops, over Numba's", "anyjit-loops", "numba-loops-parallel"),
    ]
    table(["anyjit's speed, geometric mean", *SIZES, "All", "Programs"], rows)


def bounds_checks(suite: list[Case]) -> None:
    costs = [cost for case in suite if (cost := case.speed("anyjit-unchecked", ("anyjit",)))]
    if costs:
        cost = geometric_mean(costs) - 1
        print(f"\nBounds checks cost {cost:.1%}.")


def peak_memory(suite: list[Case]) -> None:
    known = [
        case for case in suite if case.size == "large" and all("peak" in case[f] for f in ("anyjit", "numpy"))
    ]
    over = [case for case in known if case["anyjit"]["peak"] > case["numpy"]["peak"] + MEMORY_SLACK]
    print(
        f"\nPeak memory is over NumPy's, by more than {MEMORY_SLACK >> 20} MiB, on {len(over)} of "
        f"{len(known)} programs."
    )
    if over:
        rows = (
            [case.name, *(megabytes(case[form], "peak") for form in ("numpy", "anyjit"))] for case in over
        )
        table(["Peak, MB", "NumPy", "anyjit"], rows)


def slow_programs(suite: list[Case]) -> None:
    rows = []
    for case in suite:
        speed = case.speed("anyjit", PEERS)
        if "problem" in case["anyjit"] or (speed and speed < SLOW):
            shown = case["anyjit"].get("problem") or number(speed)
            rows.append([case.name, case.size, shown, case.fastest(PEERS)])
    heading(f"Under {SLOW} of the best")
    if rows:
        table(["Program", "Size", "Speed over the best", "The best"], rows)
    else:
        print("\nNone.")


def print_summary(every: list[Case]) -> None:
    suite = [case for case in every if case.name not in LOOP_PROGRAMS]
    heading("Means")
    means(every)
    bounds_checks(suite)
    peak_memory(suite)
    slow_programs(suite)
