"""Python's own parser, made safe to call from several threads, and the way back from a tree to lines."""

import ast
import contextlib
import copy
from collections.abc import Iterable
from typing import Any

_ATTEMPTS = 100


def parse(text: str, mode: str = "exec") -> Any:
    # Python 3.11 keeps one count of depth for all threads, and fails if another parses in the meantime.
    for _ in range(_ATTEMPTS - 1):
        with contextlib.suppress(SystemError):
            return ast.parse(text, mode=mode)
    return ast.parse(text, mode=mode)


def blocks_of(statement: ast.stmt) -> list[tuple[Any, str]]:
    """Each list of statements that is directly inside one, as its owner and its field."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return []
    owners = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    return [
        (own, field) for own in owners for field in ("body", "orelse", "finalbody") if hasattr(own, field)
    ]


def with_own_blocks(statement: ast.stmt) -> ast.stmt:
    """A copy whose blocks can be replaced."""
    made = copy.copy(statement)
    for field in "handlers", "cases":
        if hasattr(made, field):
            setattr(made, field, list(map(copy.copy, getattr(made, field))))
    return made


def lines_of_function(header: str, line: int, body: Iterable[ast.stmt]) -> list[str]:
    """A function's lines.

    Each statement is on the one that it has in its file, so that messages name that.
    """
    lines = [""] * (line - 1) + [header]

    def put(text: str, wanted: int, depth: int) -> None:
        lines.extend([""] * (wanted - 1 - len(lines)))
        lines.append("    " * depth + text)

    def is_on_last_line(statement: ast.stmt) -> bool:
        is_simple = not hasattr(statement, "body") and not isinstance(statement, ast.Match)
        return (
            is_simple and getattr(statement, "lineno", 0) == len(lines) and "\n" not in ast.unparse(statement)
        )

    def put_block(block: list[ast.stmt], depth: int) -> None:
        # Statements that share a line must go on doing so, or they would push all the later ones down.
        if depth > 1 and all(map(is_on_last_line, block)):
            lines[-1] += " " + "; ".join(map(ast.unparse, block))
            return
        follows_simple = False
        for statement in block:
            if follows_simple and is_on_last_line(statement):
                lines[-1] += "; " + ast.unparse(statement)
                continue
            marked, blocks = with_own_blocks(statement), []
            for owner, field in blocks_of(marked):
                if getattr(owner, field):
                    blocks.append(getattr(owner, field))
                    setattr(
                        owner, field, [ast.Expr(ast.Name(f"_anyjit_block_{len(blocks) - 1}", ast.Load()))]
                    )
            for at, text in enumerate(ast.unparse(marked).strip("\n").split("\n")):
                if (name := text.strip()).startswith("_anyjit_block_"):
                    put_block(blocks[int(name.rpartition("_")[2])], depth + (len(text) - len(name)) // 4)
                else:
                    put(text, statement.lineno if at == 0 else 0, depth)
            follows_simple = is_on_last_line(statement)

    put_block(list(body), 1)
    return [line + "\n" for line in lines]
