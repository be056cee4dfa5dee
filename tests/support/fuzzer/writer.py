"""What the generators of programs have in common."""

import dataclasses
import random
from collections.abc import Callable


@dataclasses.dataclass(frozen=True)
class Program:
    # The source of a function called `program`.
    text: str
    # Gives its arguments for a size. Their types do not depend on the size, so that one compile serves all.
    arguments: Callable[[int], tuple]
    sizes: tuple[int, ...]
    # Gives the globals that are rebound before the call at a size.
    globals: Callable[[int], dict]
    inline_budget: int | None = None


class Writer:
    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.lines = []
        self.depth = 1

    def chance(self, probability):
        return self.random.random() < probability

    def any_of(self, *makers):
        return self.pick(makers)()

    def add(self, *lines):
        self.lines += ["    " * self.depth + line for line in lines]

    def indented(self, header, write_body):
        self.add(header)
        self.depth += 1
        write_body()
        self.depth -= 1

    def globals(self, n):
        return {}

    def finish(self, parameters, sizes):
        text = "\n".join([f"def program({parameters}):", *self.lines, ""])
        return Program(text, self.arguments, sizes, self.globals)
