"""Prints the saved figures as tables."""

from statistics import geometric_mean

from suite import LOOP_PROGRAMS, SIZES, Benchmark

from harness.comparison import NUMBA, NUMBA_LOOPS, PEERS, Case, cases
from harness.markdown import heading, megabytes, milliseconds, number, table
from harness.results import Results
from harness.summary import print_summary

# From the extents: the operations, or the bytes moved if each statement passes once over its arrays.
KNOWN_WORK = {
    "scaled sum": ("bytes", lambda n: 24 * n),
    "matrix and vector": ("bytes", lambda n, rounds: 2 * rounds * 8 * n**2),
    "Jacobi stencil": ("bytes", lambda n, steps: 2 * steps * 16 * (n - 2) ** 3),
    "acoustic wave": ("bytes", lambda n, steps: steps * 16 * (n - 2) ** 3),
    "matrix product": ("flops", lambda n: 2 * n**3),
}


def numba_cells(case: Case, forms: tuple[str, ...]) -> list[str]:
    """The best time, and the form that gave it."""
    form = case.fastest(forms)
    if "seconds" not in case[form]:
        return [milliseconds(case[form]), ""]
    words = form.split("-")[1:] + (["no `fastmath`"] if case[form].get("strict") else [])
    return [milliseconds(case[form]), ", ".join(words)]


def numpy_source(suite: list[Case]) -> None:
    heading("NumPy source")
    print("\nIn milliseconds. Data is arguments and results; a peak is the most memory that a call adds.")
    for size in SIZES:
        peaks = {"NumPy's peak, MB": "numpy", "anyjit's": "anyjit"} if size == "large" else {}
        header = ["Data, MB", "NumPy", "Numba's best", "Its form", "JAX", "anyjit", "Over the best", *peaks]
        rows = (
            [
                case.name,
                megabytes(case["numpy"], "bytes"),
                milliseconds(case["numpy"]),
                *numba_cells(case, NUMBA),
                milliseconds(case["jax"]),
                milliseconds(case["anyjit"]),
                number(case.speed("anyjit", PEERS)),
                *(megabytes(case[form], "peak") for form in peaks.values()),
            ]
            for case in suite
            if case.size == size
        )
        table([size.capitalize(), *header], rows)


def loop_source(every: list[Case]) -> None:
    heading("Loop source")
    forms = ("anyjit-loops", "anyjit-loops-fastmath")
    rows = (
        [
            case.name,
            "" if case.name in LOOP_PROGRAMS else case.size,
            *numba_cells(case, NUMBA_LOOPS),
            *(milliseconds(case[form]) for form in forms),
            *(number(case.speed(form, NUMBA_LOOPS)) for form in forms),
        ]
        for case in every
        if case["anyjit-loops"]
    )
    ours = ["anyjit", "With `fastmath`", "Over Numba", "With `fastmath`"]
    table(["Milliseconds", "Size", "Numba's best", "Its form", *ours], rows)


def first_calls(every: list[Case]) -> None:
    heading("First calls")
    print(
        "\nBoth have `parallel=True` and no cache; Numba also has `fastmath`. Neither's start-up is counted."
    )
    forms = ("numba-source-parallel", "anyjit", "numba-loops-parallel", "anyjit-loops")
    rows = (
        [case.name, *(milliseconds(case[form], "first") for form in forms)]
        for case in every
        if case.size != "large"
    )
    table(["Milliseconds", "NumPy source: Numba", "anyjit", "Loops: Numba", "anyjit"], rows)


def numba_failures(every: list[Case]) -> None:
    """Those that the tables hide behind a form that worked. Refusals are among the first calls."""
    rows = [
        [case.name, case.size, form, case[form]["problem"]]
        for case in every
        for form in NUMBA
        if case[form].get("problem", "refused") != "refused"
    ]
    if rows:
        heading("Numba's forms that gave no time")
        table(["Program", "Size", "Form", "Why"], rows)


def print_programs(results: Results, programs: list[Benchmark]) -> None:
    every = cases(results, programs)
    numpy_source([case for case in every if case.name not in LOOP_PROGRAMS])
    loop_source(every)
    first_calls(every)
    numba_failures(every)
    print_summary(every)


