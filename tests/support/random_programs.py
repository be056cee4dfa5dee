"""Seeded random programs, compared with plain Python.

`python tests/support/random_programs.py FIRST COUNT` runs many, each serial, threaded or offloaded.
They keep clear of what anyjit is allowed to do differently: sums are of small whole numbers, each scalar
variable has one type, and no NaN is converted to an integer.
"""

import linecache
import random
import sys
import warnings

import anyjit
import numpy as np
from oracle import assert_same, compare, run

DTYPES = [np.float64, np.float64, np.float32, np.int64, np.int16, np.uint8]


def fit(value, target):
    value = np.asarray(value)
    if target.dtype.kind != "f" and value.dtype.kind == "f":
        return (value > 0).astype(target.dtype)
    # NumPy misses an overlap between two vectors with different strides, and reads what it has just stored.
    return value.astype(target.dtype, copy=value.ndim == 1)


def whole(value):
    return np.floor(np.minimum(np.maximum(value * np.float64(1), -99), 99))


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.lines, self.depth = [], 1
        self.vectors, self.matrices, self.indices = ["a", "b", "c"], ["m", "w"], ["n", "k"]
        self.has_prange = False

    def any_of(self, *makers):
        return self.pick(makers)()

    def index(self):
        name = self.pick(self.indices)
        return self.pick(
            [name, name, "0", "-1", "1", f"{name} - 1", f"-{name}", f"{name} % 3", f"{name} // 2"]
        )

    def window(self):
        """Slices of the first list have one length, so that they usually fit each other."""
        fitting = ["1:-1", ":-2", "2:", "-2:0:-1"]
        return self.pick([*fitting * 6, ":", "::2", f"{self.index()}:", f":{self.index()}", "k:k + 1"])

    def number(self):
        return self.any_of(
            lambda: self.pick(["x", "s", "2", "0.5", "3", "k"]),
            lambda: f"{self.pick(self.vectors)}[{self.index()}]",
            lambda: f"{self.pick(self.matrices)}[{self.index()}, {self.index()}]",
            lambda: f"whole({self.array(self.pick([1, 2]), 1, self.pick([True, False]))}).sum()",
            lambda: f"(({self.array(1, 1, False)}).{self.pick(['max', 'min', 'argmax'])}() + np.float64(0))",
        )

    def view(self, rank, is_cut):
        cut = self.window if is_cut else lambda: self.pick([":", ":", "::-1"])
        matrix = self.pick(self.matrices) + self.pick(["", "", ".T"])
        if rank == 2:
            return f"{matrix}[{cut()}, {cut()}]"
        return self.pick([f"{self.pick(self.vectors)}[{cut()}]"] * 3 + [f"{matrix}[{self.index()}, {cut()}]"])

    def array(self, rank, depth, is_cut):
        if depth == 0:
            return self.view(rank, is_cut)

        def part(rank=rank):
            return self.array(rank, depth - 1, is_cut)

        def other():
            column = (lambda: f"({part(1)})[:, None]") if rank == 2 else part
            return self.any_of(
                part, lambda: part(1), column, lambda: f"np.float32({self.number()})", lambda: "2"
            )

        return self.any_of(
            part,
            lambda: f"({part()} {self.pick('++--*/')} {other()})",
            lambda: f"({other()} {self.pick(['+', '-', '*', '//', '%'])} {part()})",
            lambda: f"(np.{self.pick(['maximum', 'minimum'])}({part()}, {other()}) + 0)",
            lambda: f"np.where({part()} {self.pick(['<', '>=', '!='])} {other()}, {part()}, {other()})",
            lambda: f"{self.pick(['abs', '-', 'np.copy'])}({part()})",
            lambda: f"({part()})[::-1]",
            lambda: f"whole({part(2)}).sum(axis={self.pick([0, 1])}, keepdims={rank == 2})",
        )

    def add(self, line):
        self.lines.append("    " * self.depth + line)

    def block(self, header, index=None, last=None):
        self.add(header)
        self.depth += 1
        self.indices += [index] * 2 if index else []
        for _ in range(self.random.randint(1, 3)):
            self.statement()
        if last:
            self.add(last)
        self.indices = [name for name in self.indices if name != index]
        self.depth -= 1

    def statement(self):
        simple = [self.store, self.store, self.store_element, self.scalar, self.rebind, self.parallel_loop]
        self.any_of(
            *simple, *[self.branch, self.loop] * (self.depth < 3), *[self.define] * 2 * (self.depth == 1)
        )

    def store(self):
        rank, is_cut = self.pick([1, 1, 2]), self.pick([True, False])
        target = self.view(rank, is_cut)
        value = self.pick([self.array(rank, self.pick([0, 1, 2]), is_cut)] * 4 + [self.number()])
        self.add(f"{target} {self.pick(['=', '=', '+=', '*=', '-='])} fit({value}, {target.split('[')[0]})")

    def store_element(self):
        name = self.pick(self.vectors)
        self.add(f"{name}[{self.index()}] = fit({self.number()}, {name})")

    def scalar(self):
        self.add(self.pick([f"s = np.float64({self.number()})", f"k = (k + int({self.number()} > 1)) % 4"]))

    def rebind(self):
        grown = f"u = u {self.pick('+-')} whole({self.array(1, 1, False)})"
        self.add(self.pick([grown, "u, v = v, u", "v = u[::-1]", "u = v.copy()"]))

    def define(self):
        rank, name = self.pick([1, 1, 2]), f"t{len(self.lines)}"
        self.add(f"{name} = {self.array(rank, self.pick([0, 1, 2]), False)}")
        (self.vectors if rank == 1 else self.matrices).append(name)

    def condition(self):
        return self.pick([f"{self.number()} > {self.number()}", f"{self.index()} < 2", "k == 1 or n > 2"])

    def branch(self):
        self.block(f"if {self.condition()}:")
        if self.random.random() < 0.4:
            self.block("else:")

    def loop(self):
        index = f"i{self.depth}"
        bounds = self.pick(["n", "a.size", "1, a.size - 1", "n, 0, -1", "2"])
        leave = self.pick(["break", "continue", "return s, u"])
        self.block(
            f"for {index} in range({bounds}):", index, self.pick([None, f"if {self.condition()}: {leave}"])
        )

    def parallel_loop(self):
        self.has_prange = True
        target, source, matrix = self.pick(self.vectors), self.pick(self.vectors), self.pick(self.matrices)
        element = f"{source}[{self.pick(['p', 'p', 'p', 'p - 1', '0', 'k', '-1', '-1 - p'])}]"
        self.add(
            f"for p in prange({self.pick(['a.size', '1, a.size', 'a.size - 1, -1, -1', '0, a.size, 2'])}):"
        )
        bodies = [
            [f"{target}[p] = fit({element} * np.float64(2) + {target}[p], {target})"],
            [f"{matrix}[p] += fit({element} + {matrix}[p, ::-1], {matrix})"],
            [f"if {element} > s:", f"    s, k = np.float64({element}), p % 4"],
            [f"{target}[p % 2] += fit(whole({matrix}[p, 0]) > 0, {target})"],
            [f"k += int({element} > 2)"],
            [f"u = np.maximum(u, {matrix}[p]) + 0"],
        ]
        for line in self.pick(bodies):
            self.add(f"    {line}")

    def program(self):
        self.add("s, k, u, v = np.float64(1), 1, c * np.float64(1), np.ones(c.size)")
        self.vectors += ["u", "v"]
        for _ in range(self.random.randint(2, 6)):
            self.statement()
        self.add(f"return s, k, {', '.join(self.random.sample(self.vectors + self.matrices, 3))}")
        return "\n".join(["def program(a, b, c, m, w, n, x):", *self.lines, ""])


