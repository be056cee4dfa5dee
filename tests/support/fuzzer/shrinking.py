"""Makes a failing program as short as it can be while it still fails in the same way."""

import ast
import copy
import dataclasses

from anyjit import TypingError

from fuzzer.trial import try_program

BLOCKS = ("body", "orelse")


def kind_of(error):
    """Cutting a program short is apt to get it refused, for another cause."""
    return type(error), str(error).split()[:3] if isinstance(error, TypingError) else None


def shrink(program, difference, device):
    """The shorter program, at the one size that showed the difference."""

    def still_fails(candidate):
        found = try_program(candidate, device, [difference.mode])
        return found.difference and kind_of(found.difference.error) == kind_of(difference.error)

    return shrink_while(dataclasses.replace(program, sizes=(difference.size,)), still_fails)


def shrink_while(program, holds):
    """Takes each smaller program of which something still holds, until none is left."""
    tree, skipped = ast.parse(program.text), 0
    while True:
        # The edits that were tried before the last success are tried again only at the end.
        edits = list(edits_of(tree))
        for at in [*range(skipped, len(edits)), *range(min(skipped, len(edits)))]:
            smaller = edited(tree, *edits[at])
            candidate = dataclasses.replace(program, text=ast.unparse(smaller) + "\n")
            if is_valid(candidate.text) and holds(candidate):
                tree, program, skipped = smaller, candidate, at
                break
        else:
            return program


def is_valid(text):
    try:
        compile(text, "<shrunk>", "exec")
    except SyntaxError:
        return False
    return True


def edits_of(tree):
    """Each is a node's position in a walk of the tree, one of its fields, and a smaller value for it."""
    nodes = list(ast.walk(tree))
    for position, node in enumerate(nodes[1:], 1):
        for field in BLOCKS if isinstance(node, ast.stmt) else ():
            block = getattr(node, field, [])
            for at, statement in enumerate(block):
                if isinstance(node, ast.While) and isinstance(statement, ast.AugAssign):
                    # It may be the step that ends the loop.
                    continue
                if len(block) > 1 or field == "orelse":
                    yield position, field, block[:at] + block[at + 1 :]
                elif not isinstance(statement, ast.Pass):
                    yield position, field, [ast.Pass()]
                for arm in (statement.body, statement.orelse) if isinstance(statement, ast.If) else ():
                    if arm:
                        yield position, field, block[:at] + arm + block[at + 1 :]
    for position, node in enumerate(nodes):
        for field, value in ast.iter_fields(node):
            if isinstance(value, ast.expr) and not isinstance(getattr(value, "ctx", None), ast.Store):
                for operand in operands_of(value):
                    yield position, field, operand


def operands_of(expression):
    match expression:
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.IfExp(_, if_true, if_false):
            return [if_true, if_false]
        case ast.Call(ast.Name("min" | "max" | "abs"), operands):
            return operands
        case ast.UnaryOp(_, operand):
            return [operand]
        case ast.Tuple(items) if all(isinstance(item, ast.Name) for item in items):
            return items
    return []


def edited(tree, position, field, replacement):
    tree = copy.deepcopy(tree)
    setattr(list(ast.walk(tree))[position], field, copy.deepcopy(replacement))
    return tree