def print_roofline(results: Results, programs: list[Benchmark], size: str) -> None:
    heading("Share of the machine")
    measured = [results.get("machine", engine) for engine in ("numpy", "numba", "anyjit")]
    peaks = {unit: max(each.get(unit, 0) for each in measured) for unit in ("bytes", "flops")}
    print(
        f"\nThe best threaded copy, triad or update moves {peaks['bytes'] / 1e9:.1f} GB/s, and OpenBLAS "
        f"multiplies large float64 matrices at {peaks['flops'] / 1e9:.1f} GFLOP/s."
    )
    rows = []
    for program in programs:
        seconds = results.of("anyjit", program.name, "large").get("seconds")
        unit, work = KNOWN_WORK.get(program.name, (None, None))
        if seconds and peaks.get(unit):
            rate = work(*program.extents[size]) / seconds
            shown = f"{rate / 1e9:.1f} {'GB/s' if unit == 'bytes' else 'GFLOP/s'}"
            rows.append([program.name, shown, f"{rate / peaks[unit]:.0%}"])
    table(["Large", "anyjit", "Share"], rows)


def print_scaling(results: Results) -> None:
    heading("Compile time and length")
    figures = results.get("scaling", "anyjit")
    if "shapes" not in figures:
        print(f"\nNo figures: {figures.get('problem', 'not measured')}.")
        return
    rows = []
    for name, (small, large) in figures["shapes"].items():
        times = [each.get("problem") or number(1000 * each["seconds"]) for each in (small, large)]
        peaks = [number(each["bytes"] / 1e6) if "bytes" in each else "-" for each in (small, large)]
        ratio = large["seconds"] / small["seconds"] if "seconds" in small and "seconds" in large else None
        sizes = f"{small['size']:,} and {large['size']:,}"
        rows.append([name, sizes, *times, number(ratio), " and ".join(peaks)])
    table(["First call", "Sizes", "Small, ms", "Large, ms", "Times as long", "Peak, MB"], rows)


def print_start_up(results: Results) -> None:
    heading("Starting and calling")
    theirs, ours = results.get("start-up", "numba"), results.get("start-up", "anyjit")
    if "call" not in theirs or "call" not in ours:
        print(f"\nNo figures: {theirs.get('problem') or ours.get('problem', 'not measured')}.")
        return
    calls = f"Numba {1e9 * theirs['call']:.0f} ns, anyjit {1e9 * ours['call']:.0f} ns"
    print(f"\nA call with one array and one scalar: {calls}.")
    if "globals" in theirs and "globals" in ours:
        calls = f"Numba {1e9 * theirs['globals']:.0f} ns, anyjit {1e9 * ours['globals']:.0f} ns"
        print(f"The same, of a function that reads ten globals and helpers: {calls}.")
    rows = (
        [state, number(1000 * seconds), number(1000 * own), f"{seconds / own:.1f}"]
        for (state, seconds), own in zip(theirs["processes"].items(), ours["processes"].values())
    )
    table(["Whole process, milliseconds", "Numba", "anyjit", "Times sooner"], rows)


def print_containers(results: Results) -> None:
    heading("Small steps on large containers")
    figures = results.get("containers", "anyjit")
    if "seconds" not in figures:
        print(f"\nNo figures: {figures.get('problem', 'not measured')}.")
        return
    rows = (
        [
            step,
            number(1000 * own["python"]),
            number(1000 * own["anyjit"]),
            f"{own['python'] / own['anyjit']:.1f}",
        ]
        for step, own in figures["seconds"].items()
    )
    table(
        [f"A loop over {figures['length']:,} items, milliseconds", "CPython", "anyjit", "Times faster"], rows
    )


def print_objects(results: Results) -> None:
    heading("Objects, typed lists and text")
    columns = [results.get("objects", engine).get("seconds", {}) for engine in ("numpy", "numba", "anyjit")]
    rows = ([job, *(number(1e6 * own[job]) if job in own else "-" for own in columns)] for job in columns[-1])
    table(["Microseconds", "CPython", "Numba", "anyjit"], rows)


