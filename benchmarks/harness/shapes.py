"""Shapes of source that grow with a number, for measuring how compile time grows.

Each defines `generated(a, b, c, d)`, which takes four 8 by 8 arrays of numbers from 0 to 1.
"""

import random
from collections.abc import Callable, Iterable
from typing import NamedTuple

# Each reads the array that it changes, so none is dead, and keeps values near one, so results can be checked.
STATEMENTS = (
    "{x} = {k} * {x} + (1 - {k}) * {y}",
    "{x}[1:-1] = ({x}[1:-1] + {y}[:-2] + {y}[2:]) / (3 + {k})",
    "{x} = np.sqrt({x} * {x} + {k} * {y} * {y}) / 1.4",
    "{x} -= {k} * ({x}.mean() - 0.5)",
    "{x} = np.where({y} > {k}, {x}, 0.5 * ({x} + {z}))",
    "{x}[:, 1:] += {k} * 0.1 * ({y}[:, :-1] - {z}[:, 1:])",
    "{x} = np.exp(-{k} * np.abs({x} - {y}))",
    "{x} = {x} / ({k} + np.abs({y}).max(axis=0))",
    "{x} = np.minimum({x} + 0.1 * {z}, 1 + {k})",
    "{x} *= 1 - 0.1 * {k} * np.sin({y})",
)


def function(name: str, parameters: str, lines: Iterable[str]) -> str:
    return f"def {name}({parameters}):\n" + "".join(f"    {line}\n" for line in lines)


def generated(*lines: str) -> str:
    return function("generated", "a, b, c, d", lines)


def array_statements(count: int) -> str:
    """Every kind of statement has the same share at each length, with operands and constants of its own."""
    rng, lines = random.Random(count), []
    for _ in range(count // len(STATEMENTS)):
        for statement in rng.sample(STATEMENTS, len(STATEMENTS)):
            x, y, z = rng.sample("abcd", 3)
            lines.append(statement.format(x=x, y=y, z=z, k=round(rng.uniform(0.2, 0.8), 4)))
    return generated(*lines, "return a, b, c, d")


def call_sites(*body: str) -> Callable[[int], str]:
    """A helper of a matrix `m` and a number `x`, which is called from many places."""

    def source(count: int) -> str:
        calls = (f"x = helper({'abcd'[at % 4]}, x) + {at}" for at in range(count))
        return function("helper", "m, x", body) + generated(
            "np.random.seed(1)", "x = a[0, 0]", *calls, "return x"
        )

    return source


def call_tree(leaves: int) -> str:
    """Each level calls the one below three times."""
    text, level = function("level_0", "x", ["return np.sin(x) + 0.5"]), 0
    while 3 ** (level + 1) <= leaves:
        below, level = f"level_{level}", level + 1
        text += function(f"level_{level}", "x", [f"return {below}(x) - {below}(x + 1) * {below}(x / 2) / 4"])
    return text + generated(f"return level_{level}(a[0, 0])")


def prange_loops(count: int) -> str:
    loop = (
        "for i in prange(8):",
        "    for j in range(8):",
        "        {x}[i, j] = {x}[i, j] / 2 + {y}[j, i] / {k}",
    )
    names = [{"x": "abcd"[at % 4], "y": "bcda"[at % 4], "k": at + 2} for at in range(count)]
    return generated(*(line.format(**each) for each in names for line in loop), "return a, b, c, d")


def in_a_loop(before: Iterable[str], body: Iterable[str], result: str) -> str:
    inside = (f"    {line}" for line in body)
    return generated(*before, "v = a.ravel()", "for i in range(len(v)):", *inside, f"return {result}")


def branches(count: int) -> str:
    body = (f"if v[i] * {at + 2} % 1 > 0.5: x = x / 2 + b[i % 8, {at % 8}]" for at in range(count))
    return in_a_loop(["x = a[0, 0]"], body, "x")


def stores(count: int) -> str:
    body = (f"out[i, {at}] = v[i] * {at + 2}" for at in range(count))
    return in_a_loop([f"out = np.zeros((a.size, {count}))"], body, "out")


def carried_variables(count: int) -> str:
    names = [f"x{at}" for at in range(count)]
    body = (f"{name} = {name} / 2 + {names[at - 1]} / 4 + v[i]" for at, name in enumerate(names))
    return in_a_loop([f"{name} = a[0, 0]" for name in names], body, names[-1])


def changing_types(count: int) -> str:
    """Nests of three loops, in each of which an `int` becomes a float."""
    nest = (
        "x = 0",
        "for i in range(8):",
        "    y = 0",
        "    for j in range(8):",
        "        z = 0",
        "        for k in range(8):",
        "            z += a[i, k] * b[k, j]",
        "        y += z / {k}",
        "    x += y",
        "total += x",
    )
    lines = (line.format(k=at + 2) for at in range(count) for line in nest)
    return generated("total = 0", *lines, "return total")


def arguments(count: int) -> str:
    names = [f"row{at}" for at in range(count)]
    body = ["total = np.zeros(8)", "for i in range(8):"]
    body += [f"    total[i] += {name}[i]" for name in names]
    rows = ", ".join(f"{'abcd'[at % 4]}[{at % 8}]" for at in range(count))
    helper = function("helper", ", ".join(names), [*body, "return total"])
    return helper + generated(f"return helper({rows})")


class Shape(NamedTuple):
    source: Callable[[int], str]
    sizes: tuple[int, int] = (20, 200)

    def text(self, size: int) -> str:
        return f"import numpy as np\nfrom anyjit import prange\n\n{self.source(size)}"


SHAPES = {
    "array statements": Shape(array_statements),
    "calls of a scalar helper": Shape(call_sites("return np.exp(-abs(x)) * np.cos(x + m[1, 2])")),
    "calls of an array helper": Shape(call_sites("return (np.abs(m - x) / (1 + m * m)).mean()"), (10, 100)),
    "calls of a sort": Shape(call_sites("return np.median(np.sort(m[0] * x)[2:]) / 9"), (10, 100)),
    "calls of a solver": Shape(
        call_sites("return np.linalg.solve(m + 9 * np.eye(8), m[0] * x)[0]"), (10, 100)
    ),
    "calls of a distribution": Shape(call_sites("return np.random.gamma(1 + abs(x)) / 9"), (10, 100)),
    "leaves of a call tree": Shape(call_tree, (243, 2187)),
    "prange loops": Shape(prange_loops),
    "branches in a loop": Shape(branches),
    "stores in a loop": Shape(stores),
    "carried variables": Shape(carried_variables),
    "nests whose types change": Shape(changing_types, (10, 100)),
    "arguments": Shape(arguments),
}
