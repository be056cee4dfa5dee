"""Array statements on views that overlap, for fusion, temporaries and regions.

They keep clear of what anyjit is allowed to do differently: sums are of small whole numbers, each scalar
variable has one type, and no NaN is converted to an integer.
"""

import random

import numpy as np

from fuzzer.writer import Writer

DTYPES = [np.float64, np.float64, np.float32, np.int64, np.int16, np.uint8]


def fit(value, target):
    value = np.asarray(value)
    if target.dtype.kind != "f" and value.dtype.kind == "f":
        return (value > 0).astype(target.dtype)
    # NumPy misses an overlap between two vectors with different strides, and reads what it has just stored.
    return value.astype(target.dtype, copy=value.ndim == 1)


def whole(value):
    return np.floor(np.minimum(np.maximum(value * np.float64(1), -99), 99))


class ArrayWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        # Without matrices, the vectors can be long enough for threads.
        self.has_matrices = self.chance(0.7)
        self.vectors, self.matrices, self.indices = ["a", "b", "c"], ["m", "w"], ["n", "k"]

    def rank(self):
        return self.pick([1, 1, 2]) if self.has_matrices else 1

    def index(self):
        name = self.pick(self.indices)
        return self.pick(
            [name, name, "0", "-1", "1", f"{name} - 1", f"-{name}", f"{name} % 3", f"{name} // 2"]
        )

    def window(self):
        """These slices have one length, so that they fit each other."""
        return self.pick(["1:-1", ":-2", "2:", "-2:0:-1", "n % 3:n % 3 + a.size - 2"])

    def element(self):
        if self.rank() == 2:
            return f"{self.pick(self.matrices)}[{self.index()}, {self.index()}]"
        return f"{self.pick(self.vectors)}[{self.index()}]"

    def number(self):
        return self.any_of(
            lambda: self.pick(["x", "s", "2", "0.5", "3", "k"]),
            self.element,
            self.element,
            self.selected_sum,
            lambda: f"whole({self.array(self.rank(), 1, self.chance(0.5))}).sum()",
            lambda: f"(({self.array(1, 1, False)}).{self.pick(['max', 'min', 'argmax'])}() + np.float64(0))",
        )

    def selected_sum(self):
        values, keys = f"whole({self.array(1, 1, False)})", self.view(1, False)
        return self.pick([f"{values}[{keys} > 3].sum()", f"np.bincount(({keys} > 3) + 0, {values}, 2)[1]"])

    def view(self, rank, is_cut):
        cut = self.window if is_cut else lambda: self.pick([":", ":", "::-1"])
        matrix = self.pick(self.matrices) + self.pick(["", "", ".T"])
        if rank == 2:
            return f"{matrix}[{cut()}, {cut()}]"
        if self.rank() == 2:
            return f"{matrix}[{self.index()}, {cut()}]"
        return f"{self.pick(self.vectors)}[{cut()}]"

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

        def reduced():
            summed = f"whole({part(2)}).sum(axis={self.pick([0, 1])}, keepdims={rank == 2})"
            return f"({self.view(2, is_cut)} - {summed})" if rank == 2 else summed

        def named():
            return self.any_of(
                lambda: f"np.cumsum(whole({part()}), axis={self.pick([0, -1])})",
                lambda: f"np.concatenate((({part()})[1:], ({part()})[:1]))",
                lambda: (
                    f"np.pad(({part()})[1:-1], 1, '{self.pick(['constant', 'edge', 'wrap', 'reflect'])}')"
                ),
                # No whole number's exponential is near enough to 5 for the last digits to matter.
                lambda: f"np.where(np.exp(whole({part()})) > 5, {part()}, 1)",
                *[lambda: f"(whole({part()}) @ whole({self.view(2, is_cut)}) + 0)"] * self.has_matrices,
            )

        return self.any_of(
            part,
            named,
            lambda: f"({part()} {self.pick('++--*/')} {other()})",
            lambda: f"({other()} {self.pick(['+', '-', '*', '//', '%'])} {part()})",
            lambda: f"(np.{self.pick(['maximum', 'minimum'])}({part()}, {other()}) + 0)",
            lambda: f"np.where({part()} {self.pick(['<', '>=', '!='])} {other()}, {part()}, {other()})",
            lambda: f"{self.pick(['abs', '-', 'np.copy'])}({part()})",
            lambda: f"({part()})[::-1]",
            *[reduced] * self.has_matrices,
        )

    def block(self, header, index=None, last=None):
        self.add(header)
        self.depth += 1
        self.indices += [index] * 2 if index else []
        for _ in range(self.random.randint(1, 2)):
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
        rank, is_cut = self.rank(), self.chance(0.5)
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
        rank, name = self.rank(), f"t{len(self.lines)}"
        self.add(f"{name} = {self.array(rank, self.pick([0, 1, 2]), False)}")
        (self.vectors if rank == 1 else self.matrices).append(name)

    def condition(self):
        return self.pick([f"{self.number()} > {self.number()}", f"{self.index()} < 2", "k == 1 or n > 2"])

    def branch(self):
        self.block(f"if {self.condition()}:")
        if self.chance(0.4):
            self.block("else:")

    def loop(self):
        index = f"i{self.depth}"
        bounds = self.pick(["n", "n + 1", "1, 4", "n, 0, -1", "2"])
        leave = self.pick(["break", "continue", "return s, u"])
        self.block(
            f"for {index} in range({bounds}):", index, self.pick([None, f"if {self.condition()}: {leave}"])
        )

    def parallel_loop(self):
        target, source, matrix = self.pick(self.vectors), self.pick(self.vectors), self.pick(self.matrices)
        element = f"{source}[{self.pick(['p', 'p', 'p', 'p - 1', '0', 'k', '-1', '-1 - p'])}]"
        self.add(f"for p in prange({self.pick(['rows', '1, rows', 'rows - 1, -1, -1', '0, rows, 2'])}):")
        bodies = [
            [f"{target}[p] = fit({element} * np.float64(2) + {target}[p], {target})"],
            [f"if {element} > s:", f"    s, k = np.float64({element}), p % 4"],
            [f"k = max(k, int({element} > 2))"],
        ]
        if self.has_matrices:
            bodies += [
                [f"{matrix}[p] += fit({element} + {matrix}[p, ::-1], {matrix})"],
                [f"{target}[p % 2] += fit(whole({matrix}[p, 0]) > 0, {target})"],
                [f"u = np.maximum(u, {matrix}[p]) + 0"],
                [f"u = u + whole({matrix}[p])"],
            ]
        for line in self.pick(bodies):
            self.add(f"    {line}")

    def program(self):
        self.add("s, k, rows = np.float64(1), 1, min(a.size, 300)")
        self.add("u, v = whole(c), np.ones(c.size)")
        self.vectors += ["u", "v"]
        for _ in range(self.random.randint(1, 3)):
            self.statement()
        self.add(f"return s, k, {', '.join(self.random.sample(self.vectors + self.matrices, 2))}")
        longest = self.random.randint(131, 170) if self.has_matrices else self.random.randint(20_001, 20_099)
        # The smallest sizes change the arguments' layouts, and so cost another compile.
        shortest = self.pick([0, 1]) if self.chance(0.05) else self.random.randint(3, 9)
        return self.finish("a, b, c, m, w, n, x", (shortest, self.random.randint(33, 47), longest))

    def arguments(self, size):
        kinds, values = random.Random(self.seed), np.random.default_rng([self.seed, size])

        def fresh(*shape):
            array = values.integers(0, 9, shape).astype(kinds.choice(DTYPES))
            if array.dtype.kind == "f":
                # A long array with many NaNs would make every reduction one.
                array[values.random(shape) < 0.3 / max(array.size, 1)] = np.nan
            return array

        side = size if self.has_matrices else 2
        long, m = fresh(2 * size + 2), fresh(side, side)
        b = kinds.choice([long[1 : size + 1], long[size + 2 :], long[: 2 * size : 2], fresh(size)])
        w = kinds.choice([m.T, fresh(side, side), np.asfortranarray(fresh(side, side))])
        # A vector of another length makes some statements fail.
        c = fresh(size + (size < 10 and values.random() < 0.2))
        return long[:size], b, c, m, w, int(values.integers(0, 4)), kinds.choice([1.5, np.float32(-2), 3])
