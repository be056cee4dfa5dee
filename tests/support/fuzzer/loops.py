"""Scalar loops, for the vectoriser and for reductions.

Numbers stay finite, and those that a `prange` loop sums are multiples of a quarter, so every result is exact.
"""

import random

import numpy as np

from fuzzer.writer import Writer

SHIFTED = ["i - 1", "i + 1", "i + 3", "i - 9", "n - 1 - i", "2 * i", "3 * i + 1", "-1 - i", "i + d", "d", "0"]
BENT = [
    "(i + 1) % n",
    "(i - d) % n",
    "min(i + 1, n - 1)",
    "max(i - 2, 0)",
    "i // 2",
    "places[i]",
    "i // (n + 64)",
]
# The values that go from one iteration to the next, and what each starts as.
FLOATS = {"used": "0", "spare": "1", "top": "-9", "least": "99"}
INTEGERS = {"count": "0", "where": "-1", "step": "0"}


class LoopWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.is_parallel = self.chance(0.4)
        # Most loops keep to plain indices and expressions, since one odd one stops the vectoriser.
        self.oddness = self.pick([0, 0, 0.1, 0.4])
        self.inner = []
        self.may_continue = True

    def is_odd(self):
        return self.chance(self.oddness)

    def index(self):
        if self.is_odd():
            return self.pick(SHIFTED + BENT)
        return self.pick(["i"] * 6 + SHIFTED[1:3] + [f"i + {j}" for j in self.inner] * 3 + self.inner * 3)

    def element(self):
        inner = self.pick([*self.inner, *self.inner, "0", "d"])
        matrix = self.pick([f"m[i, {inner}]", f"w[{inner}, i]"])
        vector = f"np.float64({self.pick('aabcc')}[{self.index()}])"
        if self.is_odd():
            return self.pick([matrix, f"z[{self.index()}].imag", "np.float64(i)"])
        return matrix if self.inner and self.chance(0.5) else vector

    def real(self, depth=2):
        if depth == 0 or self.chance(0.35):
            return self.pick(["x", "x", "y", "np.float64(1.5)"]) if self.chance(0.3) else self.element()
        a, b = self.real(depth - 1), self.real(depth - 1)
        if self.is_odd():
            return self.pick(
                [f"({a} % 2.5)", f"np.floor({a} / (abs({b}) + d + 1))", f"np.floor(np.sqrt(abs({a})))"]
            )
        chosen = f"({a} if {self.condition(0)} else {b})"
        return self.pick(
            [f"({a} + {b})", f"({a} - {b})", f"np.floor({a} * {b})", f"min({a}, {b})", f"abs({a})", chosen]
        )

    def condition(self, depth=1):
        if self.chance(0.2):
            by_index = f"i {self.pick(['<', '>=', '!='])} {self.pick(['d', 'n - 1', *self.inner])}"
            return self.pick([by_index, by_index, "d > 1", "places[i] & 1"])
        return f"{self.real(depth)} {self.pick('<>')} {self.real(0)}"

    def carried_test(self):
        """A condition on a carried value, and the statement that such a test usually guards."""
        value = self.real(1)
        return self.pick(
            [
                (f"{value} > top", f"top = {value}"),
                (f"{value} < least", f"least, where = {value}, i"),
                (f"{value} >= top", f"top, where = {value}, i"),
                (f"used + abs({value}) <= n", f"used += abs({value})"),
                (f"{value} == top", "count += 1"),
                (f"count < {self.pick(['d', 'n // 2'])}", "count += 1"),
            ]
        )

    def statements(self, most=2):
        for _ in range(self.random.randint(1, most)):
            plain = [self.local, self.store, self.store, self.update, self.update]
            nested = [self.branch, self.contest, self.loop, self.loop, self.iterate] * (self.depth < 4)
            self.any_of(*plain, *plain * (self.depth > 2), *nested)

    def local(self):
        name = self.pick("xy")
        self.add(self.pick([f"{name} = {self.real()}", f"{name} += {self.element()}"]))

    def store(self):
        value, inner = f"min(max({self.real()}, -FAR), FAR)", self.pick([*self.inner, "0", "1"])
        own = [f"out[i] = {value}"] * 2 + [f"out[i] += {value}"] * 2
        own += [f"m[i, {inner}] = {value}", f"pairs[i] = complex({value}, x)"]
        tallies = [f"tally[{self.pick(['places[i]', 'd', 'i % 5'])}] += 1"]
        anywhere = [f"{name}[{self.index()}] = {value}" for name in ("a", "a", "b", "b", "out")]
        anywhere += [f"c[i] = {value} > 9", f"out[{self.pick(SHIFTED + BENT)}] = {value}"]
        self.add(self.pick(own + tallies if self.is_parallel else own + tallies + anywhere))

    def update(self):
        value = self.real(1)
        forms = [
            f"count += int({self.condition()})",
            "count += 1",
            "step += d",
            "where = i",
            f"spare = {value}",
        ]
        forms += [f"top = max(top, {value})", f"used += {value}", f"spare -= {value}"]
        if not self.is_parallel:
            forms += [f"out[d] += {value}", f"out[1] = max(out[1], {value})", "out[step % n] = x"]
        self.add(self.pick(forms))

    def branch(self):
        self.indented(f"if {self.condition()}:", self.arm)
        if self.chance(0.4):
            self.indented("else:", self.statements)

    def arm(self):
        self.statements()
        if self.may_continue and self.chance(0.3):
            self.add(self.pick(["continue"] * 4 + ["break", f"return {self.results()}"]))

    def contest(self):
        """A branch on a carried value, either of whose arms may change others."""
        test, taken = self.carried_test()

        def winner():
            self.add(taken)
            if self.chance(0.3):
                self.statements(1)

        self.indented(f"if {test}:", winner)
        if self.chance(0.6):
            self.indented("else:", lambda: self.any_of(self.update, self.update, self.statements))

    def loop(self):
        index = f"j{self.depth}"

        def body():
            self.inner.append(index)
            self.any_of(self.local, self.statements)
            if self.chance(0.2):
                self.add(f"if {self.condition()}:", "    break")
            self.inner.pop()

        bounds = self.pick(["width", "width", "width", "3", "d", "1, width"])
        if self.depth == 2 and self.chance(0.15):
            self.distances(index)
        else:
            self.indented(f"for {index} in range({bounds}):", body)

    def distances(self, index):
        """Each row against a few others, as in a search for the nearest."""
        self.add(
            f"for {index} in range(d + 1):",
            "    y = np.float64(0)",
            "    for column in range(width):",
            f"        y += abs(m[i, column] - w[column, {index}])",
            f"    x = {self.pick(['min(x, y)', 'x + y'])}",
        )

    def iterate(self):
        name = f"left{self.depth}"

        def body():
            outer, self.may_continue = self.may_continue, False
            self.statements(1)
            self.may_continue = outer
            self.add(f"{name} -= 1.5")
            if self.chance(0.4):
                self.add(f"if {self.condition()}:", "    break")

        self.add(f"{name} = min({self.element()}, np.float64(6))")
        self.indented(f"while {name} > 1:", body)

    def results(self):
        return ", ".join([*FLOATS, *INTEGERS])

    def program(self):
        def body():
            self.add("x, y = np.float64(0), np.float64(2)")
            self.statements(self.pick([1, 2, 3]))
            if self.chance(0.5):
                self.add("out[i] = x - y")

        # A Python number here meets NumPy's in the loop, or may never do.
        spelling = ["np.float64({})", "np.float64({})", "{}.0", "{}"][self.seed % 4]
        self.add(*(f"{name} = {spelling.format(start)}" for name, start in FLOATS.items()))
        self.add(*(f"{name} = {start}" for name, start in INTEGERS.items()))
        bounds = self.pick(["n", "n", "n", "1, n - 1", "n - 1, -1, -1", "0, n, 2"])
        self.indented(f"for i in {'prange' if self.is_parallel else 'range'}({bounds}):", body)
        self.add(f"return {self.results()}")
        # Loops with rare arms are vectorised from 256 iterations. A light body is threaded from about 3,000.
        sizes = [self.random.randint(0, 19), self.random.randint(257, 330)]
        if self.is_parallel:
            is_light = not any(line.lstrip().startswith(("for j", "while")) for line in self.lines)
            sizes.append(self.random.randint(3100, 3400) if is_light else self.random.randint(900, 999))
        else:
            sizes.append(self.random.randint(513, 600))
        return self.finish("a, b, c, z, m, w, places, out, pairs, tally, n, d, width", tuple(sizes))

    def arguments(self, n):
        kinds, values = random.Random(self.seed), np.random.default_rng([self.seed, n])
        # Short arrays make some indices fail.
        length = n + 2 if n < 400 and values.random() < 0.2 else 3 * n + 24
        memory = values.integers(-40, 40, 2 * length + 9).astype(kinds.choice([np.float64, np.float32])) / 4
        shift = int(values.choice([1, 3, 9]))
        b = kinds.choice([memory[length + 9 :]] * 3 + [memory[shift : length + shift], memory[::2]])
        c = values.integers(0, 5, length).astype(kinds.choice([np.uint8, np.int32, np.int64, np.bool_]))
        m = values.integers(0, 9, (n + 2, 20)) / 2
        w = values.integers(0, 9, (20, n + 8)) / 2
        w = kinds.choice([w, w, w[:, :-1]])
        z = values.integers(0, 9, length) * (1 + 0.5j)
        places = values.integers(-2 * (n % 2), min(n + 1, 40), length)
        out, pairs, tally = np.zeros(length), np.zeros(n + 2, np.complex128), np.zeros(40, np.int64)
        d, width = int(values.integers(0, 4)), int(values.choice([0, 2, 5, 18] if n < 400 else [2, 5]))
        return memory[:length], b, c, z, m, w, places, out, pairs, tally, n, d, width

    def globals(self, n):
        return {"FAR": np.float64(50 if n > 400 and self.seed % 3 == 0 else 99)}
