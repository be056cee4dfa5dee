"""Prints, as JSON, what calls with objects and typed lists cost under one engine, and counting in a dict."""

import importlib
import json
import sys
import timeit

import numpy as np


class Particle:
    def __init__(self, x, v, mass, stiffness, trail):
        self.x, self.v, self.mass, self.stiffness, self.trail = x, v, mass, stiffness, trail

    def energy(self, scale):
        return scale * (self.mass * self.v**2 + self.stiffness * self.x**2) + self.trail[0]

    def step(self, dt):
        self.v -= dt * self.stiffness * self.x / self.mass
        self.x += dt * self.v
        self.trail[0] = self.x


def first_item(items):
    return items[0]


def count_words(text):
    counts = {}
    for word in text.split():
        counts[word] = counts.get(word, 0) + 1
    return len(counts), max(counts.values())


def count_kmers(sequence, k):
    counts = {}
    for i in range(len(sequence) - k + 1):
        kmer = sequence[i : i + k]
        counts[kmer] = counts.get(kmer, 0) + 1
    return len(counts), max(counts.values())


# Numba cannot infer the type of a dict that is read before it is stored to.
def count_words_in_numba(text):
    counts = {"": 0}
    del counts[""]
    for word in text.split():
        counts[word] = counts.get(word, 0) + 1
    return len(counts), max(counts.values())


def count_kmers_in_numba(sequence, k):
    counts = {sequence[:0]: 0}
    counts.clear()
    for i in range(len(sequence) - k + 1):
        kmer = sequence[i : i + k]
        counts[kmer] = counts.get(kmer, 0) + 1
    return len(counts), max(counts.values())


def seconds(statement: str, number: int, **names: object) -> float:
    return min(timeit.repeat(statement, globals=names, number=number, repeat=7)) / number


def particle(engine: str) -> Particle:
    """With the methods compiled, by a `jitclass` in Numba and by `njit` in anyjit."""
    cls = Particle
    if engine == "numba":
        from numba import float64
        from numba.experimental import jitclass

        cls = jitclass(dict.fromkeys(["x", "v", "mass", "stiffness"], float64) | {"trail": float64[:]})(cls)
    elif engine == "anyjit":
        from anyjit import njit

        cls = type("Compiled", (cls,), {"energy": njit(cls.energy), "step": njit(cls.step)})
    return cls(1.0, 0.0, 2.0, 3.0, np.zeros(4))


def call_times(engine: str, length: int) -> dict[str, float]:
    own, plain = particle(engine), particle("python")
    for each in own, plain:
        each.step(0.1)
    if not np.isclose(own.energy(0.5), plain.energy(0.5)):
        raise SystemExit("the methods give another result compiled")
    times = {
        "A method that reads five attributes": seconds("own.energy(0.5)", 20_000, own=own),
        "A method that also assigns two": seconds("own.step(0.1)", 20_000, own=own),
    }
    if engine != "python":
        function = importlib.import_module(engine).njit(first_item)
        for name, size in ("one item", 1), ("a million", length):
            items = importlib.import_module(f"{engine}.typed").List([1.5] * size)
            if function(items) != 1.5:
                raise SystemExit("the list's first item is wrong")
            times[f"Passing a typed list of {name}"] = seconds("f(items)", 20_000, f=function, items=items)
    return times


def counting_times(engine: str, length: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("etaoinshrdlu"), size)) for size in rng.integers(2, 10, 20_000)]
    text = " ".join(words[at % len(words)] for at in rng.zipf(1.2, length))
    sequence = "".join(rng.choice(list("ACGT"), length))
    jobs = {
        "Counting a million words": (count_words, count_words_in_numba, (text,)),
        "Counting a million 8-mers": (count_kmers, count_kmers_in_numba, (sequence, 8)),
    }
    times = {}
    for name, (plain, port, args) in jobs.items():
        function = plain
        if engine != "python":
            function = importlib.import_module(engine).njit(port if engine == "numba" else plain)
        if function(*args) != plain(*args):
            raise SystemExit(f"{plain.__name__} gives another result compiled")
        times[name] = seconds("f(*args)", 1, f=function, args=args)
    return times


def main(engine: str, scale: str) -> None:
    length = 1000 if scale == "tiny" else 1_000_000
    print(json.dumps({"seconds": call_times(engine, length) | counting_times(engine, length)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