def arguments(seed, size):
    """The seed decides the types, so that each size runs the same compiled code or its overlapping twin."""
    kinds, values = random.Random(seed), np.random.default_rng([seed, size])

    def fresh(*shape):
        array = values.integers(0, 9, shape).astype(kinds.choice(DTYPES))
        if array.dtype.kind == "f":
            array[values.random(shape) < 0.03] = np.nan
        return array

    long, m = fresh(2 * size + 2), fresh(size, size)
    a, b = (
        long[:size],
        kinds.choice([long[1 : size + 1], long[size + 2 :], long[: 2 * size : 2], fresh(size)]),
    )
    w = kinds.choice([m.T, fresh(size, size), np.asfortranarray(fresh(size, size))])
    return a, b, fresh(size), m, w, int(values.integers(0, 4)), kinds.choice([1.5, np.float32(-2), 3])


def try_program(seed, parallel):
    """Raises `AssertionError` with the program's text if it differs from plain Python."""
    writer = Writer(seed)
    text, path = writer.program(), f"<random program {seed}>"
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    names = {"np": np, "fit": fit, "whole": whole, "prange": anyjit.prange}
    exec(compile(text, path, "exec"), names)
    compiled = anyjit.njit(names["program"], parallel=parallel, cache=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", anyjit.AnyjitWarning)
        # The smallest sizes change the arguments' layouts, and so cost another compile.
        for size in (9, 5, 4, 43, 1, 0)[: 6 if seed % 4 == 0 else 4]:
            args = arguments(seed, size)
            try:
                if parallel and writer.has_prange and run(compiled.py_func, args).error:
                    # Which iterations ran before a failure is unspecified.
                    assert_same(run(compiled, args).error is None, False)
                else:
                    compare(compiled, *args, messages=False)
            except (AssertionError, anyjit.AnyjitError) as error:
                raise AssertionError(f"seed {seed}, size {size}:\n{text}\n{error}") from error


# A driver takes several times as long to build a program's kernels as the host does.
PLACES = [("host", False), ("host", True)] * 4 + [("opencl", True)]


def main(first, count):
    failures = 0
    for seed in range(first, first + count):
        place, parallel = PLACES[seed % len(PLACES)]
        with anyjit.device_context(place):
            try:
                try_program(seed, parallel)
            except AssertionError as error:
                failures += 1
                print(place, parallel, error, flush=True)
    print(f"{failures} of {count} programs differ")
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
