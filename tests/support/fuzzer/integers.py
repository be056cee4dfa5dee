"""Python's integers near 2**63: masked hashes, modular products, and plain arithmetic that may not fit.

A result that need not be exact is written `held(...)`. `OverflowError` is right only if one of those
does not fit.
"""

import random

import numpy as np

from fuzzer.writer import Writer

SMALL = [0, 1, -1, 2, 3, -7, 255]
EDGES = [*SMALL, 2**31 - 1, 3037000499, 3037000500, 2**32, 2**61 - 1, 2**62, -(2**62)]
EDGES += [2**63 - 1, 2**63 - 300, -(2**63), 1 - 2**63]
FACTORS = ["33", "1099511628211", "0x9E3779B97F4A7C15", "6364136223846793005", "-3", "(2**64 + 13)"]
MASKS = ["& 255", "& 0xFFFFFFFF", "& (2**63 - 1)", "% 2**32", "& mask", "% 1024"]
MODULI = ["7", "1000000007", "(2**61 - 1)", "(2**63 - 25)", "m", "m", "-97"]
SIGNED, UNSIGNED = ["s", "t"], ["g", "h"]


class TooLarge(BaseException):
    pass


def held(x):
    return x


def held_in_64_bits(x):
    """Stands in for `held` in a plain run, to learn whether the compiled one may raise."""
    if not -(2**63) <= x < 2**63:
        raise TooLarge
    return x


class IntegerWriter(Writer):
    def __init__(self, seed):
        super().__init__(seed)
        self.is_parallel = self.chance(0.4)
        self.is_in_loop = False

    def leaf(self):
        inner = ["i", "i", "int(small[i])", "int(large[i])"] if self.is_in_loop else []
        return self.pick([*SIGNED, "k", "n", str(self.pick(EDGES[:9])), *inner])

    def low_bits(self, depth=2):
        """Of any size, for a mask to trim."""
        if depth == 0 or self.chance(0.2):
            return self.any_of(self.leaf, lambda: self.pick(UNSIGNED))
        a, b = self.low_bits(depth - 1), self.low_bits(depth - 1)
        forms = [f"{a} {self.pick('+-*^|&')} {b}"] * 4 + [f"{a} * {self.pick(FACTORS)}"] * 2
        forms += [f"{a} << {self.pick(['5', '63', '70', '(k & 127)'])}", f"{self.pick('-~')}{a}", f"{a} ** 2"]
        return f"({self.pick(forms)})"

    def unsigned(self):
        word, count = self.pick(UNSIGNED), self.pick([1, 13, 33, 63])
        return self.pick(
            [f"{self.low_bits()} & 0xFFFFFFFFFFFFFFFF"] * 3
            + [
                f"{self.low_bits()} % 2**64",
                f"{word} ^ ({word} >> {count})",
                f"(({word} << {count}) | ({word} >> {64 - count})) & (2**64 - 1)",
                f"({word} * {self.pick(UNSIGNED)} + {self.leaf()}) % (2**64 - 59)",
                f"{self.pick(['min', 'max'])}(g, h)",
            ]
        )

    def signed(self, depth=2):
        if depth == 0 or self.chance(0.2):
            return self.leaf()
        a, b, word = self.signed(depth - 1), self.signed(depth - 1), self.pick(UNSIGNED)
        modulus = self.pick(MODULI)
        exact = [
            f"({self.low_bits()} {self.pick(MASKS)})",
            f"({a} * {b} % {modulus})",
            f"(({self.pick([a, word])} * {b} {self.pick('+-')} {self.leaf()}) % {modulus})",
            f"({word} >> {self.pick([1, 32, 64])})",
            f"({word} % {modulus})",
            f"({a} {self.pick('&|^')} {b})",
            f"({a} >> ({b} & 127))",
            f"{self.pick(['min', 'max'])}({a}, {b})",
            f"({a} if {self.condition(0)} else {b})",
            f"pow({a}, {b} & 1023, {modulus})",
        ]
        plain = [f"{a} + {b}", f"{a} - {b}", f"{a} * {b}", f"{a} // {modulus}", f"{a} << ({b} & 7)", f"-{a}"]
        plain += [f"abs({a})", f"{a} + 1", f"({a}) ** (k & 3)", f"held({word}) - {a}", f"{a} // ({b} | 1)"]
        return self.pick(exact) if self.chance(0.6) else f"held({self.pick(plain)})"

    def condition(self, depth=1):
        a, b = (self.pick([self.signed(depth), self.pick(UNSIGNED)]) for _ in range(2))
        return f"{a} {self.pick(['<', '>=', '==', '!='])} {self.pick([b, b, '2**63', '10**30', '1e18'])}"

    def statement(self):
        signed, word = self.pick(SIGNED), self.pick(UNSIGNED)
        makers = [
            lambda: self.add(f"{signed} = {self.signed()}"),
            lambda: self.add(f"{word} = {self.unsigned()}"),
            lambda: self.add(
                f"{word} {self.pick('*+^')}= {self.low_bits(1)}", f"{word} &= 0xFFFFFFFFFFFFFFFF"
            ),
        ]
        if self.is_in_loop:
            makers += [
                lambda: self.add(f"words[i] = {word}"),
                lambda: self.add(f"out[i] = {self.signed()}"),
                lambda: self.add(f"total = held(total {self.pick('+-')} {self.signed(1)})"),
                lambda: self.add("count += 1"),
            ]
        if self.depth < 3:
            makers.append(self.branch)
        self.any_of(*makers)

    def branch(self):
        self.indented(f"if {self.condition()}:", self.statement)
        if self.chance(0.5):
            self.indented("else:", self.statement)

    def program(self):
        def body():
            if self.is_parallel:
                self.add("s, t, g, h = i, k, int(words[i]), 0xCBF29CE484222325")
            self.is_in_loop = True
            for _ in range(self.random.randint(1, 4)):
                self.statement()
            self.is_in_loop = False

        self.add("s, t, g, h, total, count = k, 1, 5381, 0xCBF29CE484222325, 0, 0")
        if self.chance(0.5):
            self.statement()
        self.indented(f"for i in {'prange' if self.is_parallel else 'range'}(n):", body)
        self.add("return s, t, g, h, total, count, h / 2**64")
        sizes = (
            *self.random.sample(range(9), 3),
            self.random.randint(257, 330),
            self.random.randint(3100, 3400),
        )
        return self.finish("small, large, words, out, n, k, m, mask", sizes[: 4 + self.is_parallel])

    def arguments(self, n):
        edges, values = random.Random(f"{self.seed} {n}"), np.random.default_rng([self.seed, n])
        small = values.integers(0, 256, n, np.uint8)
        bits = edges.choice([8, 31, 52, 62])
        large = values.integers(-(2**bits), 2**bits, n)
        words = values.integers(0, 2**64, n, np.uint64)
        k, m = edges.choice(SMALL * 2 + EDGES), edges.choice(EDGES[1:])
        return small, large, words, np.zeros(n, np.int64), n, k, m, edges.choice([0, 1023, 2**63 - 1])
