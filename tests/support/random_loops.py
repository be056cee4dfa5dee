"""Seeded random scalar loops, long enough to be vectorised, compared with plain Python.

`python tests/support/random_loops.py FIRST COUNT` runs many. Floats stay finite and are never summed in
a `prange`, so every result must be exact.
"""

import linecache
import random
import sys
import warnings

import anyjit
import numpy as np
from oracle import compare, run


class Writer:
    def __init__(self, seed, is_parallel):
        self.random = random.Random(seed)
        self.pick, self.is_parallel = self.random.choice, is_parallel
        self.lines, self.depth, self.inner = [], 2, []

    def add(self, *lines):
        self.lines += ["    " * self.depth + line for line in lines]

    def index(self):
        shifted = [
            "i - 1",
            "i + 1",
            "i + 3",
            "i - 9",
            "n - 1 - i",
            "2 * i",
            "3 * i + 1",
            "-1 - i",
            "i + d",
            "d",
            "0",
        ]
        bent = [
            "(i + 1) % n",
            "(i - d) % n",
            "min(i + 1, n - 1)",
            "max(i - 2, 0)",
            "i // 2",
            "places[i]",
            "i // (n + 64)",
        ]
        return self.pick(["i"] * 12 + shifted + bent + [f"i + {j}" for j in self.inner] * 4 + self.inner * 6)

    def real(self, depth=2):
        inner = self.pick([*self.inner, *self.inner, "0", "d"])
        leaves = ["x", "y", "1.5", "np.float64(i)", f"m[i, {inner}]", f"w[{inner}, i]"]
        leaves += [f"np.float64({name}[{self.index()}])" for name in "aabcc"] + [f"z[{self.index()}].imag"]
        if depth == 0 or self.random.random() < 0.25:
            return self.pick(leaves)
        a, b = self.real(depth - 1), self.real(depth - 1)
        forms = [f"({a} {sign} {b})" for sign in "++-*"] + [f"min({a}, {b})", f"abs({a})", f"({a} % 2.5)"]
        return self.pick(
            [*forms, f"({a} if {self.condition(0)} else {b})", f"(float({a}) / float(abs({b}) + d))"]
        )

    def condition(self, depth=1):
        by_index = [
            f"i {sign} {bound}" for sign in ("<", ">=", "!=") for bound in ("d", "n - 1", *self.inner)
        ]
        by_data = [f"{self.real(depth)} {sign} {self.real(0)}" for sign in "<>"]
        return self.pick([*by_data * 4, *by_index, "d > 1", "places[i] & 1"])

    def block(self, header, last=None, index=None):
        self.add(header)
        self.depth += 1
        self.inner += [index] * bool(index)
        for _ in range(self.random.randint(1, 2)):
            self.statement()
        self.add(*last or [])
        self.inner = [name for name in self.inner if name != index]
        self.depth -= 1

    def statement(self):
        nested = [self.branch, self.branch, self.loop, self.iterate] * (self.depth < 4)
        self.pick([self.local, self.local, self.store, self.store, self.total, *nested])()

    def local(self):
        name = self.pick("xy")
        self.add(self.pick([f"{name} = np.float64({self.real()}) % 64", f"{name} += {self.real(0)} % 4"]))

    def store(self):
        value, inner = f"{self.real()} % 100", self.pick([*self.inner, "0", "1"])
        own = [
            f"out[i] = {value}",
            f"out[i] += {value}",
            f"m[i, {inner}] = {value}",
            f"pairs[i] = complex({value}, x)",
        ]
        anywhere = [f"{name}[{self.index()}] = {value}" for name in ("a", "b", "out")] + [
            f"c[i] = {value} > 9"
        ]
        self.add(self.pick(own if self.is_parallel else own + anywhere))

    def total(self):
        value = self.real(1)
        orderless = [
            [f"count += int({self.condition()})"],
            ["count += 1"],
            [f"top = max(top, np.float64({value}))"],
        ]
        orderless += [[f"if {value} < least:", f"    least, where = np.float64({value}), i"]]
        ordered = [
            [f"total += {value}"],
            [f"out[d] += {value}"],
            [f"if {value} > out[1]:", f"    out[1] = {value}"],
        ]
        self.add(*self.pick(orderless if self.is_parallel else orderless + ordered))

    def branch(self):
        leave = self.pick([None] * 4 + [["continue"]] * ("while" not in "".join(self.lines)))
        self.block(f"if {self.condition()}:", leave)
        if self.random.random() < 0.4:
            self.block("else:")

    def loop(self):
        index, leave = f"j{self.depth}", self.pick([None, None, [f"if {self.condition()}:", "    break"]])
        self.block(
            f"for {index} in range({self.pick(['width', 'width', '3', 'd', '1, width'])}):", leave, index
        )

    def iterate(self):
        name = f"left{self.depth}"
        self.add(f"{name} = np.float64({self.real(0)}) % 8")
        self.block(
            f"while {name} > 1:",
            [f"{name} -= 1.5"] + self.pick([[], [f"if {self.condition()}:", "    break"]]),
        )

    def program(self):
        self.add("x, y = np.float64(0), np.float64(2)")
        for _ in range(self.random.randint(1, 3)):
            self.statement()
        bounds = self.pick(["n", "n", "1, n - 1", "n - 1, -1, -1"])
        loop = f"{'prange' if self.is_parallel else 'range'}({bounds})"
        return "\n".join(
            [
                "def program(a, b, c, z, m, w, places, n, d, width):",
                "    out, pairs = np.zeros(len(a)), np.zeros(n, np.complex128)",
                "    count, where, total, top, least = 0, -1, np.float64(0), np.float64(-9), np.float64(99)",
                f"    for i in {loop}:",
                *self.lines,
                "        out[i] += x - y" * self.pick([0, 1]),
                "    return out, pairs, count, where, total, top, least\n",
            ]
        )


