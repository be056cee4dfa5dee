"""Puts statements that only Python can run into a program, at random."""

import ast
import dataclasses
import operator
import pickle
import random

# The first gives back the one item of a tuple, through C code that the compiler cannot follow.
NAMES = {"outside": operator.methodcaller("__getitem__", 0), "dumps": pickle.dumps}


def with_unsupported(program, seed):
    rng, tree = random.Random(seed), ast.parse(program.text)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    for function in [functions[-1], *rng.choices(functions, k=rng.randrange(4))]:
        blocks = [getattr(node, field, None) for node in ast.walk(function) for field in ("body", "orelse")]
        block = rng.choice([each for each in blocks if isinstance(each, list) and each])
        at = rng.randrange(len(block))
        match block[at]:
            case ast.Assign([ast.Name(name)]) if rng.random() < 0.7:
                at, text = (
                    at + 1,
                    rng.choice([f"{name} = outside(({name},))", f"dumps(type({name}).__name__)"]),
                )
            case _:
                text = "dumps(0)"
        block[at:at] = ast.parse(text).body
    return dataclasses.replace(program, text=ast.unparse(tree) + "\n")
