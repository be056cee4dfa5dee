"""`prange` loops whose iterations may or may not depend on each other.

Indices and conditions are made only of what the dependence analysis must decide, so nothing is left to a
promise, and the answer is always the serial one. The elements are integers, so sums are exact.
"""

import random

import numpy as np

from fuzzer.writer import Writer

# Each of `k`, `r` and `s` changes from one size to the next: `k` is a shift, `r` a row and `s` a stride.
OWN = [
    "i",
    "i",
    "i + k",
    "i - 1",
    "i + 1",
    "2 * i",
    "2 * i + 1",
    "s * i",
    "n - 1 - i",
    "-1 - i",
    "-i",
    "i - n",
]
OTHERS = ["0", "-1", "k", "i + n", "min(i + 1, n - 1)", "max(i - 1, 0)", "n + k", "2 * i - 1"]
ROWS = ["0", "1", "-1", "r", "r - 1", "r + 1", "-r"]


class DependenceWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.inner = []
        # Loops with one subscript for all their accesses are the ones that are most often independent.
        self.usual = self.pick(OWN)

    def index(self):
        if self.inner and self.chance(0.7):
            return self.pick(
                ["i + j", "3 * i + j", "s * i + j", "n * j + i", "j", "4 * i - j", "s * (i + 1) - j"]
            )
        return self.usual if self.chance(0.55) else self.pick(OWN + OTHERS)

    def row(self):
        return self.pick(ROWS + self.inner * 7)

    def element(self, may_choose=False):
        arrays = ["a", "a", "a", "b", "b"]
        if may_choose:
            arrays += [self.pick(["items[i % 2]", "pair[i % 2]", "(a if i > k else b)"])]
        return self.any_of(
            lambda: f"{self.pick(arrays)}[{self.index()}]",
            lambda: f"{self.pick(arrays)}[{self.index()}]",
            lambda: f"m[{self.row()}, {self.index()}]",
        )

    def window(self, width):
        start = self.pick(["i", "i + 1", "2 * i", "3 * i", "3 * i + 1", "s * i", "i + n", "i - 2 * n - 9"])
        return f"{self.pick('aab')}[{start} : {start} + {width}]"

    def statement(self):
        nested = [self.branch, self.loop] * (self.depth < 3)
        self.any_of(self.store, self.store, self.store, self.store_slice, *nested)

    def store(self):
        target = self.element()
        source = self.pick([target, self.element(True), self.element(True), "i"])
        self.add(f"{target} {self.pick(['=', '=', '+='])} {source} * 3 + i")

    def store_slice(self):
        width = self.pick(["1", "2", "3", "abs(s)"])
        target = self.window(width)
        column = f"m[:, {self.index()}]"
        self.add(
            self.pick(
                [
                    f"{target} = {self.pick([target, self.window(width)])} * 3 + i",
                    f"{target} {self.pick(['=', '+='])} i",
                    f"{column} = m[::-1, {self.index()}] + i",
                    f"{self.element()} = {self.window(width)}.sum()",
                ]
            )
        )

    def branch(self):
        self.indented(
            f"if i {self.pick(['>', '<', '==', '!='])} {self.pick(['0', 'k', 'n - 1'])}:", self.statement
        )
        if self.chance(0.3):
            self.indented("else:", self.statement)

    def loop(self):
        self.inner.append("j")
        bounds = self.pick(["2", "3", "abs(s)", "1, 3", "min(i, 3)"])
        self.indented(f"for j in {self.pick(['range', 'prange'])}({bounds}):", self.store)
        self.inner.pop()

    def program(self):
        def body():
            for _ in range(self.pick([1, 1, 1, 2, 2, 3])):
                self.statement()

        bounds = self.pick(["n", "n", "1, n", "k, n", "n - 1, 0, -1", "0, n, 2"])
        self.indented(f"for i in prange({bounds}):", body)
        sizes = self.random.randint(0, 9), self.random.randint(65, 99), self.random.randint(6200, 6500)
        return self.finish("a, b, m, items, pair, n, k, r, s", sizes)

    def arguments(self, n):
        kinds, values = random.Random(self.seed), np.random.default_rng([self.seed, n])
        # In the shorter arrays, negative indices wrap onto the elements that others name.
        length = int(values.choice([4 * n + 16, n + 4] if n < 100 else [4 * n + 16]))
        memory = values.integers(0, 99, 2 * length + 3)
        a = memory[:length]
        b = kinds.choice([memory[length + 3 :]] * 4 + [a, memory[3 : length + 3]])
        m = values.integers(0, 99, (int(values.choice([3, 3, 2] if n < 100 else [3])), length))
        other = values.integers(0, 99, length)
        # A list of this many is a container, and not a value that is known item by item.
        items = [other, kinds.choice([other, other, a])] * 6 if "items" in "".join(self.lines) else None
        pair = (other, kinds.choice([other, a])) if "pair" in "".join(self.lines) else None
        k, r, s = (
            int(values.choice(each)) for each in ([-3, -1, 0, 1, 2, 5], [-1, 0, 1], [-1, 0, 1, 2, 3, 3])
        )
        return a, b, m, items, pair, n, k, r, s