def arguments(seed, n):
    kinds, values = random.Random(seed), np.random.default_rng([seed, n])
    length = 3 * n + 20 if values.random() < 0.8 else n + 2
    memory = values.integers(-40, 40, 2 * length + 9).astype(kinds.choice([np.float64, np.float32])) / 4
    shift = int(values.choice([1, 3, 9]))
    b = kinds.choice(
        [memory[length + 9 :], memory[length + 9 :], memory[shift : length + shift], memory[::2]]
    )
    c = values.integers(0, 5, length).astype(kinds.choice([np.uint8, np.int32, np.int64, np.bool_]))
    m, w = values.integers(0, 9, (n + 2, 20)) / 2, values.integers(0, 9, (20, n + 2)) / 2
    z, places = values.integers(0, 9, length) * (1 + 0.5j), values.integers(-2 * (n % 2), n + 1, length)
    return (
        memory[:length],
        b,
        c,
        z,
        m,
        w,
        places,
        n,
        int(values.integers(0, 4)),
        int(values.choice([0, 2, 5, 18])),
    )


def try_program(seed):
    """Raises `AssertionError` with the program's text if it differs. Says whether it was vectorised."""
    is_parallel = seed % 3 == 0
    text, path = Writer(seed, is_parallel).program(), f"<random loop {seed}>"
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    names = {"np": np, "prange": anyjit.prange}
    exec(compile(text, path, "exec"), names)
    compiled = anyjit.njit(names["program"], parallel=is_parallel, cache=False)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", anyjit.AnyjitWarning)
        for n in (3, 16, 37, 70, 301):
            args = arguments(seed, n)
            try:
                if is_parallel and run(compiled.py_func, args).error:
                    # Which iterations ran before a failure is unspecified.
                    assert run(compiled, args).error
                else:
                    compare(compiled, *args, messages=False)
            except (AssertionError, anyjit.AnyjitError) as error:
                raise AssertionError(f"seed {seed}, n = {n}:\n{text}\n{error}") from error
        notes = compiled.explain(*args).remarks.get((path, 4), [])
    return any(note.startswith("vectorised") for note in notes)


def main(first, count):
    failures = vectorised = 0
    for seed in range(first, first + count):
        try:
            vectorised += try_program(seed)
        except AssertionError as error:
            failures += 1
            print(error, flush=True)
    print(f"{failures} of {count} programs differ; {vectorised} had their outer loop vectorised")
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
