"""Bytecode as a graph of steps, with no trace of how the compiler laid it out or of Python's version."""

from __future__ import annotations

import dataclasses
import dis
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

_SKIPPED = frozenset(
    """
    CACHE COPY_FREE_VARS EXTENDED_ARG JUMP_BACKWARD JUMP_BACKWARD_NO_INTERRUPT JUMP_FORWARD MAKE_CELL NOP
    NOT_TAKEN PRECALL RESUME TO_BOOL
    """.split()
)
_RENAMED = {
    **dict.fromkeys(
        ["LOAD_FAST", "LOAD_FAST_CHECK", "LOAD_FAST_BORROW", "LOAD_DEREF", "LOAD_CLOSURE"], "LOAD"
    ),
    **dict.fromkeys(["STORE_FAST", "STORE_DEREF"], "STORE"),
    "LOAD_SMALL_INT": "LOAD_CONST",
    "POP_ITER": "POP_TOP",
}
_PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("LOAD", "LOAD"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("LOAD", "LOAD"),
    "STORE_FAST_LOAD_FAST": ("STORE", "LOAD"),
    "STORE_FAST_STORE_FAST": ("STORE", "STORE"),
}
_LAST = ("RETURN_VALUE", "RAISE_VARARGS", "RERAISE")
_KIND = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR | inspect.CO_COROUTINE


@dataclasses.dataclass(eq=False)
class Step:
    """After an "IF" come the steps for true and false, and after a "FOR_ITER" for an item and for none."""

    name: str
    value: Any
    order: int
    position: Any
    after: list[Step] = dataclasses.field(default_factory=list, repr=False)
    handler: Step | None = dataclasses.field(default=None, repr=False)


def _parts_of(instruction: dis.Instruction) -> list[tuple[str, Any]]:
    """The steps that an instruction stands for. Any that jumps is the last."""
    name, value, flags = instruction.opname, instruction.argval, instruction.arg or 0
    if name in _SKIPPED:
        return [("NOP", None)]
    if name in _PAIRS:
        return list(zip(_PAIRS[name], value))
    if name == "RETURN_CONST":
        return [("LOAD_CONST", value), ("RETURN_VALUE", None)]
    if name.endswith("_OR_POP"):
        return [("COPY", 1), ("IF", None)]
    if name.startswith("POP_JUMP"):
        return [*[("LOAD_CONST", None), ("IS_OP", 0)] * name.endswith("NONE"), ("IF", None)]
    has_blank = name == "LOAD_METHOD" or (
        flags & 1 and "NULL" in instruction.argrepr and name in ("LOAD_ATTR", "LOAD_GLOBAL")
    )
    if has_blank:
        # A global's attribute may be the callee, so its blank goes under it.
        blank = ("PUSH_NULL", None)
        return [blank, (name, value)] if name == "LOAD_GLOBAL" else [("LOAD_ATTR", value), blank]
    if name in ("BINARY_OP", "CALL_INTRINSIC_1", "LOAD_COMMON_CONSTANT"):
        value = instruction.argrepr
    elif name in ("FORMAT_VALUE", "CONVERT_VALUE", "IS_OP", "CONTAINS_OP"):
        value = flags
    return [(_RENAMED.get(name, name), None if name == "FOR_ITER" else value)]


def graph_of(code: CodeType) -> Step:
    """The first step."""
    instructions = list(dis.get_instructions(code))
    chains: dict[int, list[Step]] = {}
    for each in instructions:
        parts = (
            [("KW_NAMES", code.co_consts[each.arg or 0])] if each.opname == "KW_NAMES" else _parts_of(each)
        )
        chains[each.offset] = [
            Step(name, value, 4 * each.offset + at, each.positions) for at, (name, value) in enumerate(parts)
        ]
    for each, following in zip(instructions, [*instructions[1:], None]):
        chain, name = chains[each.offset], each.opname
        for step, other in itertools.pairwise(chain):
            step.after = [other]
        last, on = chain[-1], [chains[following.offset][0]] if following else []
        if name.endswith("_OR_POP"):
            on = [Step("POP_TOP", None, last.order + 1, last.position, on)]
        if last.name == "IF":
            jumps_if_true = "TRUE" in name or name.endswith("IF_NONE")
            last.after = [chains[each.argval][0], *on][:: 1 if jumps_if_true else -1]
        elif name == "FOR_ITER":
            last.after = [*on, chains[each.argval][0]]
        elif last.name not in _LAST:
            last.after = [chains[each.argval][0]] if name.startswith("JUMP") else on
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        for offset in range(entry.start, entry.end, 2):
            for step in chains.get(offset, ()):
                step.handler = chains[entry.target][0]
    first = _past(chains[0][0], "NOP")
    for step in list(reachable(first)):
        step.after = [_past(each, "NOP") for each in step.after]
    return first


def _past(step: Step, *names: str) -> Step:
    passed = set()
    while step.name in names and step not in passed:
        passed.add(step)
        step = step.after[0]
    return step


def reachable(first: Step) -> Iterator[Step]:
    pending, seen = [first], {first}
    while pending:
        yield (step := pending.pop())
        pending += [each for each in dict.fromkeys(step.after) if each not in seen]
        seen.update(step.after)


def without_copies(first: Step) -> Step:
    """Merges what the compiler has written twice: the test of a `while`, and the short ends of a function."""
    steps = sorted(reachable(first), key=lambda step: step.order)
    labels: dict[Step, object] = {
        step: (step.name, _essence(step.value), None if step.name == "IF" else step.position)
        for step in steps
    }
    count = 0
    while True:
        firsts: dict[object, Step] = {}
        leaders = {step: firsts.setdefault(labels[step], step) for step in steps}
        if len(firsts) == count:
            break
        count, labels = len(firsts), {step: (leaders[step], *map(leaders.get, step.after)) for step in steps}
    for step in steps:
        step.after = [leaders[each] for each in step.after]
    return leaders[first]


def _essence(value: object) -> object:
    """It tells apart `1` and `1.0`, and the two zeros."""
    return frozenset(map(repr, value)) if isinstance(value, frozenset) else repr(value)


def are_equivalent(code: CodeType, other: CodeType) -> bool:
    """Whether both take the same steps on every path."""

    def signature_of(own: CodeType) -> object:
        count = own.co_argcount + own.co_kwonlyargcount + (own.co_flags & 12).bit_count()
        counts = (own.co_argcount, own.co_posonlyargcount, own.co_kwonlyargcount, own.co_flags & _KIND)
        return counts, own.co_varnames[:count], own.co_freevars

    # Where a blank goes depends on whether the module imports the callee's owner.
    pending, seen = [(graph_of(code), graph_of(other))], set()
    while pending:
        a, b = pair = tuple(_past(each, "NOP", "PUSH_NULL") for each in pending.pop())
        if pair in seen:
            continue
        seen.add(pair)
        are_codes = isinstance(a.value, CodeType) and isinstance(b.value, CodeType)
        is_same = are_equivalent(a.value, b.value) if are_codes else _essence(a.value) == _essence(b.value)
        if a.name != b.name or not is_same or (a.handler is None) != (b.handler is None):
            return False
        pending += [*zip(a.after, b.after), *([(a.handler, b.handler)] if a.handler and b.handler else [])]
    return signature_of(code) == signature_of(other)
