"""Helpers that call each other, store to views, return them, raise, and mask integers."""

import dataclasses
import re

import numpy as np

from fuzzer.writer import Writer

MULTIPLIER = "6364136223846793005"
KINDS = ["float", "int", "low bits", "view", "array", "pair", "none"]
# Few arrays, so that a helper often gets one twice, or views of one that overlap.
ARRAYS = ["u", "v", "u", "v", "u[::-1]", "v[:]", "TABLE[: len(u)]"]


def as_callee(writer):
    """Makes a writer whose programs are another's, as a helper that is not inlined."""

    class CalleeWriter(writer):
        def program(self):
            program = super().program()
            parameters = re.match(r"def program\((.*)\):", program.text)[1]
            text = program.text.replace("def program", "def helper")
            text += f"def program({parameters}):\n    return helper({parameters})\n"
            return dataclasses.replace(program, text=text, inline_budget=0)

    return CalleeWriter


class CallWriter(Writer):
    """Every function has two vectors `u` and `v` of one length, a float `x` and an integer `k`."""

    def __init__(self, seed):
        super().__init__(seed)
        self.helpers = []
        self.calls_left = 0

    def call(self, kind, otherwise):
        names = [name for name, own in self.helpers if own == kind]
        if not names or self.calls_left == 0:
            return otherwise
        self.calls_left -= 1
        arrays = self.pick([f"{self.array(0)}, {self.array(0)}"] * 3 + [f"{self.array(1)}, {self.array(1)}"])
        if kind not in ("view", "array", "pair") and self.chance(0.3):
            arrays = self.pick(["u[1:], u[:-1]", "u[:-1], v[1:]", "u[::2], v[::2]"])
        return (
            f"{self.pick(names)}({arrays}, {self.number(1)}, {self.pick([self.integer(1), 'k * 2**60 + 3'])})"
        )

    def array(self, depth=2):
        name = self.pick(ARRAYS)
        if depth == 0:
            return name
        return self.any_of(
            lambda: f"({self.array(depth - 1)} * 0.5 - {self.array(depth - 1)} / 4)",
            lambda: f"np.minimum({name}, {self.number(0)})",
            lambda: self.call("view", name),
            lambda: self.call("array", name),
        )

    def number(self, depth=2):
        if depth == 0:
            return self.pick(["x", "x", "0.25", "1.5", "SCALE"])
        return self.any_of(
            lambda: f"({self.number(depth - 1)} / 2 - {self.number(depth - 1)} / 4)",
            lambda: f"(float(u[{self.integer(0)} % len(u)]) if len(u) else 0.5)",
            lambda: self.call("float", "x"),
            lambda: self.call("float", "x"),
        )

    def integer(self, depth=2):
        if depth == 0:
            return self.pick(["(k & 1023)", "(k & 7)", "3", "12", "len(v)"])
        return self.any_of(
            lambda: self.integer(0),
            lambda: f"({self.integer(depth - 1)} + {self.integer(depth - 1)})",
            lambda: self.call("int", "5"),
            lambda: f"({self.call('low bits', 'k')} & 0xFFFF)",
        )

    def statement(self):
        target = self.pick(["u", "v", "u", "v", "TABLE[: len(u)]"])
        makers = [
            lambda: self.add(f"x = {self.number()}"),
            lambda: self.add(f"k = {self.integer()}"),
            lambda: self.add(f"{self.pick('uv')} = {self.array()}"),
            lambda: self.add(f"{target}[:] = {self.array(1)} * 0.75"),
            lambda: self.add(self.call("none", "pass")),
            lambda: self.add(f"x, {self.pick('uv')} = {self.call('pair', 'x, u')}"),
            lambda: self.add(
                f"for i in {self.pick(['range', 'range', 'prange'])}(len(u)):",
                f"    u[i] = v[i] / 2 + {self.number(0)}",
            ),
        ]
        if self.chance(0.15):
            makers.append(lambda: self.add(f"if {self.integer(1)} % 7 == 1:", "    raise ValueError(x)"))
            makers.append(lambda: self.add(f"x += float(v[{self.pick(['0', '2', '-5'])}])"))
        if self.depth < 3:
            makers.append(lambda: self.indented(f"if x > {self.number(0)}:", self.statement))
            makers.append(
                lambda: self.indented(f"for _ in range({self.pick(['3', 'k & 3'])}):", self.statement)
            )
        self.any_of(*makers)

    def result(self, kind):
        return {
            "float": self.number,
            "int": self.integer,
            "low bits": lambda: f"(k ^ {self.integer(1)}) * {MULTIPLIER} + 1",
            "view": lambda: self.pick(
                ["u", "v[::-1]", "u[:]", "u[::-1] if x > 0.3 else v[:]", "TABLE[: len(u)]"]
            ),
            "array": lambda: f"{self.array(1)} + x",
            "pair": lambda: f"{self.number(1)}, {self.array(1)}",
            "none": lambda: "None",
        }[kind]()

    def program(self):
        for at in range(self.random.randint(3, 6)):
            kind = self.pick(KINDS)
            self.lines.append(f"def helper{at}(u, v, x, k):")
            self.calls_left = 2
            for _ in range(self.random.randint(0, 3)):
                self.statement()
            self.add(f"return {self.result(kind)}")
            self.helpers.append((f"helper{at}", kind))
        helpers, self.lines = self.lines, []
        self.calls_left = 8
        for name, kind in self.helpers[-3:]:
            targets = {"float": "x = ", "view": "v = ", "array": "u = ", "pair": "x, v = "}
            self.add(f"{targets.get(kind, '')}{name}({self.array(0)}, {self.array(0)}, x, k)")
            self.statement()
        self.add(f"return u, v, x, {self.integer()}")
        sizes = (self.random.randint(0, 8), self.random.randint(257, 330), self.random.randint(3100, 3400))
        program = self.finish("u, v, x, k", sizes)
        text = "\n".join([*helpers, program.text])
        return dataclasses.replace(program, text=text, inline_budget=self.pick([0, 0, 0, 1, 100]))

    def arguments(self, n):
        values = np.random.default_rng([self.seed, n])
        return values.random(n), values.random(n), float(values.random()), int(values.integers(2**20))

    def globals(self, n):
        return {"TABLE": np.linspace(0, 1, n + 2), "SCALE": 0.125 * (1 + n % 3)}