def print_python_calls(results: Results) -> None:
    heading("Calls into Python")
    ratios = results.get("python", "anyjit").get("ratios", {})
    table(["With", "Time, over that without"], ([name, f"{ratio:.2f}"] for name, ratio in ratios.items()))


def print_devices(results: Results, part: str, title: str) -> None:
    figures = results.get(part, "anyjit")
    heading(f"{title} {figures.get('device', 'a device')}")
    if "seconds" not in figures:
        print(f"\nNo figures: {figures.get('problem', 'not measured')}.")
        return
    peers = sorted({engine for times in figures["seconds"].values() for engine in times} - {"anyjit"})
    rows = []
    for name, times in figures["seconds"].items():
        best = min((times[peer] for peer in peers if peer in times), default=None)
        cells = [number(times[engine] * 1000 if engine in times else None) for engine in ["anyjit", *peers]]
        rows.append([name, *cells, number(best and times["anyjit"] / best)])
    columns = ["Milliseconds", "anyjit", *peers, "Times as long as the best peer"]
    if "bandwidth" in figures:
        columns.append(f"Share of a copy's {figures['bandwidth'] / 1e9:.0f} GB/s")
        for row, (name, times) in zip(rows, figures["seconds"].items()):
            moved = figures["bytes"][name]
            row.append(f"{moved / times['anyjit'] / figures['bandwidth']:.0%}" if moved else "")
    table(columns, rows)
    if "problem" in figures:
        print(f"\n**{figures['problem']}.**")


def print_threads(results: Results) -> None:
    figures = results.get("threads", "anyjit")
    heading("Threads")
    if "programs" not in figures:
        print(f"\nNo figures: {figures.get('problem', 'not measured')}.")
        return
    counts = [str(count) for count in figures["counts"]]
    most, rows, gains, leads = counts[-1], [], {}, {}
    for name, sizes in figures["programs"].items():
        if not sizes:
            rows.append([f"{name} FAILED", *[""] * (len(counts) + 2)])
            continue
        for size, each in sizes.items():
            ours, theirs = each["anyjit"], each.get("numba", {}).get(most)
            gains.setdefault(size, []).append(ours["1"] / ours[most])
            leads.setdefault(size, []).extend([theirs / ours[most]] if theirs else [])
            times = [number(ours[count] * 1000) for count in counts]
            rows.append(
                [f"{name}, {size}", *times, number(gains[size][-1]), number(theirs and theirs * 1000)]
            )
    table(["Milliseconds", *counts, "Speed-up", f"Numba's port on {most}"], rows)
    for size, own in gains.items():
        print(f"\nAt the {size} size, the mean speed-up of {len(own)} is {geometric_mean(own):.2f}.")
        if leads[size]:
            lead = geometric_mean(leads[size])
            print(f"Over Numba's ports, the mean speed of {len(leads[size])} is {lead:.2f}.")


def print_offload(results: Results) -> None:
    figures = results.get("offload", "anyjit")
    heading(f"From NumPy arguments on {figures.get('device', 'a device')}")
    if "programs" not in figures:
        print(f"\nNo figures: {figures.get('problem', 'not measured')}.")
        return
    rows, ratios = [], {}
    for name, sizes in figures["programs"].items():
        for size, each in sizes.items():
            ratio = each["device"] / each["host"]
            ratios.setdefault(size, []).append(ratio)
            times = [number(each[place] * 1000) for place in ("host", "device")]
            rows.append([f"{name}, {size}", *times, number(ratio), str(each["launches"])])
    table(["Milliseconds", "Host", "Device, with copies", "Times as long", "Launches"], rows)
    for size, own in ratios.items():
        slow = sum(ratio > 3 for ratio in own)
        print(
            f"\nAt the {size} size, {slow} of {len(own)} take over 3 times the host's time; "
            f"the most is {max(own):.1f}."
        )


def print_provenance(results: Results) -> None:
    runs = sorted(results.runs_read)
    if len(runs) > 1:
        print(f"\n**These figures are not from one run**, but from {len(runs)} since {runs[0]}.")
    elif runs:
        print(f"\nAll figures are from one run, begun {runs[0]}.")
