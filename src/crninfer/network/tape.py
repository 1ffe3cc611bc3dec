"""Formulas as flat arrays of steps, which one kernel interprets, so that no model is ever compiled."""

from collections.abc import Callable, Iterable, Sized
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from crninfer.network.expressions import Apply, Expression, apply

OPERATIONS: tuple[str, ...] = (
    "*",
    "+",
    "/",
    "-",
    "^",
    "exp",
    "max",
    "ramp",
    "neg",
    "min",
    "ln",
    "log10",
    "sqrt",
    "abs",
)
OPERATIONS += ("sin", "cos", ">", ">=", "where", "unless")
TIMES, PLUS, OVER, MINUS, POWER, EXP, MAX, RAMP, NEG, MIN, LN, LOG10, SQRT, ABS = range(14)
SIN, COS, ABOVE, AT_LEAST, WHERE, UNLESS = range(14, len(OPERATIONS))

type LeafIndex = Callable[[Expression], int | None]
"""Where a part's value is to be read from, or None for a part that the tape must compute."""


class Tape(NamedTuple):
    """A formula's registers are its leaves and then its steps. The last of them holds its value."""

    leaf_start: np.ndarray  # [formula + 1]
    leaf: np.ndarray  # [leaf] where its value is read from
    step_start: np.ndarray  # [formula + 1]
    steps: np.ndarray  # [step, 3] an operation, and the registers of its two arguments


def lowered(node: Apply) -> Apply:
    """As one of the OPERATIONS. The branch of an `if` that is not taken may then be undefined."""
    op, args = node
    if op == "if":
        return apply("+", apply("where", args[0], args[1]), apply("unless", args[0], args[2]))
    if op in ("<", "<="):
        return Apply(op.replace("<", ">"), args[::-1])
    return Apply("*", args[:1]) if op == "^" and args[1] == 2 else node


def record(expression: Expression, leaf_index: LeafIndex) -> tuple[list[int], list[tuple[int, int, int]]]:
    """One formula's leaves and steps. A part that is repeated is computed once."""
    leaves: dict[int, int] = {}
    steps: dict[tuple[int, int, int], int] = {}

    def visit(node: Expression) -> int:
        """A leaf's register, or for a step −1 less its position."""
        if (index := leaf_index(node)) is not None:
            return leaves.setdefault(index, len(leaves))
        assert isinstance(node, Apply)
        op, args = lowered(node)
        registers = [visit(arg) for arg in args]
        return steps.setdefault((OPERATIONS.index(op), registers[0], registers[-1]), -1 - len(steps))

    def place(register: int) -> int:
        return register if register >= 0 else len(leaves) - 1 - register

    visit(expression)
    return list(leaves), [(op, place(a), place(b)) for op, a, b in steps]


def starts(parts: Iterable[Sized]) -> np.ndarray:
    return np.array([0, *accumulate(map(len, parts))], np.uint32)


def join(recorded: list[tuple[list[int], list[tuple[int, int, int]]]]) -> Tape:
    leaves, steps = [each for each, _ in recorded], [each for _, each in recorded]
    return Tape(
        starts(leaves),
        np.array([index for each in leaves for index in each], np.uint32),
        starts(steps),
        np.array([step for each in steps for step in each], np.uint32).reshape(-1, 3),
    )


class Symbols(dict[Expression, int]):
    """Numbers the leaves in the order in which they are met."""

    def __missing__(self, leaf: Expression) -> int:
        return self.setdefault(leaf, len(self))

    def of_atom(self, node: Expression) -> int | None:
        """As a `LeafIndex` whose leaves are the names and numbers."""
        return None if isinstance(node, Apply) else self[node]
