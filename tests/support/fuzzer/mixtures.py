"""Numbers of several types that meet in branches, loops and lists, and globals that change between calls.

Each variable is kept under 2**57, so that no Python `int` outgrows 64 bits.
"""

import math
import random

import numpy as np

from fuzzer.writer import Writer

VARIABLES = ["p", "q", "r"]
SMALL = ["0", "1", "-1", "3", "0.0", "-0.0", "0.5", "0.1", "2.0", "True"]
LARGE = ["200", "300", "2**55 + 1", "2**24 + 1", "1e9", "1e16", "np.inf"]
DTYPES = [np.uint8, np.int16, np.int32, np.int64, np.int64, np.float32, np.float32, np.float64, np.float64]
GLOBALS = [0, 2, -7, 2**55 + 1, 0.25, 0.1, math.inf, np.float32(0.1), np.int32(5), np.float64(0)]


def tame(x):
    return x if -(2**57) < x < 2**57 else 0.5 if x > 0 else 1


class MixtureWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.indices = []

    def leaf(self):
        index = self.pick([*self.indices, *self.indices, "0", "d"])
        elements = [f"{name}[{index}]" for name in "ab"]
        constant = self.pick(SMALL * 2 + LARGE)
        return self.pick(
            [*VARIABLES * 2, *elements * 2, constant, constant, "k", "x", "FIRST", "SECOND", index]
        )

    def number(self, depth=2):
        if depth == 0 or self.chance(0.25):
            return self.leaf()
        a, b = self.number(depth - 1), self.number(depth - 1)
        small = self.pick([*SMALL, "d", "x"])
        joins = [f"({a} if {self.condition(0)} else {b})"] * 2 + [f"min({a}, {b})", f"max({a}, {b})"]
        joins += [f"({a} or {b})", f"({a}, {b})[d & 1]"]
        sums = [f"({a} + {b})"] * 2 + [f"({a} - {b})", f"({a} * {small})", f"abs({a})", f"(-({a}))"]
        quotients = [f"({a} {self.pick(['/', '//', '%'])} {self.pick(['2', '3', '0.5', 'k', 'b[1]'])})"]
        return self.pick(joins + sums + quotients)

    def condition(self, depth=1):
        if self.chance(0.3):
            return self.pick(["d > 1", "n > 3", *[f"{index} & 1" for index in self.indices]])
        return f"{self.number(depth)} {self.pick(['<', '>', '<=', '==', '!='])} {self.leaf()}"

    def statements(self, most=2):
        for _ in range(self.random.randint(1, most)):
            nested = [self.reduce] * (self.depth == 1)
            nested += [self.branch, self.branch, self.loop, self.loop, self.contest] * (self.depth < 4)
            self.any_of(self.assign, self.assign, self.accumulate, self.accumulate, self.observe, *nested)

    def assign(self):
        self.add(f"{self.pick(VARIABLES)} = tame({self.number()})")

    def accumulate(self):
        name, term = (
            self.pick(VARIABLES),
            self.pick([*SMALL, "a[d]", *[f"{n}[{i}]" for n in "ab" for i in self.indices]]),
        )
        self.add(self.pick([f"{name} += {term}", f"{name} = {self.pick(['min', 'max'])}({name}, {term})"]))

    def observe(self):
        value, name = self.number(1), self.pick(VARIABLES)
        forms = [f"out[d] = {value}", f"items.append({value})", f"{name} = tame(items[-1])"]
        forms += [f"seen[tame({value})] = {name}", f"out[:2] = a[:2] * {name}"]
        self.add(self.pick(forms if self.indices else [*forms, f"print({value})"]))

    def branch(self):
        def arm():
            self.statements()
            if self.indices and self.chance(0.2):
                self.add(self.pick(["continue", "break", "return p, q"]))

        self.indented(f"if {self.condition()}:", arm)
        if self.chance(0.4):
            self.indented("else:", self.statements)

    def contest(self):
        name, value = self.pick(VARIABLES), self.leaf()
        self.add(f"if {value} {self.pick('<>')} {name}:", f"    {name} = {value}")

    def loop(self):
        index = f"i{self.depth}"

        def body():
            self.indices.append(index)
            self.statements()
            self.indices.pop()

        header = self.pick(["range(d)", "range(2)"] if self.indices else ["range(n)", "range(n)", "range(d)"])
        self.indented(f"for {index} in {header}:", body)

    def reduce(self):
        """Every term is a small multiple of a quarter, so the order of the additions does not show."""
        element, constant = f"{self.pick('ab')}[i] % 4", self.pick(["0", "1", "0.5"])
        test, name = f"{self.pick('ab')}[i] % 128 > {self.pick([30, 90, 200])}", self.pick(VARIABLES)
        steps = [
            [f"{name} += {element}"],
            [f"if {test}:", f"    {name} += {element}"],
            [f"{name} += {element} if {test} else {constant}"],
            [f"if {test}:", f"    {name} += {element}", "else:", f"    {name} += {constant}"],
        ]
        start = self.pick(["0", "0.0", "1", "d", "x"])
        if self.chance(0.5):
            start = self.pick([*SMALL, *LARGE, "-np.inf", "k", "x"])
            steps = [
                [f"if a[i] {self.pick(['<', '>', '<='])} {name}:", f"    {name} = a[i]"],
                [f"if {test} and b[i] > {name}:", f"    {name} = b[i]"],
                [f"{name} = {self.pick(['min', 'max'])}({self.pick([f'{name}, a[i]', f'b[i], {name}'])})"],
            ]
        self.add(f"{name} = {start}")
        self.indented("for i in prange(n):", lambda: self.add(*self.pick(steps)))

    def program(self):
        self.add(
            *(f"{name} = {self.pick([*SMALL, *LARGE, 'k', 'x', 'a[0]', 'FIRST'])}" for name in VARIABLES)
        )
        self.add(f"items, seen = [{self.pick(SMALL)}], {{}}")
        self.statements(3)
        self.loop()
        self.statements(1)
        self.add(f"return p, q, {self.number(1)}, items, seen")
        sizes = (0, self.random.randint(1, 9), self.random.randint(257, 300))
        return self.finish("a, b, out, n, d, k, x", sizes)

    def arguments(self, n):
        kinds, values = random.Random(self.seed), np.random.default_rng([self.seed, n])
        a, b = (values.integers(0, 120, n + 4).astype(kinds.choice(DTYPES)) for _ in "ab")
        for array in a, b:
            if array.dtype == np.int64 and n < 10:
                array[::2] += 2**54
        return a, b, np.zeros(4), n, int(values.integers(0, 4)), int(values.choice([2, -3, 200])), 0.75

    def globals(self, n):
        """One keeps its type from call to call, and the other need not."""
        values = random.Random(self.seed + n)
        return {"FIRST": values.choice([1, 4, 250]), "SECOND": values.choice(GLOBALS)}
